import numpy as np
import pytest

from trackstop.planning.simulators import plan, simulate
from trackstop.simulation.scenario import Scenario
from trackstop.simulation.traffic import Traffic

MEANS = (0.1, 0.2, 0.3, 0.42)
DOSE = {"goal": {"kind": "dose", "target": 0.31}, "sampling": {"rule": "tracking"}}


def scenario(means=MEANS, sds=None, **design) -> Scenario:
    arms = list(map(str, range(len(means))))
    return Scenario(design={"arms": arms, **design}, means=means, sds=sds)


@pytest.mark.parametrize(
    "case",
    [
        {},
        {"reward": {"family": "gaussian"}, "sds": (0.3, 0.3, 0.4, 0.5)},
        {"reward": {"family": "poisson"}, "goal": {"kind": "top", "count": 2}},
        {"reward": {"family": "exponential"}, "goal": {"epsilon": 0.05}},
        {"goal": {"kind": "control", "control": "1"}, "sampling": {"rule": "uniform"}},
        {"sampling": {"rule": "racing"}, "stopping": {"rule": "intervals"}},
        {"stopping": {"threshold": "informational"}},
        {"reward": {"family": "bounded", "low": 0, "high": 1}, "stopping": {"rule": "betting"}},
        {"max_observations": 700},
        DOSE,
    ],
    ids=str,
)
def test_the_expected_observations_land_near_the_simulator(case):
    case = scenario(**case)
    simulated = simulate(case.design, case, 120, 0, Traffic(growth=0.04)).counts.sum(axis=1).mean()
    assert plan(case).expected_observations == pytest.approx(simulated, rel=0.25)


def test_the_lower_bound_is_the_characteristic_time_times_kl():
    found = plan(scenario((0.5, 0.45, 0.43, 0.4), delta=0.1))
    assert found.lower_bound == pytest.approx(989.792 * 0.8 * np.log(9), rel=1e-5)
    assert found.lower_bound < found.expected_observations


def test_a_smaller_delta_needs_more_and_a_good_hint_fewer():
    usual = plan(scenario()).expected_observations
    assert plan(scenario(delta=0.001)).expected_observations > usual
    assert plan(scenario(expected_effect=0.12, baseline=0.3)).expected_observations < usual


def test_a_tie_runs_to_its_budget_or_for_ever():
    endless = plan(scenario((0.5, 0.5)))
    assert {endless.characteristic_time, endless.lower_bound, endless.expected_observations} == {
        None
    }
    assert plan(scenario((0.5, 0.5), max_observations=900)).expected_observations == 900
    assert plan(scenario((0.5, 0.5), goal={"epsilon": 0.05})).expected_observations > 0


def test_a_gap_too_small_for_any_experiment_has_no_estimate():
    assert plan(scenario((0.5, 0.5 + 1e-9))).expected_observations is None


def test_the_minimum_number_of_observations_is_respected():
    assert plan(scenario(min_observations=50_000)).expected_observations == 50_000


def test_doses_that_do_not_increase_get_no_lower_bound():
    found = plan(scenario((0.1, 0.5, 0.3, 0.6), **DOSE))
    assert (found.characteristic_time, found.lower_bound) == (None, None)


def test_ten_thousand_arms_are_planned():
    found = plan(scenario(np.linspace(0.1, 0.5, 10_000).tolist(), goal={"epsilon": 0.01}))
    assert sum(found.weights) == pytest.approx(1)
    assert found.lower_bound < found.expected_observations < 30 * found.characteristic_time


def test_a_boin_plan_has_its_table_and_its_mean_enrolment():
    found = plan(scenario(goal=DOSE["goal"], max_observations=30))
    assert (len(found.decision_table), found.weights) == (30, None)
    assert 29 < found.expected_observations <= 30
