"""A quick, seeded part of `python -m benchmarks.validity`."""

import pytest

from benchmarks import validity
from benchmarks.validity import DELTA, REWARDS, RULES, TRAPS, exceeds_delta, set_up
from tests.stats import parts
from trackstop.simulation.traffic import Drift, Traffic

RUNS = 300
BERNOULLI, TIE = REWARDS[0], TRAPS[0]


def traffic(rewards, **more):
    return Traffic(growth=0.2, horizon=rewards.horizon // 4, **more)


def name(each):
    return each.name


def errors_at_a_tie(rewards, stopping, runs=RUNS, delta=DELTA, **more):
    return validity.errors(set_up(rewards, TIE, stopping, delta), runs, 1, traffic(rewards, **more))


def test_the_binomial_test_rejects_exactly_the_counts_beyond_its_significance():
    # P(Binomial(100, 0.1) ≥ 20) = 0.00198 and P(≥ 21) = 0.00081.
    assert [exceeds_delta(wrong, 100) for wrong in (0, 20, 21)] == [False, False, True]


@pytest.mark.parametrize("family", parts.FAMILIES, ids=parts.label)
def test_every_proven_rule_names_a_given_tied_arm_in_at_most_delta_of_runs(family):
    rewards = validity.Rewards("any", family.model_dump())
    for design in parts.designs(2, family, goals=parts.GOALS[:1]):
        if design.guarantee == "proven":
            assert not exceeds_delta(errors_at_a_tie(rewards, design.stopping), RUNS), design


@pytest.mark.parametrize("rewards", REWARDS, ids=name)
def test_every_goal_errs_in_at_most_delta_of_runs_at_its_boundary(rewards):
    cases = list(validity.proven(rewards, RULES["chernoff"]))
    assert len(cases) == len(TRAPS)
    wrong = [
        validity.errors(case, 100, seed, traffic(rewards)) for seed, (_, case) in enumerate(cases)
    ]
    assert not any(exceeds_delta(each, 100) for each in wrong)
    assert sum(wrong) > 0, "these means never tempt the rule, so they test nothing"


def test_betting_errs_in_at_most_delta_of_runs_at_every_boundary_while_the_baseline_moves():
    sale = Drift(steps=[{"at": 500, "shift": 0.3}, {"at": 2000, "shift": -0.2}])
    for trap, case in validity.proven(BERNOULLI, RULES["betting"]):
        wrong = validity.errors(case, 100, 2, traffic(BERNOULLI, drift=sale))
        assert not exceeds_delta(wrong, 100), trap


@pytest.mark.parametrize(
    ("rewards", "rule"),
    [*((each, "chernoff") for each in REWARDS), (BERNOULLI, "betting"), (REWARDS[-1], "betting")],
    ids=lambda each: getattr(each, "name", each),
)
def test_a_hostile_sampler_cannot_break_the_guarantee(rewards, rule):
    case = set_up(rewards, TIE, RULES[rule], prior=validity.UNEVEN)
    assert not exceeds_delta(validity.hostile_errors(case, RUNS, 3, traffic(rewards)), RUNS)


@pytest.mark.parametrize("rule", ["chernoff", "betting"])
def test_a_threshold_lowered_by_log_five_is_caught(rule):
    assert exceeds_delta(errors_at_a_tie(BERNOULLI, RULES[rule], delta=5 * DELTA), RUNS)


def test_the_hostile_sampler_exposes_a_lowered_threshold_too():
    case = set_up(BERNOULLI, TIE, RULES["chernoff"], 5 * DELTA, prior=validity.UNEVEN)
    assert exceeds_delta(validity.hostile_errors(case, RUNS, 3, traffic(BERNOULLI)), RUNS)
