"""Runs heavy work in other processes, where it cannot hold up the server's threads.

They start when needed, end when idle, and end with the server because their input closes. The
pools of `concurrent.futures` and anyio start Python without `-P`, so a stray `signal.py` in the
server's working folder is run and breaks them.
"""

import asyncio
import contextlib
import os
import pickle
import signal
import sys
import traceback
from asyncio.subprocess import PIPE, Process
from collections.abc import Callable
from typing import TypeVar

from trackstop.experiments.schemas.errors import RequestError

Result = TypeVar("Result")

MOST_WORKERS = 4
IDLE_SECONDS = 120
_SIZE = 8


class Workers:
    def __init__(self) -> None:
        self._places = asyncio.Semaphore(MOST_WORKERS)
        self._idle: dict[Process, asyncio.TimerHandle] = {}
        self._ending: set[asyncio.Task[object]] = set()

    async def run(self, work: Callable[[], Result]) -> Result:
        """The result of picklable work, or its refusal. Cancelling ends its process."""
        async with self._places:
            process = self._take() or await _start()
            assert process.stdin is not None
            assert process.stdout is not None
            try:
                # Both ends of the pipes are this module. A caller's bytes are never unpickled.
                process.stdin.write(_framed(work))
                size = int.from_bytes(await process.stdout.readexactly(_SIZE))
                answer = await process.stdout.readexactly(size)
            except BaseException:
                self._end(process)
                raise
            timer = asyncio.get_running_loop().call_later(IDLE_SECONDS, self._end, process)
            self._idle[process] = timer
        result: Result
        result, failure = pickle.loads(answer)
        if failure:
            raise failure
        return result

    def _take(self) -> Process | None:
        """The most recently used, so that the others can end."""
        while self._idle:
            process, timer = self._idle.popitem()
            timer.cancel()
            if process.returncode is None:
                return process
            self._end(process)
        return None

    def _end(self, process: Process) -> None:
        if timer := self._idle.pop(process, None):
            timer.cancel()
        with contextlib.suppress(ProcessLookupError):
            process.kill()
        self._ending.add(ending := asyncio.create_task(process.communicate()))
        ending.add_done_callback(self._ending.discard)

    async def close(self) -> None:
        for process in list(self._idle):
            self._end(process)
        await asyncio.gather(*self._ending, return_exceptions=True)


async def in_subprocess(work: Callable[[], Result]) -> Result:
    """For work that is rare or large: its process ends with it, and gives the memory back."""
    workers = Workers()
    try:
        return await workers.run(work)
    finally:
        await workers.close()


async def _start() -> Process:
    return await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", __name__),
        stdin=PIPE,
        stdout=PIPE,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
    )


def _framed(value: object) -> bytes:
    content = pickle.dumps(value)
    return len(content).to_bytes(_SIZE) + content


def _serve() -> None:
    if hasattr(os, "nice"):
        os.nice(5)
    # Ctrl-C reaches the whole process group, and the server decides when this one ends.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    source, sink = sys.stdin.buffer, sys.stdout.buffer
    answer: tuple[object, Exception | None]
    while size := int.from_bytes(source.read(_SIZE)):
        try:
            answer = pickle.loads(source.read(size))(), None
        except RequestError as error:
            answer = None, error
        except Exception:
            cause = traceback.format_exc()
            answer = None, RuntimeError(f"work failed in another process:\n{cause}")
        try:
            sink.write(_framed(answer))
            sink.flush()
        except BrokenPipeError:
            os._exit(0)


if __name__ == "__main__":
    _serve()
