"""A plan's range and its chance of ending undecided, against the simulator."""

import pytest

from trackstop.planning.characteristics import Simulation
from trackstop.planning.simulators import plan, simulate
from trackstop.simulation.scenario import Scenario
from trackstop.simulation.traffic import Traffic

REFUND = {"name": "refund", "direction": "minimize", "margin": 0.02}
NUMERIC = {"family": "numeric"}
LATENCY = {"name": "wait", "reward": NUMERIC, "direction": "minimize", "margin": 0.5}
COVARIATE = {"covariate": {"low": 0, "high": 1}}
BETTING = COVARIATE | {"stopping": {"rule": "betting"}}
BUDGETED = COVARIATE | {"stopping": {"rule": "group_sequential"}, "max_observations": 2000}


@pytest.mark.parametrize(
    ("design", "truth"),
    [
        ({"max_observations": 5000}, {}),
        ({"max_observations": 9000, "metrics": [REFUND]}, {"metrics": {"refund": [0.1, 0.1]}}),
        ({"max_observations": 5000, "stopping": {"rule": "group_sequential"}}, {}),
    ],
    ids=["plain", "guardrail", "group_sequential"],
)
def test_the_undecided_rate_is_near_the_simulated_one(design, truth):
    case = Scenario(design={"arms": ["a", "b"]} | design, means=[0.1, 0.12], **truth)
    planned = plan(case)
    endings = simulate(case.design, case, 300, 1, Traffic(growth=0.03))
    assert planned.undecided_rate == pytest.approx(endings.ended("budget").mean(), abs=0.12)
    assert planned.needed.low < planned.needed.mean < planned.needed.high
    assert planned.needed.high > design["max_observations"] >= planned.expected_observations


def test_a_tie_needs_no_finite_size_and_a_clear_gap_needs_no_budget():
    tie, gap = (plan(Scenario(design={"arms": ["a", "b"]}, means=[0.1, b])) for b in (0.1, 0.2))
    assert (tie.needed, tie.undecided_rate) == (None, 1)
    assert (gap.needed.mean, gap.undecided_rate) == (gap.expected_observations, 0)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("design", "truth"),
    [
        ({"reward": NUMERIC}, {"means": [0, 1, 0.2]}),
        ({"metrics": [LATENCY]}, {"means": [0.3, 0.45, 0.02], "metrics": {"wait": [1, 1, 1]}}),
        (BETTING | {"min_observations": 5000}, {"means": [0.3, 0.5], "r_squared": 0.5}),
        (BETTING | {"max_observations": 1500}, {"means": [0.3, 0.33], "r_squared": 0.5}),
        (
            BETTING | {"goal": {"kind": "top", "count": 2}},
            {"means": [0.4, 0.5, 0.6, 0.4, 0.35], "r_squared": 0.1},
        ),
        (
            BUDGETED | {"reward": {"family": "gaussian", "sd": 1}},
            {"means": [0, 0.3, 0.1], "r_squared": 0.3},
        ),
    ],
    ids=["numeric", "numeric guardrail", "minimum", "budget", "top", "declared sd"],
)
def test_a_plan_allows_for_the_minimums_the_budget_and_a_covariate(design, truth):
    case = Scenario(design={"arms": [*"abcde"][: len(truth["means"])]} | design, **truth)
    endings = simulate(case.design, case, 40, 0, Traffic(growth=0.1, horizon=50_000))
    simulated = endings.counts.sum(axis=1).mean()
    assert plan(case).expected_observations == pytest.approx(simulated, rel=0.3)


def test_a_drift_must_leave_room_for_the_covariates_effect():
    case = {"design": {"arms": ["a", "b"]} | BETTING, "means": [0.1, 0.15]}
    drift = {"steps": [{"at": 100, "shift": -0.08}]}
    assert Simulation(**case, drift=drift).traffic.drift.shift(100) == -0.08
    with pytest.raises(ValueError, match="with its drift and its covariate's effect must be from"):
        Simulation(**case, drift=drift, r_squared=0.3)
