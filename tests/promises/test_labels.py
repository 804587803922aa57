"""An upgrade takes the label "proven" from a stored decision that its own warnings refute."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.promises.release import RELEASED
from tests.support.servers import Handle, Threaded
from trackstop.cli import main
from trackstop.experiments.schemas.clock import system_clock

pytestmark = pytest.mark.slow

FIRST = RELEASED / "1.0.0"
STOP = {"reason": "confident", "observations": 9, "pending": 0}
SAID = (
    "Choose “c”: no other arm is better, after 9 observations, with at most a 0.1% chance of error."
)


@pytest.mark.parametrize(
    ("code", "guarantee", "said"),
    [
        ("baseline_moved", "heuristic", "no bound on the error"),
        ("no_longer_supported", "none", "Withdrawn"),
        ("leaders_tied", "proven", SAID),
    ],
)
def test_a_stored_stop_gets_the_label_that_its_warning_leaves(
    code, guarantee, said, database, tmp_path
):
    frozen = json.loads((FIRST / "experiments.json").read_text(encoding="utf-8"))
    name = frozen["experiments"][0]["id"]
    mine = "experiment = (SELECT key FROM experiments WHERE id = ?)"
    with (
        closing(sqlite3.connect(shutil.copy(FIRST / "database.sqlite", tmp_path / "old"))) as old,
        old,
    ):
        row = old.execute(f"SELECT progress, decision FROM states WHERE {mine}", [name]).fetchone()
        progress, decision = map(json.loads, row)
        decision |= {"state": "stopped", "stop": True, "confident": True, "reason": "confident"}
        decision |= {"summary": SAID, "warnings": [{"code": code, "message": ""}]}
        values = json.dumps(progress | {"stop": STOP}), json.dumps(decision), name
        old.execute(
            f"UPDATE states SET state = 'stopped', progress = ?, decision = ? WHERE {mine}", values
        )
    assert main(["restore", str(tmp_path / "old"), "--database", database]) == 0
    server = Threaded(database)
    server.offset = frozen["clock"] - system_clock()
    with server:
        experiment = Handle(server.api, name)
        stored, rebuilt = experiment.decision(), experiment.read()["decision"]
    assert said in stored["summary"]
    for decision in (stored, rebuilt):
        assert (decision["guarantee"], decision["withdrawn"]) == (guarantee, guarantee == "none")
