"""Keeps a full disk from locking a SQLite database for good.

Even a deletion must first be written to the log, and the log can be emptied only by copying it into
the database's file. So ordinary writes stop a little early, in two ways. The database may not grow
beyond what its file has room for, so the log can always be emptied. And a file beside it holds a
reserve, which is given up for the writes that make room, even if another program has filled the
disk. It stays while the server is down, because opening the database takes room too.
"""

import contextlib
import os
import shutil
import sqlite3
import sys
from pathlib import Path

from sqlalchemy import Connection

from trackstop.storage.dialects import LOCK_WAIT_SECONDS
from trackstop.storage.errors import FullError

RESERVE_BYTES = 8 * 2**20
# More than the log's index and a server's first writes need.
ROOM_TO_OPEN = 256 * 2**10
# The writer waits no longer than this for readers to leave the log.
READER_WAIT_MS = 50
# Emptying the log slows the next commits, so it is not done for less than this.
WORTH_RETURNING = 64 * 2**10


class Disk:
    """Only the thread that writes may use it."""

    def __init__(self, file: str) -> None:
        self._file = Path(file).resolve()
        self._reserve = Path(f"{self._file}-reserve")
        self._size = self._largest_size = self._page_size = 0
        self._reserved: int | None = None

    def keep_reserve(self, connection: Connection) -> None:
        """Before an ordinary write: put the reserve in place if it is not, or refuse the write."""
        if _size_of(self._reserve) == self._reserved:
            return
        total = shutil.disk_usage(self._file.parent).total
        wanted = min(RESERVE_BYTES, total // 8, _largest_file())
        if self._free() < wanted:
            self.empty_log(connection)
        try:
            # A file that could not be finished would take the room that a deletion needs.
            if _size_of(self._reserve) + self._free() < wanted:
                raise FullError("the disk has no room for the database's reserve")
            _allocate(self._reserve, wanted)
        except OSError as error:
            self.give_up_reserve()
            raise FullError(f"the database's reserve cannot be made: {error}") from error
        self._reserved = wanted

    def give_up_reserve(self) -> None:
        self._reserve.unlink(missing_ok=True)

    def leave_reserve(self) -> None:
        """At a shutdown: put back a reserve that a deletion has drawn on, if there is room."""
        if self._reserved and not _size_of(self._reserve):
            with contextlib.suppress(OSError):
                _allocate(self._reserve, min(self._reserved, self._free()))

    def make_room_to_open(self) -> None:
        """Even a reader needs the log's index, which is a file that SQLite makes when it opens."""
        if _size_of(self._reserve) and self._free() < ROOM_TO_OPEN:
            self.give_up_reserve()

    def check_growth(self, connection: Connection, *, from_reserve: bool) -> None:
        """Before a commit: refuse it if the database would no longer fit into its file."""
        self._page_size = self._page_size or _pragma(connection, "page_size")
        size = _pragma(connection, "page_count") * self._page_size
        if size > self._size > 0 and not from_reserve:
            # What is left of the limit lets a deletion split a page.
            room = min(_size_of(self._file) + self._free(), _largest_file() - WORTH_RETURNING)
            if size > room:
                raise FullError("the disk has no room for the database to grow")
        self._size, self._largest_size = size, max(size, self._largest_size)

    @property
    def has_room_to_return(self) -> bool:
        return self._largest_size - self._size >= WORTH_RETURNING

    def empty_log(self, connection: Connection) -> None:
        """Copy the log into the database's file, and cut both to size, unless a reader prevents it.
        Then a later checkpoint does it."""
        _pragma(connection, f"busy_timeout = {READER_WAIT_MS}")
        with contextlib.suppress(sqlite3.OperationalError):
            if not _pragma(connection, "wal_checkpoint(TRUNCATE)"):
                self._largest_size = self._size
        _pragma(connection, f"busy_timeout = {1000 * LOCK_WAIT_SECONDS}")

    def _free(self) -> int:
        """Some file systems report no size at all."""
        usage = shutil.disk_usage(self._file.parent)
        return usage.free if usage.total else sys.maxsize


def shrinks(connection: Connection) -> bool:
    """Whether the file gives back what is deleted. One from before release 2.0 does not."""
    return bool(_pragma(connection, "auto_vacuum"))


def compact(connection: Connection) -> None:
    """Write the file afresh, as one that shrinks. That needs room for two more copies of it."""
    for statement in ("PRAGMA auto_vacuum = FULL", "VACUUM", "PRAGMA wal_checkpoint(TRUNCATE)"):
        connection.exec_driver_sql(statement).close()


def _pragma(connection: Connection, text: str) -> int:
    """Every write asks, so it goes straight to the driver."""
    driver = connection.connection.driver_connection
    assert driver is not None
    return int(sqlite3.Cursor(driver).execute(f"PRAGMA {text}").fetchall()[0][0])


def _size_of(file: Path) -> int:
    """Opening and closing the database's file would release SQLite's locks on it."""
    try:
        return file.stat().st_size
    except FileNotFoundError:
        return 0


def _largest_file() -> int:
    if sys.platform == "win32":
        return sys.maxsize
    import resource

    limit = resource.getrlimit(resource.RLIMIT_FSIZE)[0]
    return sys.maxsize if limit == resource.RLIM_INFINITY else limit


def _allocate(file: Path, size: int) -> None:
    with file.open("wb") as stream:
        try:
            os.posix_fallocate(stream.fileno(), 0, size)
        except (AttributeError, OSError):
            # Not every system has that call. Random bytes take their room even under compression.
            stream.write(os.urandom(size))
