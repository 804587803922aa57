"""The rules by which teams share, with no process and no clock."""

import asyncio
from collections import Counter
from contextlib import ExitStack
from contextvars import copy_context

import pytest

from trackstop.experiments.scheduling.rota import SHORT_SECONDS, Job, Rota
from trackstop.experiments.scheduling.shares import TEAM, Places, Quota
from trackstop.experiments.schemas.errors import BusyError

SLICE = 0.01


def claims(stack, quota, team, most=100):
    """How many claims the team gets."""

    def claim_all():
        TEAM.set(team)
        for number in range(most):
            try:
                stack.enter_context(quota.claim())
            except BusyError:
                return number
        return most

    return copy_context().run(claim_all)


def test_each_team_gets_half_of_what_is_left_and_a_newcomer_is_never_refused():
    quota = Quota(16, "jobs")
    with ExitStack() as stack:
        assert [claims(stack, quota, team) for team in "abcdefg"] == [8, 4, 2, 1, 1, 1, 1]
    assert (quota.free, quota.held) == (16, {})


def test_a_claim_can_grow_without_limit_only_while_it_is_its_teams_only_one():
    quota = Quota(100, "bytes")
    with quota.claim(10) as first:
        with quota.claim(10) as second:
            first(60)
            with pytest.raises(BusyError):
                second(11)
        first(1000)
    assert quota.free == 100


def test_waiting_teams_take_turns_however_many_requests_each_has():
    async def run():
        places, served = Places(1), []

        async def request(team):
            TEAM.set(team)
            async with places.turn():
                served.append(team)
                await asyncio.sleep(0)

        await asyncio.gather(*map(request, "aaaaabbc"))
        return "".join(served)

    assert asyncio.run(run()) == "aabcabaa"


@pytest.mark.parametrize("moment", ["while it waits", "just before its turn", "just after"])
def test_a_request_that_is_cancelled_loses_no_place(moment):
    async def run():
        places = Places(1)
        await places.take("a")
        leaving, staying = (asyncio.create_task(places.take("b")) for _ in range(2))
        await asyncio.sleep(0)
        if moment == "just after":
            places.give_back("a")
        leaving.cancel()
        if moment == "while it waits":
            await asyncio.sleep(0)
        if moment != "just after":
            places.give_back("a")
        await asyncio.wait_for(staying, 60)
        assert (places.held, places.waiting) == ({"b": 1}, {})

    asyncio.run(run())


def slices(rota, jobs, count, start=0):
    """How many slices each job gets."""
    return Counter(job for n in range(count) for job in rota.choose(jobs, (start + n) * SLICE))


@pytest.mark.parametrize("processors", [1, 2, 3, 4])
def test_a_team_with_many_jobs_gets_no_more_than_one_with_few(processors):
    many, few = [Job("many", 1) for _ in range(8)], [Job("few", 1) for _ in range(3)]
    got = slices(Rota(processors), many + few, 1000)
    assert sum(map(got.get, few)) == pytest.approx(500 * processors, rel=0.02)
    assert min(map(got.get, many)) > 0.8 * max(map(got.get, many))


def test_a_team_that_is_alone_leaves_a_processor_free():
    assert [len(Rota(n).choose([Job("a") for _ in range(8)], 0)) for n in (1, 2, 4)] == [1, 1, 3]


@pytest.mark.parametrize("team", ["the same", "another"])
def test_a_new_job_runs_at_once_and_until_it_is_done_beside_long_ones(team):
    rota, long = Rota(1), [Job("the same") for _ in range(6)]
    slices(rota, long, 300)
    assert slices(rota, [*long, small := Job(team)], 10, start=300) == {small: 10}


@pytest.mark.parametrize("team", ["the same", "another"])
def test_an_endless_stream_of_short_jobs_leaves_a_long_one_half(team):
    rota, long = Rota(1), Job("the same", seconds=SHORT_SECONDS)
    got = sum(long in rota.choose([Job(team), long], number * SLICE) for number in range(1000))
    assert got == pytest.approx(500, rel=0.02)
