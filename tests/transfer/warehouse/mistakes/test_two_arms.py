"""Units that a warehouse reports in two arms make the arms look alike."""

import pytest

from tests.support.comparisons import assert_held
from tests.support.warehouse import HOUR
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
