"""A trial that is run through the service is the trial that was simulated."""

import pytest

from tests.support.lockstep import CUTS, DESIGNS, compare
from tests.support.records import assert_verified

SCENARIOS = ((0.15, 0.35, 0.6), (0.45, 0.55, 0.7), (0.05, 0.2, 0.45))


@pytest.mark.slow
@pytest.mark.parametrize("cut", CUTS)
@pytest.mark.parametrize("design", DESIGNS)
def test_the_same_patients_get_the_same_doses_and_the_same_end(server, design, cut):
    rule, settings = DESIGNS[design]
    for seed, rates in enumerate(SCENARIOS):
        assert compare(server, rule, settings | {"cut": cut}, rates, 12, seed) >= 2


def test_a_trial_with_backfill_follows_its_simulation_and_verifies(server):
    compare(server, *DESIGNS["BF-BOIN"], SCENARIOS[2], 12, seed=3)
    assert_verified(server.database)
