"""Readers beside writers, and more writes than the server can hold."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from tests.support.crowd import ENDLESS, Crowd, send_ask
from tests.support.records import assert_verified, locked, stored
from tests.support.servers import Api, Process, Threaded, ok, problem, wait_for
from trackstop.experiments.runtime import batcher, service
from trackstop.experiments.scheduling.shares import Places
from trackstop.storage.backup import backup
from trackstop.storage.rows import AssignmentRow

MOST_POLLS = 2000


def poll(url, path, done):
    with Api(url) as api:
        for _ in range(MOST_POLLS):
            for route in ("", "/decision", "/history", "/assignments", "/allocation"):
                ok(api.get(path + route))
            ok(api.get("/v1/experiments"))
            if done.wait(0.05):
                return


def test_polls_an_export_and_a_backup_run_beside_32_writers_without_an_error(database, tmp_path):
    with Process(database) as server, ThreadPoolExecutor(3) as dashboards:
        experiment, done = server.api.create(**ENDLESS), threading.Event()
        # Too much for the sockets' buffers, so the export's snapshot stays open while it is unread.
        large = server.api.create(["a" * 250, "b" * 250])
        for half in range(2):
            units = [f"{half}{number:250}" for number in range(10_000)]
            ok(large.post("assignments/batch", {"units": units}))
        polls = [dashboards.submit(poll, server.url, experiment.path, done) for _ in range(3)]
        try:
            with (
                Crowd(server.url, experiment, clients=32) as crowd,
                server.api.stream("GET", f"{large.path}/export?format=jsonl") as export,
            ):
                lines = export.iter_lines()
                next(lines)
                crowd.wait_for_more(64)
                large.ask()
                backup(database, tmp_path / "copy.db")
                crowd.finish()
                records = [json.loads(line)["record"] for line in lines]
        finally:
            done.set()
        for each in polls:
            each.result()
        assert (records.count("assignment"), records[-1]) == (20_000, "end")
        assert not crowd.failures
        crowd.assert_stored_exactly(database)
    assert_verified(tmp_path / "copy.db")


def test_a_full_queue_gives_503_and_empties_by_itself(tmp_path):
    database = str(tmp_path / "t.db")
    with Threaded(database, queue_size=3) as server, ExitStack() as stack:
        api, experiment = server.api, server.api.create()
        with locked(database, experiment.id):
            # The writer takes the first, and waits for the lock, as it does only on SQLite.
            accepted = [send_ask(stack, experiment) for _ in range(4)]
            for response in (experiment.post("assignments"), api.get("/readyz")):
                problem(response, 503, "queue_full")
                assert response.headers["retry-after"] == "1"
            assert "trackstop_write_queue_records 3.0" in api.get("/metrics").text
            assert experiment.decision()["pending"] == 0
        assert [each.getresponse().status for each in accepted] == [201] * 4
        ok(api.get("/readyz"))
        assert experiment.decision()["pending"] == 4
    assert_verified(database)


def test_a_stalled_writer_turns_callers_away_and_a_retry_counts_once(tmp_path, monkeypatch):
    database = str(tmp_path / "t.db")
    key = {"Idempotency-Key": "once"}
    with Threaded(database) as server:
        experiment = server.api.create()
        with locked(database, experiment.id):
            with monkeypatch.context() as patch:
                patch.setattr(batcher, "PATIENCE_SECONDS", 0.05)
                problem(experiment.post("assignments", headers=key), 503, "database_unavailable")
            problem(server.api.get("/readyz"), 503, "database_unavailable")
        wait_for(lambda: server.api.get("/readyz").is_success)
        ok(experiment.post("assignments", headers=key), 201)
        assert experiment.decision()["pending"] == 1
    assert_verified(database)


def test_a_read_that_has_waited_too_long_for_a_thread_is_turned_away(server, monkeypatch):
    monkeypatch.setattr(service, "PATIENCE_SECONDS", 0)
    monkeypatch.setattr(server.service, "reading_places", Places(0))
    problem(server.api.get("/v1/experiments"), 503, "queue_full")


def test_sigterm_finishes_the_writes_that_were_accepted(database):
    with Process(database) as server, ExitStack() as stack:
        experiment = server.api.create()
        with locked(database, experiment.id):
            accepted = [send_ask(stack, experiment) for _ in range(5)]
            server.process.terminate()
            wait_for(lambda: "Waiting for connections to close" in server.log())
        assert [each.getresponse().status for each in accepted] == [201] * 5
        assert server.process.wait(60) == 0
    assert len(stored(database, experiment.id, AssignmentRow)) == 5
    assert_verified(database)
