"""A bounded queue whose one thread takes everything that is waiting. It needs no timer.

Large and small work wait in lanes of their own and take turns, so a crowd of batches neither
fills a single request's place nor makes it wait for more than one of them.
"""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Generic, TypeVar

from trackstop.experiments.schemas.errors import BusyError
from trackstop.storage.errors import LockedError

Work = TypeVar("Work")
Answer = TypeVar("Answer")

LARGEST_SMALL_WORK = 100
# One turn takes work up to this size, so that a crowd of large batches cannot make it endless.
LARGEST_TURN = 10_000
# After a turn this long, callers are told to come back and no more work is queued behind it.
PATIENCE_SECONDS = 10.0
# Work that meets another process's lock steps aside, and is tried again for this long.
LOCK_SECONDS = 8.0
SHORTEST_PAUSE, LONGEST_PAUSE = 0.001, 0.02
# A caller's next request takes about this many passes of the event loop to reach the queue. A turn
# starts when none has come for that long, or after MOST_PASSES.
PASSES_TO_ARRIVE = 3
MOST_PASSES = 12


@dataclass(slots=True)
class _Entry(Generic[Work, Answer]):
    work: Work
    size: int
    future: asyncio.Future[Answer]
    waits: bool
    locked_since: float | None = None


class _Lane(deque[_Entry[Work, Answer]]):
    size = 0

    def take(self, room: int) -> list[_Entry[Work, Answer]]:
        entries = []
        while self and room > 0:
            entries.append(entry := self.popleft())
            self.size, room = self.size - entry.size, room - entry.size
        return entries


class Batcher(Generic[Work, Answer]):
    def __init__(
        self, name: str, do: Callable[[list[Work]], Sequence[Answer | Exception]], capacity: int
    ) -> None:
        self._name, self._do, self._capacity = name, do, capacity
        self._thread = ThreadPoolExecutor(1, name)
        self._small: _Lane[Work, Answer] = _Lane()
        self._large: _Lane[Work, Answer] = _Lane()
        self._draining: asyncio.Task[None] | None = None
        self._stalled = False
        self._aside: dict[str, _Lane[Work, Answer]] = {}
        """The entries that have met another process's lock, keyed by that lock."""
        self._retry: asyncio.TimerHandle | None = None

    @property
    def queued(self) -> int:
        aside = sum(lane.size for lane in self._aside.values()) if self._aside else 0
        return self._small.size + self._large.size + aside

    def check_room(self, size: int) -> None:
        if self._stalled:
            raise _stalled()
        if (lane := self._lane(size)) and lane.size + size > self._capacity:
            raise BusyError("queue_full", f"The {self._name} queue is full. Retry shortly.")

    def submit(self, work: Work, size: int = 1, *, waits: bool = True) -> asyncio.Future[Answer]:
        """Queue some work. With `waits` false, it fails at once if it meets a lock."""
        self.check_room(size)
        future: asyncio.Future[Answer] = asyncio.get_running_loop().create_future()
        self._add(_Entry(work, size, future, waits))
        return future

    async def close(self) -> None:
        """Finish the work that has been accepted."""
        while self._draining is not None or self._aside:
            await (self._draining or asyncio.sleep(SHORTEST_PAUSE))
        self._thread.shutdown()

    def _lane(self, size: int) -> _Lane[Work, Answer]:
        return self._small if size <= LARGEST_SMALL_WORK else self._large

    def _add(self, entry: _Entry[Work, Answer]) -> None:
        lane = self._lane(entry.size)
        lane.append(entry)
        lane.size += entry.size
        if self._draining is None:
            self._draining = asyncio.create_task(self._drain())

    async def _drain(self) -> None:
        loop, lane = asyncio.get_running_loop(), self._large
        while await self._gather():
            lane = (self._large if lane is self._small else self._small) or lane
            entries = lane.take(LARGEST_TURN)
            work = [entry.work for entry in entries]
            watchdog = loop.call_later(PATIENCE_SECONDS, self._give_up, entries)
            try:
                answers = await loop.run_in_executor(self._thread, self._do, work)
            except Exception as error:
                answers = [error] * len(work)
            watchdog.cancel()
            self._stalled = False
            for entry, answer in zip(entries, answers, strict=True):
                if not (isinstance(answer, LockedError) and self._step_aside(entry, str(answer))):
                    _resolve(entry.future, answer)
        self._draining = None

    async def _gather(self) -> bool:
        """Let requests that are already at the socket join the turn; False if there is no work.

        Starting sooner would only make the thread and the event loop take the interpreter's lock
        from each other.
        """
        unchanged = 0
        for _ in range(MOST_PASSES):
            waiting = len(self._small)
            await asyncio.sleep(0)
            unchanged = unchanged + 1 if len(self._small) == waiting else 0
            if unchanged == PASSES_TO_ARRIVE:
                break
        return bool(self._small or self._large)

    def _step_aside(self, entry: _Entry[Work, Answer], lock: str) -> bool:
        now = asyncio.get_running_loop().time()
        again, entry.locked_since = entry.locked_since is not None, entry.locked_since or now
        waiting = self._aside.get(lock) or _Lane()
        full = waiting and waiting.size + entry.size > self._capacity
        if (
            not entry.waits
            or entry.future.done()
            or now > entry.locked_since + LOCK_SECONDS
            or full
        ):
            return False
        (waiting.appendleft if again else waiting.append)(entry)
        waiting.size += entry.size
        self._aside[lock] = waiting
        # Most locks are gone in a moment, so the pauses start short.
        self._retry_after((now - entry.locked_since) / 10)
        return True

    def _retry_after(self, seconds: float) -> None:
        if self._retry is None:
            pause = min(max(seconds, SHORTEST_PAUSE), LONGEST_PAUSE)
            self._retry = asyncio.get_running_loop().call_later(pause, self._come_back)

    def _come_back(self) -> None:
        """Queue again some of the entries that met a lock. Only the oldest few of each lock are
        tried, so that a crowd behind one lock costs the others little."""
        self._retry = None
        for lock, waiting in list(self._aside.items()):
            for entry in waiting.take(LARGEST_SMALL_WORK):
                self._add(entry)
            if not waiting:
                del self._aside[lock]
        if self._aside:
            self._retry_after(LONGEST_PAUSE)

    def _give_up(self, entries: list[_Entry[Work, Answer]]) -> None:
        self._stalled, everything = True, self.queued + 1
        for entry in entries + self._small.take(everything) + self._large.take(everything):
            _resolve(entry.future, _stalled())


def _resolve(future: asyncio.Future[Answer], answer: Answer | Exception) -> None:
    if future.done():
        return
    if isinstance(answer, Exception):
        future.set_exception(answer)
    else:
        future.set_result(answer)


def _stalled() -> BusyError:
    return BusyError(
        "database_unavailable",
        "The database is not answering. Retry shortly, with the same Idempotency-Key for a write.",
    )
