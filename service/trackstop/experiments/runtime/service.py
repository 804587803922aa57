"""The application's one entrance: writes, reads, heavy work, and the timekeeper."""

import asyncio
import contextlib
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Concatenate, ParamSpec, TypeVar

from trackstop.experiments.commands.base import Command, Job, Reply
from trackstop.experiments.commands.lifecycle import Forget, Purge
from trackstop.experiments.commands.manage import CatchUp, Tick
from trackstop.experiments.experiment.timeouts import CLOCK_SKEW
from trackstop.experiments.records.store import Store
from trackstop.experiments.runtime.background import Background
from trackstop.experiments.runtime.batcher import PATIENCE_SECONDS, Batcher
from trackstop.experiments.runtime.chores import repeat
from trackstop.experiments.runtime.writer import Writer
from trackstop.experiments.scheduling.reads import Costly, ReadAccess
from trackstop.experiments.scheduling.scheduler import Scheduler
from trackstop.experiments.scheduling.shares import Places
from trackstop.experiments.schemas.clock import Clock, system_clock
from trackstop.experiments.schemas.errors import BusyError, NotFoundError, unknown_experiment
from trackstop.storage.database import Database, UnavailableError, reconnecting
from trackstop.storage.errors import LockedError
from trackstop.storage.queries import Head
from trackstop.storage.teams.keys import team_of

Arguments = ParamSpec("Arguments")
Answer = TypeVar("Answer")

# In records: a batch counts for each one in it.
QUEUE_CAPACITY = 100_000
READERS = 8
TICK_SECONDS = 0.5
CATCH_UP_SECONDS = 2
CLEANING_SECONDS = 60
LONGEST_REST_SECONDS = 0.02
EXPERIMENTS_PER_TICK = 16


class Service:
    def __init__(
        self, database: Database, clock: Clock = system_clock, capacity: int = QUEUE_CAPACITY
    ) -> None:
        self.database, self.clock = database, clock
        self.writes: Batcher[Command | Job, Reply] = Batcher(
            "write", Writer(database, clock).write, capacity
        )
        # Polls are batched like writes, so a crowd of dashboards costs one query a turn.
        self._polls: Batcher[str, Head] = Batcher("poll", self._heads, QUEUE_CAPACITY)
        self._probes: Batcher[None, None] = Batcher("probe", self._probe, QUEUE_CAPACITY)
        self._readers = ThreadPoolExecutor(READERS, "read")
        self.reading_places = Places(READERS)
        self.scheduler, self.costly_reads = Scheduler(), Costly()
        self.background = Background(self.writes, self.scheduler, self.team_of)
        self._latest_time = 2**62
        self._chores: list[asyncio.Task[None]] = []

    async def start(self) -> None:
        """Start the chores. It waits briefly for the windows that fell due while no server ran."""
        caught_up = asyncio.Event()

        async def keep_time() -> None:
            try:
                await self.catch_up()
            finally:
                caught_up.set()

        self._chores += [
            asyncio.create_task(repeat(keep_time, TICK_SECONDS, "windows cannot be closed")),
            asyncio.create_task(repeat(self.purge, TICK_SECONDS, "deletions cannot be finished")),
        ]
        self.keep_doing(Forget(), "old rows cannot be removed")
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(caught_up.wait(), CATCH_UP_SECONDS)

    def keep_doing(self, job: Job, trouble: str) -> None:
        """Repeat a job that cleans up in steps, for as long as the service runs."""
        chore = repeat(partial(self.in_steps, job), CLEANING_SECONDS, trouble)
        self._chores.append(asyncio.create_task(chore))

    async def close(self) -> None:
        """Finish every write that has been accepted, and let go of the database."""
        for chore in self._chores:
            chore.cancel()
        await asyncio.gather(*self._chores, return_exceptions=True)
        await self.background.close()
        self.scheduler.close()
        await self.writes.close()
        await self._polls.close()
        await self._probes.close()
        self._readers.shutdown()
        self.database.close()

    async def write(self, work: Command | Job, *, waits: bool = True) -> Reply:
        """Carry out a write, and give its reply after the commit. With `waits` false, it fails at
        once if another process has locked the experiment."""
        self._latest_time = max(self._latest_time, self.clock())
        reply = await self.writes.submit(work, max(work.size, 1), waits=waits)
        if reply.work is not None and isinstance(work, Command):
            return await self.background.follow(work, reply)
        return reply

    async def poll(self, experiment_id: str) -> Head:
        """An experiment's revision and decision, which reflect all that any process has committed.

        If the database takes no writes just now, only the decision's counts are sure to.
        """
        head = await self._polls.submit(experiment_id)
        with contextlib.suppress(UnavailableError, BusyError):
            # An inbox is emptied in steps. Only what came before this read is waited for.
            asked_at = 0 if head.mail_since is None else max(self.clock(), head.mail_since)
            while head.mail_since is not None and head.mail_since <= asked_at:
                await self.write(Tick(experiment_id))
                head = await self._polls.submit(experiment_id)
            if head.stale:
                reply = await self.write(CatchUp(experiment_id))
                return head._replace(revision=reply.revision or 0, decision=reply.body)
        return head

    async def look_at_all(self, prefix: str) -> None:
        """Take the looks that are owed, before a list of the experiments with this prefix is read.

        An experiment that cannot be written just now is listed as it was last looked at.
        """

        async def look(name: str) -> None:
            with contextlib.suppress(UnavailableError, BusyError, NotFoundError):
                await self.write(CatchUp(name), waits=False)

        names = await self.read_within(prefix, lambda store: store.queries.stale())
        for start in range(0, len(names), EXPERIMENTS_PER_TICK):
            await asyncio.gather(*map(look, names[start : start + EXPERIMENTS_PER_TICK]))

    async def read(
        self,
        query: Callable[Concatenate[Store, Arguments], Answer],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Answer:
        """Run a light query on one snapshot of the database, when it is the team's turn."""
        return await self.read_within("", query, *args, **kwargs)

    async def read_within(
        self,
        prefix: str,
        query: Callable[Concatenate[Store, Arguments], Answer],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Answer:
        """Run a light query that sees only the experiments whose ids start with the prefix."""

        def run() -> Answer:
            with self.database.snapshot() as queries:
                queries.prefix = prefix
                return query(Store(queries, self.clock()), *args, **kwargs)

        # Reads that each wait for a silent database would otherwise queue without end.
        async with self.reading_places.turn(PATIENCE_SECONDS):
            loop = asyncio.get_running_loop()
            return await loop.run_in_executor(self._readers, reconnecting, run)

    def read_access(self, prefix: str = "") -> ReadAccess:
        """The way to the database for a query that the scheduler runs."""
        return ReadAccess(self.database.location, self.database.version, self.clock(), prefix)

    async def team_of(self, name: str) -> str | None:
        """The team that an experiment's id or a prefix belongs to."""
        return await self.read(lambda store: team_of(store.queries, name))

    async def check_ready(self) -> None:
        self.writes.check_room(1)
        await self._probes.submit(None)

    async def catch_up(self) -> None:
        """Close every window that is due, in steps that let other writes through.

        An experiment that is locked, or that fails, is left until next time.
        """
        left: dict[str, BaseException] = {}
        await self._follow_clock_back()

        def due(store: Store) -> list[str]:
            found = store.queries.due(store.now, EXPERIMENTS_PER_TICK + len(left))
            return [name for name in found if name not in left]

        while names := await self.read(due):
            ticks = [self.write(Tick(name), waits=False) for name in names]
            results = await asyncio.gather(*ticks, return_exceptions=True)
            for name, result in zip(names, results, strict=True):
                if isinstance(result, BaseException):
                    left[name] = result
        for failure in left.values():
            if not isinstance(failure, LockedError | NotFoundError):
                raise failure

    async def _follow_clock_back(self) -> None:
        """Wake the experiments that were last written under a clock that had jumped ahead. That
        can have happened only before this process started, or if its own clock has gone back."""
        now = self.clock()
        if now < self._latest_time - CLOCK_SKEW:
            for name in await self.read(lambda store: store.queries.saved_after(now + CLOCK_SKEW)):
                with contextlib.suppress(NotFoundError):
                    await self.write(Tick(name))
            self._latest_time = now
        self._latest_time = max(self._latest_time, now)

    async def purge(self) -> None:
        """Finish the deletions that any process has begun."""
        if await self.read(lambda store: store.queries.deletion_is_waiting()):
            await self.in_steps(Purge())

    async def in_steps(self, job: Job | Command) -> None:
        """Repeat a job until it has no more to do. It rests between steps, so others can write."""
        while True:
            started = time.monotonic()
            if not (await self.write(job)).created:
                return
            await asyncio.sleep(min(time.monotonic() - started, LONGEST_REST_SECONDS))

    def _probe(self, waiting: list[None]) -> list[None]:
        reconnecting(self.database.check_writable)
        return waiting

    def _heads(self, ids: list[str]) -> list[Head | Exception]:
        def read() -> dict[str, Head]:
            with self.database.read() as queries:
                return queries.heads(set(ids))

        heads = reconnecting(read)
        return [heads.get(each) or unknown_experiment(each) for each in ids]
