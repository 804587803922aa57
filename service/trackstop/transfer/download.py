"""Holds what a worker has written until the caller reads it.

The worker does not wait for a slow reader, so that a download which has stalled keeps neither a
process nor a snapshot of the database. Only when the temporary folder has no room does it go at the
reader's pace, so that a full disk prevents no export.
"""

import asyncio
import contextlib
import tempfile
from collections import deque
from collections.abc import Callable, Iterator
from typing import IO, NamedTuple

from trackstop.experiments.scheduling.scheduler import Scheduler
from trackstop.experiments.schemas.errors import BusyError
from trackstop.transfer.room import Room

# This many pieces wait in memory, and the later ones on disk.
PIECES_IN_MEMORY = 4


class _OnDisk(NamedTuple):
    start: int
    length: int


class Download:
    """An iterator of the work's pieces. It must be closed."""

    def __init__(
        self, scheduler: Scheduler, room: Room, work: Callable[[], Iterator[bytes]]
    ) -> None:
        self._held = contextlib.ExitStack()
        self._grow_to = self._held.enter_context(room.for_a_transfer())
        self._pieces: deque[bytes | _OnDisk] = deque()
        self._file: IO[bytes] | None = None
        self._written = 0
        self._arrived, self._taken = asyncio.Event(), asyncio.Event()
        self._task = asyncio.create_task(scheduler.stream(work, self._add))
        self._task.add_done_callback(lambda _: self._arrived.set())

    async def begin(self) -> None:
        """Wait for the first piece, while a failure can still be answered as one."""
        await self._arrived.wait()
        if not self._pieces:
            self._task.result()

    def __aiter__(self) -> "Download":
        return self

    async def __anext__(self) -> bytes:
        # A reader that takes everything at once must not keep the event loop to itself.
        await asyncio.sleep(0)
        while not self._pieces:
            if self._task.done():
                self._task.result()
                raise StopAsyncIteration
            self._arrived.clear()
            await self._arrived.wait()
        piece = self._pieces.popleft()
        self._taken.set()
        if isinstance(piece, bytes):
            return piece
        assert self._file is not None
        self._file.seek(piece.start)
        return self._file.read(piece.length)

    def close(self) -> None:
        """It does not wait, so a cancelled task can call it."""
        if not self._task.cancel() and not self._task.cancelled():
            # A failure that the reader never reached is of no interest.
            self._task.exception()
        self._held.close()

    async def _add(self, piece: bytes) -> None:
        on_disk = None
        if len(self._pieces) >= PIECES_IN_MEMORY:
            with contextlib.suppress(OSError, BusyError):
                on_disk = self._write(piece)
        while on_disk is None and len(self._pieces) >= PIECES_IN_MEMORY:
            self._taken.clear()
            await self._taken.wait()
        self._pieces.append(on_disk or piece)
        self._arrived.set()

    def _write(self, piece: bytes) -> _OnDisk | None:
        self._grow_to(self._written + len(piece))
        if self._file is None:
            self._file = self._held.enter_context(tempfile.TemporaryFile(buffering=0))  # noqa: SIM115
        self._file.seek(start := self._written)
        if self._file.write(piece) < len(piece):
            return None
        self._written += len(piece)
        return _OnDisk(start, len(piece))
