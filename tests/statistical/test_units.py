"""Cents or dollars, and a shift by a million, change no decision."""

import numpy as np
import pytest

from tests.stats.parts import design_of, table_of, totals_of
from trackstop.kinds.comparison.look import take_look
from trackstop.stats.data.dataset import PILOT_SIZE

FAMILIES = {
    "gaussian": lambda scale, shift: {"family": "gaussian", "sd": 1.5 * scale},
    "gaussian without sd": lambda scale, shift: {"family": "gaussian"},
    "bounded": lambda scale, shift: {"family": "bounded", "low": shift, "high": 5 * scale + shift},
}
GOALS = {
    "best": lambda scale, shift: {"kind": "best"},
    "top": lambda scale, shift: {"kind": "top", "count": 2, "epsilon": 0.1 * scale},
    "control": lambda scale, shift: {"kind": "control", "control": "blue", "epsilon": 0.1 * scale},
    "dose": lambda scale, shift: {"kind": "dose", "target": 2.5 * scale + shift},
}
CASES = [
    *((family, goal, "chernoff") for family in FAMILIES for goal in GOALS),
    *((family, "best", "intervals") for family in FAMILIES),
    ("bounded", "control", "betting"),
]
REWARDS = 5 * np.random.default_rng(0).beta([1.5, 2, 2.6], 2, size=(2000, 12, 3))


def summed(rewards):
    return totals_of(len(rewards), rewards.mean(axis=0), rewards.var(axis=0))


def verdicts(family, goal, rule, scale, shift):
    design = design_of(
        3,
        reward=FAMILIES[family](scale, shift),
        goal=GOALS[goal](scale, shift),
        stopping={"rule": rule},
        expected_effect=0.3 * scale,
        baseline=2.5 * scale + shift,
    )
    rewards, first = REWARDS * scale + shift, PILOT_SIZE // 3
    pilot = summed(rewards[:first]) if design.reward.needs_pilot else None
    for count in (20, 60, 150, 400, 2000):
        table = table_of(design, summed(rewards[first:count]), pilot=pilot)
        yield take_look(design, table, detailed=True)


@pytest.mark.parametrize(("scale", "shift"), [(100, 0), (1, 1e6)], ids=["cents", "shifted"])
@pytest.mark.parametrize(("family", "goal", "rule"), CASES)
def test_the_unit_and_origin_of_the_rewards_change_no_decision(family, goal, rule, scale, shift):
    plain = list(verdicts(family, goal, rule, 1, 0))
    for one, other in zip(plain, verdicts(family, goal, rule, scale, shift), strict=True):
        assert np.array_equal(one.reward.answer, other.reward.answer)
        assert np.array_equal(one.reward.certified, other.reward.certified)
        least = (np.clip(each.reward.evidence.min(axis=1), 0, 700) for each in (one, other))
        np.testing.assert_allclose(*least, atol=0.03, rtol=0.002)
    assert plain[0].confident.mean() < 0.5 < plain[-1].confident.mean()
