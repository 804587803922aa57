"""A quick, seeded part of `python -m benchmarks.validity`.

Each test of the error has a twin that weakens the threshold and must be caught.
"""

import pytest

from benchmarks import validity
from benchmarks.validity import DELTA, REWARDS, RULES, TRAPS, exceeds_delta, set_up
from tests.stats import parts
from trackstop.simulation.traffic import Drift, Traffic

RUNS = 500
BERNOULLI, TIE = REWARDS[0], TRAPS[0]
SALE = Drift(steps=[{"at": 500, "shift": 0.3}, {"at": 2000, "shift": -0.2}])
# A rule that is wrong in at most DELTA of its runs is given this δ instead.
WEAKENED = 5 * DELTA

pytestmark = pytest.mark.slow


def traffic(rewards, **more):
    return Traffic(growth=0.2, horizon=rewards.horizon // 4, **more)


def name(each):
    return each.name


def errors_at_a_tie(rewards, stopping, delta=DELTA):
    """With a minimum of its own, `numeric` may stop from the start, where it errs most easily."""
    case = set_up(rewards, TIE, stopping, delta, min_observations=2)
    return validity.errors(case, RUNS, 1, traffic(rewards))


def test_these_runs_are_enough_to_reject_one_and_a_half_times_delta():
    # P(Binomial(500, 0.1) ≥ 72) = 0.0012 and P(≥ 73) = 0.0007.
    assert [exceeds_delta(wrong, RUNS) for wrong in (0, 72, 73)] == [False, False, True]


@pytest.mark.parametrize("family", parts.FAMILIES, ids=parts.label)
def test_every_rule_that_bounds_its_error_names_a_tied_arm_in_at_most_delta_of_runs(family):
    rewards = validity.Rewards("any", family.model_dump())
    designs = parts.designs(2, family, goals=parts.GOALS[:1])
    rules = [each.stopping for each in designs if each.guarantee in ("proven", "asymptotic")]
    assert rules, "no design takes this family, so nothing was tested"
    for rule in rules:
        assert not exceeds_delta(errors_at_a_tie(rewards, rule), RUNS), rule


@pytest.mark.parametrize("family", parts.FAMILIES, ids=parts.label)
def test_a_weakened_threshold_is_caught_in_every_family(family):
    rewards = validity.Rewards("any", family.model_dump())
    assert exceeds_delta(errors_at_a_tie(rewards, RULES["chernoff"], WEAKENED), RUNS)


def test_a_weakened_threshold_is_caught_under_betting():
    assert exceeds_delta(errors_at_a_tie(BERNOULLI, RULES["betting"], WEAKENED), RUNS)


@pytest.mark.parametrize("rewards", REWARDS, ids=name)
def test_every_goal_errs_in_at_most_delta_of_runs_at_its_boundary(rewards):
    cases = list(validity.proven(rewards, RULES["chernoff"]))
    assert len(cases) == len(TRAPS)
    wrong = [
        validity.errors(case, RUNS, seed, traffic(rewards)) for seed, (_, case) in enumerate(cases)
    ]
    assert not any(exceeds_delta(each, RUNS) for each in wrong), wrong
    assert sum(wrong) > 0, "these means never tempt the rule, so they test nothing"


def test_betting_errs_in_at_most_delta_of_runs_at_every_boundary_while_the_baseline_moves():
    cases = list(validity.proven(BERNOULLI, RULES["betting"]))
    assert cases
    for trap, case in cases:
        wrong = validity.errors(case, RUNS, 2, traffic(BERNOULLI, drift=SALE))
        assert not exceeds_delta(wrong, RUNS), trap


@pytest.mark.parametrize(
    ("rewards", "rule"),
    [*((each, "chernoff") for each in REWARDS), (BERNOULLI, "betting"), (REWARDS[-1], "betting")],
    ids=lambda each: getattr(each, "name", each),
)
def test_a_hostile_sampler_cannot_break_the_guarantee(rewards, rule):
    case = set_up(rewards, TIE, RULES[rule], prior=validity.UNEVEN)
    assert not exceeds_delta(validity.hostile_errors(case, RUNS, 3, traffic(rewards)), RUNS)


def test_the_hostile_sampler_exposes_a_lowered_threshold_too():
    case = set_up(BERNOULLI, TIE, RULES["chernoff"], WEAKENED, prior=validity.UNEVEN)
    assert exceeds_delta(validity.hostile_errors(case, RUNS, 3, traffic(BERNOULLI)), RUNS)
