"""A covariate that came with totals is trusted only if it was fixed before the assignment."""

import numpy as np
import pytest

from tests.support.comparisons import (
    BETTING,
    NUMERIC,
    answer,
    assert_held,
    assumes,
    codes,
    put_arms,
    winner,
)
from tests.support.records import assert_verified

DESIGNS = {
    "betting": {"reward": {"family": "bounded", "low": 0, "high": 10}, **BETTING},
    "numeric": {"reward": NUMERIC},
}


def send_days(experiment, days, size, gain, shift):
    """The covariate predicts the reward closely. Arm “b” adds `gain` to the reward, and `shift`
    to the covariate alone."""
    random = np.random.default_rng(2)
    for day in range(days):
        arms = []
        for arm in "ab":
            past = random.uniform(-(3**0.5), 3**0.5, size)
            x = 5 + past + random.uniform(-0.2, 0.2, size) + gain * (arm == "b")
            z = past + shift * (arm == "b")
            covariate = {"sum": z.sum(), "sum_squares": z @ z, "sum_products": z @ x}
            totals = {"count": size, "sum": x.sum(), "sum_squares": x @ x}
            arms.append({"arm": arm, "covariate": covariate} | totals)
        if (decision := put_arms(experiment, day, arms))["stop"]:
            break
    return decision, arms


def create(api, name):
    return api.create(covariate={"low": -2, "high": 2}, totals="separate", **DESIGNS[name])


@pytest.mark.parametrize("name", DESIGNS)
def test_a_covariate_that_an_arm_shifts_slightly_does_not_crown_the_worse_arm(api, name):
    experiment = create(api, name)
    decision, _ = send_days(experiment, 10, 500, gain=-0.005, shift=-0.05)
    assert not decision["stop"]
    # Under betting the unadjusted means name the leader, so the covariate holds nothing back.
    assert codes(decision) == ["covariate_timing"] * (name == "numeric")


@pytest.mark.parametrize("name", DESIGNS)
def test_totals_gain_from_their_covariate_once_it_is_said_to_be_fixed_before(server, name):
    experiment = create(server.api, name)
    # Without the covariate this gap is under 2 standard errors.
    _, arms = send_days(experiment, 8, 300, gain=0.05, shift=0)
    assert_held(experiment, "covariate_timing")
    decision = answer(experiment, "covariate_timing", "covariate")
    assert (winner(decision), codes(decision)) == (("b", "asymptotic"), [])
    assert assumes(decision, "was fixed before")
    row = [each for each in experiment.exported() if each["record"] == "summary"][-1]
    assert row["covariate"] == pytest.approx(arms[-1]["covariate"] | {"count": 300})
    assert_verified(server.database)
