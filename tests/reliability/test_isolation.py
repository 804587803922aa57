"""One experiment's trouble is no other's."""

import asyncio
import json
import os
import threading
from contextlib import ExitStack

import pytest

from tests.support.crowd import send_ask
from tests.support.databases import scratch_postgresql
from tests.support.histories import WINDOW
from tests.support.records import assert_verified, dump, locked, stored
from tests.support.servers import Api, Process, Threaded, ok, problem, wait_for
from trackstop.experiments.commands import lifecycle
from trackstop.experiments.commands.assign import Assign
from trackstop.experiments.commands.base import Reply
from trackstop.experiments.runtime import batcher
from trackstop.experiments.runtime.service import Service
from trackstop.experiments.runtime.writer import Writer
from trackstop.storage.database import UnavailableError
from trackstop.storage.dialects.postgresql import Postgresql
from trackstop.storage.errors import LockedError
from trackstop.storage.rows import ReplyRow

KEY = {"Idempotency-Key": "once"}


@pytest.fixture
def postgres(postgres_url):
    with scratch_postgresql(postgres_url) as url, Threaded(url) as server:
        yield server


def test_a_locked_experiment_holds_up_only_its_own_writes(postgres, monkeypatch):
    monkeypatch.setattr("trackstop.experiments.runtime.service.EXPERIMENTS_PER_TICK", 1)
    monkeypatch.setattr(batcher, "LOCK_SECONDS", 600)
    api, idle = postgres.api, postgres.api.create()
    stuck, other = (api.create(window=WINDOW) for _ in range(2))
    stuck.ask(), other.ask()
    with ExitStack() as stack:
        with locked(postgres.database, stuck.id):
            waiting = send_ask(stack, stuck)
            postgres.advance(2 * WINDOW["seconds"])
            assert [each.decision()["observations"] for each in (stuck, other)] == [0, 1]
            idle.ask(), api.create(), ok(api.get("/readyz"))
            writer = Writer(postgres.service.database, postgres.clock)
            results = writer.write([Assign(each.id, [None]) for each in (idle, stuck, other)])
            assert [isinstance(each, Reply) for each in results] == [True, False, True]
        assert waiting.getresponse().status == 201
    monkeypatch.setattr(batcher, "LOCK_SECONDS", 0.05)
    with locked(postgres.database, stuck.id):
        same = {"id": stuck.id, "arms": ["a", "b"]}
        for refused in (
            stuck.post("assignments"),
            api.delete(stuck.path),
            api.post("/v1/experiments", json=same),
        ):
            problem(refused, 503, "database_unavailable")
    assert_verified(postgres.database)


def test_a_creation_that_froze_holds_up_no_other(postgres):
    with postgres.service.database.write() as frozen:
        frozen.lock_name("experiment theirs")
        postgres.api.create(id="ours")


def test_a_write_that_has_gone_silent_loses_its_lock(postgres, monkeypatch):
    experiment, sooner = postgres.api.create(), Postgresql.begin_write.replace("'10s'", "'300ms'")
    assert sooner != Postgresql.begin_write

    def freeze():
        with locked(postgres.database, experiment.id):
            monkeypatch.undo()
            assert experiment.ask()["id"]

    monkeypatch.setattr(Postgresql, "begin_write", sooner)
    with pytest.raises(UnavailableError):
        freeze()
    assert experiment.decision()["pending"] == 1


def test_a_write_past_one_of_the_databases_limits_fails_alone(postgres):
    experiment = postgres.api.create()
    # Too long for the index of units, which PostgreSQL reports as it does an overflowing jsonb.
    endless = "".join(str(hash((number, 1))) for number in range(2000))
    asks = [Assign(experiment.id, [unit]) for unit in ("ann", endless, "bob")]
    results = Writer(postgres.service.database, postgres.clock).write(asks)
    assert [isinstance(each, Reply) for each in results] == [True, False, True]
    assert experiment.decision()["pending"] == 2


def test_a_deletion_hides_at_once_and_is_finished_after_a_restart(database, monkeypatch):
    monkeypatch.setattr(lifecycle, "PURGED_AT_ONCE", 40)
    with monkeypatch.context() as patch:
        patch.setattr(Service, "start", lambda service: asyncio.sleep(0))
        with Threaded(database) as server:
            old = server.api.create(id="big", window=WINDOW)
            first = ok(old.post("assignments", {"unit": "ann"}, headers=KEY))
            old.tell_many([{"assignment_id": e["id"], "reward": 1} for e in old.ask_many(200)])
            assert server.api.delete(old.path).status_code == 204
            assert len(dump(server.service.database)["assignments"]) == 161
            problem(old.get("decision"), 404)
            assert ok(server.api.get("/v1/experiments"))["items"] == []
            assert ok(server.api.post("/ofrep/v1/evaluate/flags"))["flags"] == []
            heir = server.api.create(id="big")
            assert ok(heir.post("assignments", {"unit": "ann"}, headers=KEY))["id"] != first["id"]
            assert_verified(database)
    with Threaded(database) as server, Threaded(database):
        wait_for(lambda: not dump(server.service.database)["deletions"])
        rows = dump(server.service.database)
    [kept] = rows.pop("experiments")
    assert {row.experiment for table in rows.values() for row in table} == {kept.key}
    assert len(rows["assignments"]) == len(rows["replies"]) == 1


def test_a_batch_holds_each_payload_once_until_it_is_sent(server):
    payloads = {"a": {"payload": None, "text": "é" * 8000}, '"payload":null': "x" * 16_000}
    experiment = server.api.create([{"name": n, "payload": each} for n, each in payloads.items()])
    units = {"units": [f"u{number}" for number in range(300)]}
    first, again = (experiment.post("assignments/batch", units, headers=KEY) for _ in range(2))
    assert (first.content, again.headers["idempotent-replayed"]) == (again.content, "true")
    served = ok(first, 201)["assignments"]
    assert all(each["payload"] == payloads[each["arm"]] for each in served)
    assert served[7] == experiment.ask("u7")
    [reply] = stored(server.database, experiment.id, ReplyRow)
    assert len(reply.body) < 100_000 < 4_000_000 < len(first.content)


def test_batches_take_neither_the_place_nor_the_turn_of_single_requests():
    turns, gate = [], threading.Event()

    def do(work):
        turns.append(work)
        gate.wait(60)
        return work

    async def crowd():
        queue = batcher.Batcher("test", do, 30_000)
        waiting = [queue.submit(f"batch {number}", 10_000) for number in range(3)]
        with pytest.raises(Exception, match="queue_full"):
            queue.submit("one too many", 10_000)
        while not turns:
            await asyncio.sleep(0.001)
        waiting.append(queue.submit("ask"))
        gate.set()
        await asyncio.gather(*waiting)
        await queue.close()

    asyncio.run(crowd())
    assert turns == [["batch 0"], ["ask"], ["batch 1"], ["batch 2"]]


def test_a_crowd_behind_one_lock_is_retried_a_few_at_a_time_and_all_get_through():
    turns, free = [], threading.Event()

    def do(work):
        turns.append(len(work))
        return work if free.is_set() else [LockedError("one lock")] * len(work)

    async def crowd():
        queue = batcher.Batcher("test", do, 1000)
        waiting = [queue.submit(number) for number in range(1000)]
        while len(turns) < 4:
            await asyncio.sleep(0.001)
        assert turns[:2] == [1000, 100]
        free.set()
        await queue.close()
        return [each.result() for each in waiting]

    assert asyncio.run(crowd()) == list(range(1000))


def test_a_log_that_nobody_reads_stops_neither_the_requests_nor_the_exit(tmp_path):
    server = Process(str(tmp_path / "t.db"))
    unread, server.errors = os.pipe()
    try:
        server.api = Api(server.url)
        server.start()
        for _ in range(250):
            assert server.api.get(f"/{'x' * 300}", timeout=20).status_code == 404
        server.process.terminate()
        assert server.process.wait(60) == 0
        assert all(map(json.loads, os.read(unread, 2**20).splitlines()))
    finally:
        server.kill(), server.api.close(), os.close(unread), os.close(server.errors)
