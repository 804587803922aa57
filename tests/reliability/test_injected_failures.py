"""Each kind of write, failed at each of its statements and on both sides of its commit."""

import asyncio
import itertools

import pytest

from tests.support.faults import ACKNOWLEDGEMENT, COMMIT, Faults
from tests.support.histories import BETTING, TRIAL, WINDOW, upload
from tests.support.records import assert_verified, dump
from tests.support.servers import Threaded, ok, problem
from trackstop.experiments.runtime.service import Service
from trackstop.experiments.schemas.clock import SECOND

KEY = {"Idempotency-Key": "once"}


def post(experiment, route, body=None):
    return experiment, lambda: experiment.post(route, body, headers=KEY)


def create(server):
    body = {"arms": ["a", "b"]}
    return server.api.create(), lambda: server.api.post("/v1/experiments", json=body, headers=KEY)


def ask(server):
    return post(server.api.create(), "assignments", {"unit": "ann"})


def ask_in_a_batch(server):
    return post(server.api.create(stopping=BETTING), "assignments/batch", {"count": 5})


def observe(server):
    experiment = server.api.create(stopping=BETTING)
    return post(experiment, "observations", {"assignment_id": experiment.ask()["id"], "reward": 1})


def observe_a_batch_that_decides(server):
    batch = [{"arm": arm, "reward": arm == "b"} for arm in "ab" * 40]
    return post(server.api.create(), "observations/batch", {"observations": batch})


def complete_a_cohort(server):
    experiment = server.api.create("123", **TRIAL)
    batch = [{"assignment_id": each["id"], "reward": 0} for each in experiment.ask_many(3)]
    return post(experiment, "observations/batch", {"observations": batch})


def close_windows(server):
    experiment = server.api.create(window=WINDOW)
    experiment.tell(experiment.ask_many(4)[0], 1)
    server.offset += 2 * WINDOW["seconds"] * SECOND
    # A write to warm the cache would close the windows itself.
    return None, post(experiment, "assignments")[1]


def replace_a_summary(server):
    experiment = server.api.create()
    ok(experiment.put("day", {"a": (9, 3)}, round=1))
    return experiment, lambda: experiment.put("day", {"a": (5, 1), "b": (4, 2)}, round=1)


def import_a_file(server):
    experiment = server.api.create()
    return experiment, lambda: upload(experiment, "a,1\nb,0\n", headers=KEY)


def void_an_import(server):
    experiment = server.api.create("123", **TRIAL)
    body = {"observation_id": ok(upload(experiment, "1,0\n"))["id"], "void": True, "reason": "x"}
    return post(experiment, "corrections", body)


def correct(server):
    experiment = server.api.create()
    told = experiment.tell(experiment.ask(), 0)
    return post(
        experiment, "corrections", {"observation_id": told["id"], "reward": 1, "reason": "x"}
    )


def open_a_round(server):
    return post(server.api.create(rounds="manual"), "rounds")


def pause(server):
    experiment = server.api.create()
    return experiment, lambda: server.api.patch(experiment.path, json={"paused": True})


def stop(server):
    return post(server.api.create(), "stop")


def start_a_phase(server):
    experiment = server.api.create()
    experiment.ask()
    return post(experiment, "phases", {"add_arms": ["c"]})


def observe_in_two_phases(server):
    experiment = server.api.create()
    experiment.ask("old")
    ok(experiment.post("phases", {}))
    experiment.ask("new")
    batch = [{"unit": unit, "reward": 1} for unit in ("old", "new")]
    return post(experiment, "observations/batch", {"observations": batch})


def delete(server):
    server.api.create()
    experiment = server.api.create()
    experiment.tell(experiment.ask(), 1)
    return experiment, lambda: server.api.delete(experiment.path)


WRITES = [
    *(create, ask, ask_in_a_batch, observe, observe_a_batch_that_decides, complete_a_cohort),
    *(close_windows, replace_a_summary, import_a_file, void_an_import, correct, open_a_round),
    *(pause, stop, start_a_phase, observe_in_two_phases, delete),
]


@pytest.fixture
def faulty(database, monkeypatch):
    # The timekeeper's own writes would take faults that are meant for a request.
    monkeypatch.setattr(Service, "start", lambda service: asyncio.sleep(0))
    with Threaded(database) as server:
        server.faults = Faults(server.service.database, monkeypatch)
        yield server
    assert_verified(database)


def assert_unavailable(response):
    problem(response, 503, "database_unavailable")
    assert response.headers["retry-after"] == "1"


def fail_each_step(server, send):
    """Give the statements of the write, each of which has failed once and changed nothing."""
    faults, before = server.faults, dump(server.service.database)
    for step in itertools.count():
        faults.arm(step)
        assert_unavailable(send())
        assert dump(server.service.database) == before, faults.failed
        if faults.failed == COMMIT:
            break
    return faults.steps


@pytest.mark.parametrize("write", WRITES)
def test_a_failed_write_changes_nothing_and_its_retry_counts_once(faulty, write):
    experiment, send = write(faulty)
    database, before = faulty.service.database, dump(faulty.service.database)
    # A failure drops the cached experiment, so from then on each try also loads it.
    steps = fail_each_step(faulty, send)
    assert any(step.startswith(("INSERT", "DELETE", "WITH")) for step in steps)
    if experiment is not None:
        # A change that was rolled back must not live on in the cache.
        ok(faulty.api.patch(experiment.path, json={}))
        faulty.faults.arm(COMMIT)
        assert_unavailable(send())
        assert dump(database) == before

    faulty.faults.arm(ACKNOWLEDGEMENT)
    assert_unavailable(send())
    committed = dump(database)
    assert committed != before
    assert send().status_code in ((404,) if write is delete else (200, 201))
    assert dump(database) == committed


def test_a_connection_lost_before_the_commit_is_replaced_unseen(faulty):
    experiment = faulty.api.create()
    for step in itertools.count():
        faulty.faults.arm(step, disconnect=True)
        response = experiment.post("observations", {"arm": "a", "reward": 1})
        if faulty.faults.failed == COMMIT:
            break
        assert ok(response, 201)["decision"]["observations"] == step + 1
    assert step >= 3
    # Nobody can tell whether this one took effect, so the server must not repeat it.
    assert_unavailable(response)
    assert experiment.column("observations") == [step, 0]
