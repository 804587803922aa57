"""The processes that do heavy work, as the server sees them.

Each serves one team, whose later jobs find its caches warm. It ends when its job is cancelled, when
it has grown large, and when it has been idle for long.
"""

import asyncio
import contextlib
import pickle
import socket
import sys
from asyncio.subprocess import PIPE
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any, NamedTuple, TypeAlias

from trackstop.experiments.scheduling import forker, worker_loop
from trackstop.experiments.scheduling.forker import Order
from trackstop.experiments.scheduling.worker_loop import LENGTH_BYTES, Outcome, framed

Receiver: TypeAlias = Callable[[bytes], Awaitable[None]]

IDLE_SECONDS = 120
MOST_IDLE, MOST_IDLE_OF_A_TEAM = 8, 2
# macOS's libraries are not safe after a fork, and Windows has none. There a worker is a new
# interpreter, which takes a second to start and is never paused.
FORKS = sys.platform == "linux"


class Worker:
    def __init__(
        self,
        reader: asyncio.StreamReader,
        writer: asyncio.StreamWriter,
        order: Callable[[Order], None],
    ) -> None:
        self._reader, self._writer, self._order = reader, writer, order
        self._is_paused = False
        self._is_reusable = False

    @property
    def is_reusable(self) -> bool:
        return self._is_reusable and not (self._reader.at_eof() or self._reader.exception())

    async def run(self, work: Callable[[], Any], receive: Receiver | None) -> Any:
        self._is_reusable = False
        self._writer.write(framed(work))
        while not isinstance(answer := await self.next_message(), Outcome):
            assert receive is not None
            await receive(answer)
        self._is_reusable = not answer.has_grown
        if answer.failure is not None:
            raise answer.failure
        return answer.result

    async def next_message(self) -> Any:
        try:
            length = int.from_bytes(await self._reader.readexactly(LENGTH_BYTES))
            # Both ends of the connection are ours. A caller's bytes are never unpickled.
            return pickle.loads(await self._reader.readexactly(length))
        except (asyncio.IncompleteReadError, ConnectionError):
            raise RuntimeError("a worker process has died, perhaps for lack of memory") from None

    def set_paused(self, is_paused: bool) -> None:
        if is_paused != self._is_paused:
            self._is_paused = is_paused
            self._order(Order.PAUSE if is_paused else Order.RESUME)

    def end(self) -> None:
        self._order(Order.END)
        self._writer.transport.abort()


class _Idle(NamedTuple):
    team: str
    timer: asyncio.TimerHandle


class Workers:
    def __init__(self) -> None:
        self.idle: dict[Worker, _Idle] = {}

    @contextlib.asynccontextmanager
    async def lend(self, team: str) -> AsyncIterator[Worker]:
        """A worker that is ready for work."""
        worker = self._reuse(team) or await _ready()
        try:
            yield worker
        finally:
            if worker.is_reusable:
                self._keep(worker, team)
            else:
                worker.end()

    def close(self) -> None:
        for worker in list(self.idle):
            self._end(worker)

    def _of(self, team: str) -> list[Worker]:
        return [worker for worker, idle in self.idle.items() if idle.team == team]

    def _reuse(self, team: str) -> Worker | None:
        """The most recently used, so that the others can end."""
        for worker in reversed(self._of(team)):
            if worker.is_reusable:
                self.idle.pop(worker).timer.cancel()
                return worker
            self._end(worker)
        return None

    def _keep(self, worker: Worker, team: str) -> None:
        worker.set_paused(False)
        timer = asyncio.get_running_loop().call_later(IDLE_SECONDS, self._end, worker)
        self.idle[worker] = _Idle(team, timer)
        if len(own := self._of(team)) > MOST_IDLE_OF_A_TEAM:
            self._end(own[0])
        elif len(self.idle) > MOST_IDLE:
            self._end(next(iter(self.idle)))

    def _end(self, worker: Worker) -> None:
        self.idle.pop(worker).timer.cancel()
        worker.end()


async def _ready() -> Worker:
    worker = await start()
    try:
        await worker.next_message()
    except BaseException:
        worker.end()
        raise
    return worker


async def start() -> Worker:
    return await (_forked() if FORKS else _interpreter())


async def _forked() -> Worker:
    ours, theirs = socket.socketpair()
    with theirs:
        streams = await asyncio.open_unix_connection(sock=ours)
        return Worker(*streams, forker.fork(theirs))


async def _interpreter() -> Worker:
    process = await asyncio.create_subprocess_exec(
        *forker.command(worker_loop.__name__), stdin=PIPE, stdout=PIPE, env=forker.environment()
    )
    assert process.stdin is not None
    assert process.stdout is not None

    def order(what: Order) -> None:
        if what is Order.END:
            with contextlib.suppress(ProcessLookupError):
                process.kill()

    return Worker(process.stdout, process.stdin, order)
