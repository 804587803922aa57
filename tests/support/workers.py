"""Stand-ins for worker processes, and work that lasts for as long as a test wants."""

import asyncio
import os
import socket
import threading
from contextlib import suppress
from functools import partial
from pathlib import Path

from trackstop.experiments.scheduling import worker_loop
from trackstop.experiments.scheduling.workers import Worker


async def thread_as_worker():
    """It speaks as a worker does, but sees what a test has patched. It takes no orders."""
    ours, theirs = socket.socketpair()

    def serve():
        with suppress(OSError), theirs, theirs.makefile("rb") as source:  # noqa: SIM117
            with theirs.makefile("wb") as sink:
                worker_loop.serve(source, sink)

    threading.Thread(target=serve, daemon=True).start()
    return Worker(*await asyncio.open_connection(sock=ours), lambda order: None)


_UNTIL_RELEASED = """
import os, time
with open(path + ".pids", "a") as note:
    print(os.getpid(), file=note)
while not os.path.exists(path):
    time.sleep(0.005)
"""


class Held:
    """Work that goes on until it is released, and that notes each process that begins it."""

    def __init__(self, path):
        self._path = Path(path)
        self.work = partial(exec, _UNTIL_RELEASED, {"path": str(path)})

    @property
    def pids(self):
        notes = Path(f"{self._path}.pids")
        return [int(line) for line in notes.read_text().split()] if notes.exists() else []

    def release(self):
        self._path.touch()


def is_alive(pid):
    """A process that has ended and is waiting to be reaped is not."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        with suppress(ProcessLookupError):
            os.kill(pid, 0)
            return True
        return False


async def until(condition, seconds=60):
    async with asyncio.timeout(seconds):
        while not (result := condition()):
            await asyncio.sleep(0.005)
    return result
