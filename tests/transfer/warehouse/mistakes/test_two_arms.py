"""Units that a warehouse reports in two arms make the arms look alike."""

import pytest

from tests.support.comparisons import assert_held, winner
from tests.support.warehouse import HOUR, MINUTE
from tests.support.warehouse_tables import ALL


@pytest.mark.slow
@pytest.mark.parametrize("crosses", [False, True])
def test_they_do_not_bring_the_arms_within_a_margin(tables, crosses):
    experiment = tables.create(min_seconds=0, goal={"epsilon": 0.05})
    tables.day(0, a=(2000, 0.1), b=(2000, 0.1))
    for row in tables.exposures[::2] if crosses else ():
        tables.exposures.append(row | {"arm": "ab"[row["arm"] == "a"], "at": row["at"] + HOUR})
    tables.sync(*ALL)
    if crosses:
        assert_held(experiment, "units_change_arms")
    else:
        assert experiment.decision()["confident"]


def show(tables, rows, arm):
    tables.exposures += [row | {"arm": arm, "at": row["at"] + HOUR} for row in rows]


@pytest.mark.slow
def test_they_may_all_belong_to_the_smaller_arm(tables):
    """`b` gains 0.3, but four in five of its units fall back to `a`."""
    goal = {"kind": "control", "control": "a", "epsilon": 0.25}
    experiment = tables.create(min_seconds=0, goal=goal, split={"a": 0.9, "b": 0.1})
    tables.day(0, a=(18_000, 0.1), b=(400, 0.4))
    tables.day(0, b=(1600, 0.1))
    show(tables, tables.exposures[-1600:], "a")
    tables.sync(*ALL)
    assert_held(experiment, "units_change_arms")


@pytest.mark.slow
@pytest.mark.parametrize("crossed", [30, 1000])
def test_a_poor_third_arm_does_not_make_a_winner(tables, crossed):
    """`a` falls to 0.3. That may be owed to a third of its units seeing `c`, but not to a few."""
    experiment = tables.create(arms=["a", "b", "c"], min_seconds=0)
    tables.day(0, delays=[MINUTE] * 3, a=(3000, 0.3), b=(3000, 0.4), c=(3000, 0.02))
    show(tables, tables.exposures[:crossed], "c")
    tables.sync(*ALL)
    if crossed == 30:
        assert winner(experiment.decision()) == ("b", "asymptotic")
    else:
        assert_held(experiment, "units_change_arms")
