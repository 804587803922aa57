"""One team fills everything that it can, and the others are served meanwhile.

The work that is in the way lasts until the test releases it, so nothing here measures time.
"""

import asyncio
import http.client
import json
import os
import threading
from contextlib import closing
from functools import partial

import pytest

from tests.support.histories import TRIAL, WINDOW
from tests.support.servers import Handle, ok, problem, wait_for
from tests.support.spaces import create, everywhere
from tests.support.teams import keyed, team
from tests.support.workers import Held, is_alive
from trackstop.experiments.runtime.service import READERS
from trackstop.experiments.scheduling import reads, rota
from trackstop.experiments.scheduling.scheduler import LONG_PLACES, MOST_JOBS
from trackstop.experiments.scheduling.shares import TEAM
from trackstop.kinds.trial.queries import ListPathways
from trackstop.planning.planner import PlanRequest

PLAN = {"design": {"arms": ["a", "b"]}, "means": [0.5, 0.4]}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with keyed(str(tmp_path_factory.mktemp("teams") / "t.db")) as running:
        yield running


@pytest.fixture(scope="module")
def keys(server):
    """`part` is a key that the team `big-` has made for a part of itself."""
    with (
        team(server, "big", "big-") as big,
        team(server, "part", "big-eu-", maker=big) as part,
        team(server, "small", "small-") as small,
    ):
        yield {"big": big, "part": part, "small": small}


@pytest.fixture
def begin(server):
    """Starts a coroutine for a team in the server. All are cancelled at the end."""
    started = []

    def begin(name, work):
        async def run():
            TEAM.set(name)
            return await work()

        started.append(asyncio.run_coroutine_threadsafe(run(), server.loop))
        return started[-1]

    yield begin
    for each in started:
        each.cancel()
    scheduler = server.service.scheduler
    wait_for(lambda: not (scheduler.jobs.held or scheduler.short.held or scheduler.long.held))


@pytest.mark.slow
def test_long_jobs_beyond_a_teams_places_wait_and_hold_up_no_short_one(
    server, keys, begin, tmp_path, monkeypatch
):
    monkeypatch.setattr(rota, "SHORT_SECONDS", 0.05)
    scheduler, held = server.service.scheduler, Held(tmp_path / "job")
    jobs = [begin("big-", partial(scheduler.run, held.work)) for _ in range(LONG_PLACES // 2 + 2)]
    wait_for(lambda: len(scheduler.long.waiting.get("big-", ())) == 2)
    assert scheduler.long.held == {"big-": LONG_PLACES // 2}
    wait_for(lambda: sum(map(is_alive, held.pids)) <= LONG_PLACES // 2)
    ok(keys["small"].post("/v1/plans", json=PLAN))
    assert f"trackstop_heavy_jobs {len(jobs)}.0" in server.api.get("/metrics").text
    monkeypatch.setattr(rota, "SHORT_SECONDS", 60)
    ok(keys["big"].post("/v1/plans", json=PLAN))
    held.release()
    assert [job.result(60) for job in jobs] == [None] * len(jobs)


def test_a_team_with_too_many_jobs_is_refused_under_each_of_its_keys_and_no_other_is(
    server, keys, begin
):
    scheduler = server.service.scheduler

    async def hold_all():
        with scheduler.jobs.claim(MOST_JOBS // 2):
            await asyncio.Event().wait()

    trial = keys["part"].create(id="big-eu-trial", **TRIAL)
    begin("big-", hold_all)
    wait_for(lambda: scheduler.jobs.held)
    for refused in (
        keys["big"].post("/v1/plans", json=PLAN),
        keys["part"].post("/v1/simulations", json=PLAN),
        *map(trial.get, ("pathways", "report", "results", "export")),
        trial.post("imports", content="arm,reward\n1,0\n"),
    ):
        problem(refused, 503, "queue_full")
        assert refused.headers["retry-after"]
    ok(keys["small"].post("/v1/plans", json=PLAN))
    ok(Handle(server.api, trial.id).get("pathways"))


def test_a_read_that_has_proved_costly_gives_the_same_answer_from_another_process(
    server, keys, monkeypatch
):
    scheduler, jobs = server.service.scheduler, []
    experiment = keys["small"].create(id="small-read")
    experiment.tell(experiment.ask("ann"), 1)
    trial = keys["small"].create(id="small-trial", **TRIAL)
    server.api.create(id="beyond-its-prefix")
    ok(keys["small"].post("/v1/track", json={"anonymousId": "ann", "event": "Bought"}))
    routes = ("history", "timeline", "assignments", "observations", "phases", "imports")
    paths = [experiment.path, f"{trial.path}/patients", *(f"{experiment.path}/{r}" for r in routes)]
    paths += ["/v1/experiments", "/v1/overview", "/v1/events", "/v1/events/names"]
    run = scheduler.run
    monkeypatch.setattr(scheduler, "run", lambda work: jobs.append(work) or run(work))
    monkeypatch.setattr(server.service, "costly_reads", reads.Costly())
    monkeypatch.setattr(reads, "LONGEST_IN_A_THREAD", -1)
    in_a_thread = [ok(keys["small"].get(path)) for path in paths]
    assert not jobs
    assert [ok(keys["small"].get(path)) for path in paths] == in_a_thread
    assert len(jobs) == len(paths)


def test_a_fit_is_charged_to_the_experiments_team_whoever_causes_it(server, keys, monkeypatch):
    scheduler, payers = server.service.scheduler, set()
    run = scheduler.run

    def noting(work, **options):
        payers.add(TEAM.get())
        return run(work, **options)

    monkeypatch.setattr(scheduler, "run", noting)
    create(server.api, id="big-eu-space").tell_many(everywhere()[:2])
    assert payers == {"big-"}


def test_slow_reads_of_one_team_leave_threads_for_other_teams_and_for_closing_windows(
    server, keys, begin
):
    gate, places = threading.Event(), server.service.reading_places
    timed = keys["small"].create(id="small-timed", window=WINDOW)
    timed.ask()
    try:
        for _ in range(2 * READERS):
            begin("big-", partial(server.service.read, lambda store: gate.wait(60)))
        wait_for(lambda: places.held["big-"] == READERS // 2)
        server.advance(2 * WINDOW["seconds"])
        assert sum(timed.column("observations")) == 1
    finally:
        gate.set()


@pytest.mark.parametrize("route", ["plans", "pathways"])
def test_work_ends_when_its_caller_hangs_up(server, route, tmp_path, monkeypatch):
    held = Held(tmp_path / "job")
    # Whatever the route hands to the scheduler turns into the held work in the other process.
    monkeypatch.setattr(PlanRequest, "plan", staticmethod(held.work))
    monkeypatch.setattr(ListPathways, "__reduce__", lambda self: (held.work, ()), raising=False)
    request = ("POST", "/v1/plans", json.dumps(PLAN))
    if route == "pathways":
        request = ("GET", f"{server.api.create(**TRIAL).path}/pathways", None)
    with closing(http.client.HTTPConnection(*server.socket.getsockname())) as peer:
        peer.request(*request, {**server.api.headers, "Content-Type": "application/json"})
        [pid] = wait_for(lambda: held.pids)
        assert pid != os.getpid()
    wait_for(lambda: not is_alive(pid))
    wait_for(lambda: not server.service.scheduler.jobs.held)
