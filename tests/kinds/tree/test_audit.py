"""`verify` works out a tree's move again, and checks its stop against its proof."""

import json

import pytest

from tests.support.comparisons import decide
from tests.support.records import differences, execute
from tests.support.servers import Threaded

GOAL = {"kind": "move", "tree": {"a": {"1": "a1", "2": "a2"}, "b": "b1"}}
RATES = {"a1": 0.6, "a2": 0.7, "b1": 0.5}


def stored_tree(folder, count):
    with Threaded(path := str(folder / "t.db")) as server:
        experiment = server.api.create(RATES, goal=GOAL)
        totals = {arm: (count, round(count * rate)) for arm, rate in RATES.items()}
        assert decide(experiment, "k", totals)["confident"] == (count > 1000)
    assert differences(path) == []
    return path


@pytest.mark.parametrize("count", [200, 2000], ids=["running", "stopped"])
def test_a_line_that_the_table_does_not_give_is_found(tmp_path, count):
    path, wrong = stored_tree(tmp_path, count), json.dumps(["a", "2"])
    execute(
        path,
        f"UPDATE states SET progress = json_set(progress, '$.finding.line', json('{wrong}')), "
        f"decision = json_set(decision, '$.line', json('{wrong}'))",
    )
    (found,) = differences(path)
    assert "line is stored as ['a', '2'], but its table gives ['a', '1']" in found


def test_a_stop_whose_proof_is_incomplete_is_found(tmp_path):
    path = stored_tree(tmp_path, 2000)
    execute(path, "UPDATE memories SET value = '[[0, 0, 1]]' WHERE name = 'bests'")
    (found,) = differences(path)
    assert "its proof differ on whether the stop is confident" in found


def test_a_decision_that_differs_from_its_finding_is_found(tmp_path):
    path = stored_tree(tmp_path, 200)
    execute(path, "UPDATE states SET decision = json_set(decision, '$.recommendation', 'b')")
    assert any("recommendation is stored as 'b'" in each for each in differences(path))
