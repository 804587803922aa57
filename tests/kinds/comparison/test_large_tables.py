"""A look at more than 200 claims runs in another process, and its result comes back later."""

import asyncio
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest

from tests.support.comparisons import BETTING, decide, winner
from tests.support.records import assert_verified
from tests.support.servers import ok, wait_for
from trackstop.kinds.comparison import kind

ARMS = [str(number) for number in range(kind.MOST_CLAIMS_IN_WRITER + 2)]

pytestmark = pytest.mark.slow


@pytest.fixture
def workers(server, monkeypatch):
    """Records the work of other processes, and holds its results back while `open` is clear."""
    pool, seen = (
        server.service.scheduler,
        SimpleNamespace(open=threading.Event(), jobs=[]),
    )
    run = pool.run

    async def run_and_hold(job, **options):
        result = await run(job, **options)
        seen.jobs.append(job)
        await asyncio.to_thread(seen.open.wait)
        return result

    seen.open.set()
    monkeypatch.setattr(pool, "run", run_and_hold)
    yield seen
    seen.open.set()


def rows(best, size=40):
    """Outcomes by arm, in which one arm always converts and no other ever does."""
    return [
        {"arm": arm, "reward": arm == best, "id": f"{arm}-{n}"} for n in range(size) for arm in ARMS
    ]


def totals(best):
    return {arm: (400, 200 if arm == best else 40) for arm in ARMS}


def test_only_a_large_table_is_looked_at_in_another_process(server, workers):
    small, large = server.api.create(ARMS[:-1]), server.api.create(ARMS)
    figures = totals("7")
    assert winner(decide(small, "k", {arm: figures[arm] for arm in ARMS[:-1]})) == ("7", "proven")
    assert not workers.jobs
    assert winner(decide(large, "k", figures)) == ("7", "proven")
    assert [job.func for job in workers.jobs] == [kind.examine]
    assert server.run(server.service.scheduler.run(os.getpid)) != os.getpid()
    assert_verified(server.database)


def test_a_post_does_not_wait_for_the_look_and_a_read_does(server, workers):
    experiment = server.api.create(ARMS)
    workers.open.clear()
    posted = experiment.tell_many(rows("7"))["decision"]
    assert (posted["observations"], posted["recommendation"]) == (40 * len(ARMS), None)
    with ThreadPoolExecutor(1) as reader:
        read = reader.submit(experiment.decision)
        wait_for(lambda: workers.jobs and server.service.background._waiting)
        assert not read.done()
        workers.open.set()
        assert winner(read.result()) == ("7", "proven")


def test_a_read_does_not_settle_for_a_look_that_began_before_the_latest_outcomes(server, workers):
    experiment = server.api.create(ARMS)
    workers.open.clear()
    experiment.tell_many(rows("7")[: len(ARMS)])
    wait_for(lambda: workers.jobs)
    experiment.tell_many(rows("7")[len(ARMS) :])
    with ThreadPoolExecutor(1) as reader:
        read = reader.submit(experiment.decision)
        wait_for(lambda: server.service.background._waiting)
        workers.open.set()
        assert winner(read.result()) == ("7", "proven")


def test_a_read_is_answered_afresh_when_the_work_that_was_handed_out_never_began(
    server, monkeypatch
):
    experiment = server.api.create(ARMS)

    async def drop(command, reply):
        return reply

    with monkeypatch.context() as patch:
        patch.setattr(server.service.background, "follow", drop)
        experiment.tell_many(rows("7"))
    assert winner(experiment.decision()) == ("7", "proven")


def test_a_correction_voids_a_result_that_is_on_its_way(server, workers):
    experiment, waiting = server.api.create(ARMS), server.service.background._waiting
    workers.open.clear()
    with ThreadPoolExecutor(2) as senders:
        wrong = senders.submit(decide, experiment, "k", totals("7"))
        wait_for(lambda: workers.jobs)
        before = len(waiting.get(experiment.id, []))
        right = senders.submit(decide, experiment, "k", totals("9"))
        wait_for(lambda: len(waiting.get(experiment.id, [])) > before)
        workers.open.set()
        assert winner(right.result()) == ("9", "proven")
        assert winner(wrong.result()) in (None, ("9", "proven"))
    stops = [each for each in ok(experiment.get("history"))["items"] if each["event"] == "stop"]
    assert [each["recommendation"] for each in stops] == ["9"]
    assert_verified(server.database)


def test_a_stop_is_reviewed_in_another_process_too(server, workers):
    experiment = server.api.create(ARMS)
    assert winner(decide(experiment, "k", totals("7"))) == ("7", "proven")
    assert decide(experiment, "k", totals("9"))["withdrawn"]
    assert workers.jobs[-1].func is kind.review


def test_rounds_still_open_and_leave_the_hopeless_arms_out(server):
    experiment, random = server.api.create(ARMS), np.random.default_rng(0)
    rounds, rates = [], dict.fromkeys(ARMS, 0.02) | {"7": 0.9, "8": 0.6, "9": 0.6}
    while not experiment.decision()["stop"]:
        assert len(rounds) < 40
        asked = [each for each in experiment.ask_many(500) if each["id"]]
        rounds.append(asked[0]["round"] if asked else rounds[-1])
        experiment.tell_many(
            [{"assignment_id": a["id"], "reward": random.random() < rates[a["arm"]]} for a in asked]
        )
    assert rounds == sorted(rounds)
    assert rounds[-1] > 2
    assert winner(experiment.decision()) == ("7", "proven")
    counts = experiment.column("observations")
    assert counts[7] > 3 * np.median(counts)
    assert_verified(server.database)


def test_a_disabled_arm_gets_nobody_while_the_next_round_is_worked_out(server, workers):
    experiment = server.api.create(ARMS)
    experiment.change(disabled=ARMS[1:100])
    workers.open.clear()
    assert not {each["arm"] for each in experiment.ask_many(1000)} & {*ARMS[1:100]}


def test_ten_thousand_arms_are_served(api):
    experiment = api.create(map(str, range(10_000)))
    asked = experiment.ask_many(10_000)
    # So many random draws reach about 1 − 1/e of the arms.
    assert len({each["arm"] for each in asked}) == pytest.approx(6321, abs=200)
    best = asked[0]["arm"]
    experiment.tell_many([{"assignment_id": a["id"], "reward": a["arm"] == best} for a in asked])
    assert experiment.decision()["recommendation"] == best
    assert sum(experiment.column("weight")) == pytest.approx(1)


def test_betting_takes_ten_thousand_arms(api):
    arms = [str(number) for number in range(10_000)]
    experiment = api.create(arms, **BETTING)
    figures = {arm: (400, 200 if arm == "77" else 40) for arm in arms}
    decide(experiment, "k", figures, round=1)
    assert winner(experiment.decision()) == ("77", "proven")
    assert ok(experiment.get("allocation"))["weights"]["77"] == 1
