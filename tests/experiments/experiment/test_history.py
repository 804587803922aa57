import json
from contextlib import closing

from trackstop.experiments.commands.assign import Assign
from trackstop.experiments.commands.lifecycle import Create
from trackstop.experiments.commands.records.observe import Observe
from trackstop.experiments.runtime.writer import Writer
from trackstop.experiments.schemas.clock import system_clock
from trackstop.experiments.schemas.outcomes import NewObservation
from trackstop.experiments.schemas.requests import NewExperiment
from trackstop.storage.database import Database
from trackstop.storage.rows import CheckpointRow
from trackstop.storage.schema import migrate


def test_a_look_keeps_its_next_dose_when_the_next_cohort_shares_its_transaction(tmp_path):
    goal = {"kind": "dose", "target": 0.3}
    design = NewExperiment(id="t", arms=["low", "high"], goal=goal, max_observations=12)
    outcomes = [NewObservation(arm="low", reward=0)] * 3
    with closing(Database(str(tmp_path / "t.db"))) as database:
        migrate(database)
        write = Writer(database, system_clock).write
        write([Create(design)])
        write([Observe("t", outcomes, batch=True), Assign("t", [None] * 3, batch=True)])
        with database.write() as transaction:
            key = transaction.heads({"t"})["t"].key
            (look,) = transaction.rows(CheckpointRow, key)
    assert json.loads(look.detail)["next_dose"] == "high"
