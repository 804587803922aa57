"""What a process keeps changes its speed, and nothing else."""

import gc
import json
import tracemalloc
from contextlib import closing

import pytest
from sqlalchemy import event

from tests.support.histories import BETTING, TRIAL
from tests.support.records import assert_verified
from tests.support.servers import Threaded, ok
from trackstop.experiments.commands.assign import Assign
from trackstop.experiments.commands.lifecycle import Create
from trackstop.experiments.commands.manage import CatchUp, OpenRound
from trackstop.experiments.commands.records.observe import Observe
from trackstop.experiments.commands.records.summarize import Summarize
from trackstop.experiments.experiment.experiment import LINEAGE
from trackstop.experiments.records.cache import Cache
from trackstop.experiments.runtime import writer
from trackstop.experiments.schemas.clock import system_clock
from trackstop.experiments.schemas.outcomes import NewObservation, Summary
from trackstop.experiments.schemas.requests import NewExperiment
from trackstop.storage.database import Database
from trackstop.storage.queries import Queries
from trackstop.storage.rows import CellRow
from trackstop.storage.schema import migrate

FLAGS = "/ofrep/v1/evaluate/flags"


def write(replica, work):
    [reply] = replica.write([work])
    assert not isinstance(reply, Exception), reply
    return json.loads(reply.body)


def test_a_replica_reads_only_the_cells_that_another_has_changed(database, monkeypatch):
    cells_read, saved_since = [], Queries.saved_since

    def counted(queries, kind, *place):
        rows = saved_since(queries, kind, *place)
        cells_read.extend([len(rows)] * (kind is CellRow))
        return rows

    def put(replica, name, number, wins):
        arms = [{"arm": "a", "count": 20, "sum": wins}, {"arm": "b", "count": 20, "sum": 9}]
        summary = Summary(arms=arms, round=number)
        return write(replica, Summarize(name, f"{number}-{wins}", summary))["decision"]

    def play(name, one, two):
        design = {"stopping": BETTING, "rounds": "manual", "seed": 1, "totals": "separate"}
        write(one, Create(NewExperiment(id=name, arms=["a", "b"], min_seconds=9000, **design)))
        decisions, last = [], LINEAGE + 4
        for number in range(1, last):
            decisions.append(put(one, name, number, 10))
            write(two, OpenRound(name))
            decisions.append(put(two, name, 1 + number // 2, 11 + number % 2))
            if number == 1:
                cells_read.clear()
        # More saves are made than are listed, so the other replica must read the table afresh.
        decisions += [put(one, name, number, 8) for number in range(1, last)]
        return [*decisions, put(two, name, last, 13), write(one, CatchUp(name))]

    monkeypatch.setattr(Queries, "saved_since", counted)
    with closing(Database(database)) as opened:
        migrate(opened)
        first, second = (writer.Writer(opened, system_clock) for _ in range(2))
        assert play("alone", first, first) == play("in-turn", first, second)
    *in_turn, afresh, at_the_end = cells_read
    assert (max(in_turn), at_the_end) == (2, 2)
    assert afresh > 4 * LINEAGE
    assert_verified(database)


@pytest.mark.parametrize(
    "design",
    [
        {"arms": ["a", "b"]},
        {"arms": [{"name": str(n), "payload": [{}] * 2000} for n in range(10)]},
        {"arms": [str(n) for n in range(200)]},
        {"arms": ["1", "2"], **TRIAL},
    ],
    ids=["small", "payloads", "arms", "trial"],
)
def test_the_writer_counts_at_least_the_bytes_that_it_keeps(tmp_path, design):
    def fill(name):
        write(replica, Create(NewExperiment(id=name, **design)))
        for _ in range(3):
            asked = write(replica, Assign(name, [None] * 3 * (len(design["arms"]) // 2), True))
            rows = [NewObservation(assignment_id=e["id"], reward=0) for e in asked["assignments"]]
            write(replica, Observe(name, rows, batch=True))

    with closing(Database(str(tmp_path / "t.db"))) as opened:
        migrate(opened)
        replica = writer.Writer(opened, system_clock)
        fill("warm"), fill("warmer")
        before = replica.cache.size
        gc.collect(), tracemalloc.start()
        fill("measured")
        gc.collect()
        kept, _ = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        assert kept < replica.cache.size - before < 10 * kept
        replica.cache = Cache(before)
        fill("one"), fill("two"), fill("three")
        assert 0 < replica.cache.size <= before


def test_all_flags_take_a_few_statements_and_follow_every_change(database):
    with Threaded(database) as server, Threaded(database) as other:
        api, statements = server.api, []
        made = [api.create([{"name": "a", "payload": "0-gap"}, "b"]) for _ in range(12)]

        def flags(unit="ann"):
            body = {"context": {"targetingKey": unit}}
            return ok(other.api.post(FLAGS, json=body))["flags"][::-1]

        assert {each["reason"] for each in flags()} == {"UNKNOWN"}
        asked = [(each.ask("ann"), each.ask("bob")) for each in made]
        for unit, position in (("ann", 0), ("bob", 1), ("ann", 0)):
            assert [(f["variant"], f["metadata"]["assignment_id"]) for f in flags(unit)] == [
                (pair[position]["arm"], pair[position]["id"]) for pair in asked
            ]
        made[0].correct(assignment_id=asked[0][0]["id"], arm="b")
        made[1].change(overrides={"ann": "b"})
        made[2].change(serve="b")
        ok(made[3].post("stop"))
        api.delete(made.pop().path)
        for unit in ("bob", "ann", "bob", "ann"):
            body = {"context": {"targetingKey": unit}}
            assert flags(unit) == [ok(api.post(f"{FLAGS}/{e.id}", json=body)) for e in made]
        flags("bob")
        engine = other.service.database.engine
        event.listen(engine, "before_cursor_execute", lambda *call: statements.append(call[2]))
        flags("bob")
        assert not [each for each in statements if "design" in each]
