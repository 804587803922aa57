"""Runs the work that kinds ask for, such as a model's fit, and brings the results to the writer.

Nothing here matters to the records. Work that is lost is asked for again by the next transaction.
"""

import asyncio
import contextlib
import logging
from collections.abc import Awaitable, Callable

from trackstop.experiments.commands.base import Command, Job, Reply
from trackstop.experiments.commands.deliver import Deliver, Restate
from trackstop.experiments.kind import Work
from trackstop.experiments.runtime.batcher import Batcher
from trackstop.experiments.scheduling.scheduler import Scheduler
from trackstop.experiments.scheduling.shares import TEAM
from trackstop.experiments.schemas.errors import RequestError
from trackstop.storage.database import UnavailableError

log = logging.getLogger(__name__)

# A reply waits no longer than this for its work. It is committed either way.
LONGEST_WAIT = 10.0


class Background:
    def __init__(
        self,
        writes: Batcher[Command | Job, Reply],
        scheduler: Scheduler,
        team_of: Callable[[str], Awaitable[str | None]],
    ) -> None:
        self._writes, self._scheduler, self._team_of = writes, scheduler, team_of
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._waiting: dict[str, list[asyncio.Future[None]]] = {}
        """For each experiment, the replies that wait for its next piece of work."""
        self._closed = False

    async def follow(self, command: Command, reply: Reply) -> Reply:
        """Start the reply's work unless the experiment has some running, and wait if it says to."""
        name, work = command.experiment_id, reply.work
        if work is None or self._closed:
            return reply
        if name not in self._tasks and work.run is not None:
            self._tasks[name] = asyncio.create_task(self._work_through(name, work))
        if not work.awaited:
            return reply
        if name in self._tasks:
            done = asyncio.get_running_loop().create_future()
            self._waiting.setdefault(name, []).append(done)
            await asyncio.wait([done], timeout=LONGEST_WAIT)
        # The command has been committed, so no failure from here on may be reported as its own.
        with contextlib.suppress(RequestError, UnavailableError):
            if not self._closed:
                return await self._writes.submit(Restate(name, reply, command.idempotency))
        return reply

    async def _work_through(self, name: str, work: Work | None) -> None:
        served: list[asyncio.Future[None]] = []
        try:
            # The experiment's team pays, even if the clock or an operator has caused the work.
            TEAM.set(await self._team_of(name) or TEAM.get())
            while work is not None and work.run is not None:
                served = self._waiting.pop(name, [])
                result = await self._scheduler.run(work.run, may_refuse=False)
                work = (await self._writes.submit(Deliver(name, work.ticket, result))).work
                _release(served)
        except (RequestError, UnavailableError) as error:
            log.info("a result for %s was not recorded: %s", name, error)
        except Exception:
            log.exception("background work for %s failed, and will be tried again", name)
        finally:
            del self._tasks[name]
            _release(served + self._waiting.pop(name, []))

    async def close(self) -> None:
        self._closed, tasks = True, list(self._tasks.values())
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


def _release(waiting: list[asyncio.Future[None]]) -> None:
    for future in waiting:
        if not future.done():
            future.set_result(None)
