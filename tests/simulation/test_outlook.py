"""A plan's range and its chance of ending undecided, against the simulator."""

import pytest

from trackstop.planning.simulators import plan, simulate
from trackstop.simulation.scenario import Scenario
from trackstop.simulation.traffic import Traffic

REFUND = {"name": "refund", "direction": "minimize", "margin": 0.02}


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
