"""Runs all heavy work, in other processes, where it cannot hold up the server's threads.

A job starts in one of the places for short jobs. If it turns out to be long, it moves to one of
those for long jobs, so that the next short one finds room. If its team has none of those left, it
is ended, and begins again when one is free. The places bound the memory, and the `Rota` shares the
processors among the jobs that hold one, by pausing the processes of the others.
"""

import asyncio
import os
from collections.abc import Awaitable, Callable, Iterator
from contextlib import nullcontext
from typing import Any, NamedTuple, TypeVar

from trackstop.experiments.scheduling.rota import Job, Rota
from trackstop.experiments.scheduling.shares import TEAM, Places, Quota
from trackstop.experiments.scheduling.workers import Receiver, Worker, Workers

Result = TypeVar("Result")

SHORT_PLACES = LONG_PLACES = 8
MOST_JOBS = 256
MOST_PROCESSORS = 4
SLICE_SECONDS = 0.01


class _Started(NamedTuple):
    worker: Worker
    found_long: asyncio.Event


class Scheduler:
    """Work is a function that can be pickled, and that changes nothing: it may be ended at any
    moment, and begun again. It is charged to the present `TEAM`. Cancelling a call ends it."""

    def __init__(self, processors: int | None = None) -> None:
        self.jobs = Quota(MOST_JOBS, "plans, reports and other heavy requests")
        self.short, self.long = Places(SHORT_PLACES), Places(LONG_PLACES)
        self.workers = Workers()
        self._rota = Rota(processors or min(_processors(), MOST_PROCESSORS))
        self._started: dict[Job, _Started] = {}
        self._next_slice: asyncio.TimerHandle | None = None

    @property
    def unfinished(self) -> int:
        """How many jobs have a place, or wait for one."""
        return self.short.wanted + self.long.wanted

    async def run(self, work: Callable[[], Result], *, may_refuse: bool = True) -> Result:
        """The work's result, or its error. Only work that is bounded in some other way, such as
        one fit for each experiment, may be spared the limit on waiting jobs."""
        with self.jobs.claim() if may_refuse else nullcontext():
            result: Result = await self._in_a_place(work, None)
            return result

    async def stream(self, work: Callable[[], Iterator[bytes]], receive: Receiver) -> None:
        """Pass on each piece that the work gives. It waits while `receive` does."""
        with self.jobs.claim():
            await self._in_a_place(work, receive)

    def close(self) -> None:
        self.workers.close()

    async def _in_a_place(self, work: Callable[[], Any], receive: Receiver | None) -> Any:
        job, found_long = Job(TEAM.get()), asyncio.Event()

        def attempt() -> Awaitable[Any]:
            return self._attempt(job, work, receive, found_long)

        await (place := self.short).take(job.team)
        first, watch = asyncio.ensure_future(attempt()), asyncio.ensure_future(found_long.wait())
        try:
            await asyncio.wait([first, watch], return_when=asyncio.FIRST_COMPLETED)
            if not first.done() and self.long.take_if_free(job.team):
                place.give_back(job.team)
                place = self.long
            # A stream cannot begin again, since some of it has been passed on.
            if first.done() or place is self.long or receive is not None:
                return await first
        finally:
            first.cancel()
            watch.cancel()
            place.give_back(job.team)
        async with self.long.turn():
            await asyncio.wait([first])
            return await attempt()

    async def _attempt(
        self, job: Job, work: Callable[[], Any], receive: Receiver | None, found_long: asyncio.Event
    ) -> Any:
        async with self.workers.lend(job.team) as worker:
            self._started[job] = _Started(worker, found_long)
            self._share_out()
            try:
                return await worker.run(work, receive)
            finally:
                del self._started[job]
                self._share_out()

    def _share_out(self) -> None:
        loop = asyncio.get_running_loop()
        running = self._rota.choose(list(self._started), loop.time())
        for job, (worker, found_long) in self._started.items():
            worker.set_paused(job not in running)
            if job.is_long:
                found_long.set()
        if self._next_slice is not None:
            self._next_slice.cancel()
        if self._started:
            self._next_slice = loop.call_later(SLICE_SECONDS, self._share_out)


def _processors() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
