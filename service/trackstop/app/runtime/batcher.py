"""A bounded queue whose one thread takes everything that is waiting. It needs no timer."""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Generic, TypeVar

from trackstop.app.schemas.errors import BusyError

Work = TypeVar("Work")
Answer = TypeVar("Answer")

# One turn takes work up to this size, so that a crowd of large batches cannot make it endless.
LARGEST_TURN = 20_000
# After a turn this long, callers are told to come back and no more work is queued behind it.
PATIENCE_SECONDS = 10.0
# Passes of the event loop: from an answer to the same caller's next request, and at most.
PASSES_TO_ARRIVE = 3
MOST_PASSES = 12


class Batcher(Generic[Work, Answer]):
    def __init__(
        self, name: str, do: Callable[[list[Work]], Sequence[Answer | Exception]], capacity: int
    ) -> None:
        self._name, self._do, self._capacity = name, do, capacity
        self._thread = ThreadPoolExecutor(1, name)
        self._queue: deque[tuple[Work, int, asyncio.Future[Answer]]] = deque()
        self._draining: asyncio.Task[None] | None = None
        self._stalled = False
        self.queued = 0

    def check_room(self, size: int) -> None:
        if self._stalled:
            raise _stalled()
        if self._queue and self.queued + size > self._capacity:
            raise BusyError("queue_full", f"The {self._name} queue is full. Retry shortly.")

    def submit(self, work: Work, size: int = 1) -> asyncio.Future[Answer]:
        self.check_room(size)
        loop = asyncio.get_running_loop()
        future: asyncio.Future[Answer] = loop.create_future()
        self._queue.append((work, size, future))
        self.queued += size
        if self._draining is None:
            self._draining = loop.create_task(self._drain())
        return future

    async def close(self) -> None:
        """Finish the work that has been accepted."""
        if self._draining is not None:
            await self._draining
        self._thread.shutdown()

    async def _drain(self) -> None:
        loop = asyncio.get_running_loop()
        while await self._gather():
            work, futures = self._take(LARGEST_TURN)
            watchdog = loop.call_later(PATIENCE_SECONDS, self._give_up, futures)
            try:
                answers = await loop.run_in_executor(self._thread, self._do, work)
            except Exception as error:
                answers = [error] * len(work)
            watchdog.cancel()
            self._stalled = False
            for future, answer in zip(futures, answers, strict=True):
                _resolve(future, answer)
        self._draining = None

    async def _gather(self) -> bool:
        """Let requests that are already at the socket join the turn; False if there is no work.

        Starting sooner would only make the thread and the event loop take the interpreter's lock
        from each other.
        """
        unchanged = 0
        for _ in range(MOST_PASSES):
            waiting = len(self._queue)
            await asyncio.sleep(0)
            unchanged = unchanged + 1 if len(self._queue) == waiting else 0
            if unchanged == PASSES_TO_ARRIVE:
                break
        return bool(self._queue)

    def _take(self, room: int) -> tuple[list[Work], list[asyncio.Future[Answer]]]:
        work, futures = [], []
        while self._queue and room > 0:
            item, size, future = self._queue.popleft()
            self.queued, room = self.queued - size, room - size
            work.append(item)
            futures.append(future)
        return work, futures

    def _give_up(self, futures: list[asyncio.Future[Answer]]) -> None:
        self._stalled = True
        for future in futures + self._take(self.queued + 1)[1]:
            _resolve(future, _stalled())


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
