"""Keeps a SQLite file to one writing process, where SQLite itself is not safe with more.

SQLite's "WAL-reset bug" (https://sqlite.org/wal.html#walresetbug) can corrupt a database when two
connections write or checkpoint at the same instant. One server writes from one thread, and its
checkpoints run inside its commits, so it cannot meet the bug. Two processes can.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from trackstop.storage.errors import StorageError
from trackstop.storage.urls import parse_url

FIXED_FROM = (3, 51, 3)
# The older series that were given the fix, each with its first patch release that has it.
BACKPORTS = {(3, 44): 6, (3, 50): 7}
# Long enough for one of two processes that start together to win.
WAIT_SECONDS = 1.0


def has_wal_reset_bug(version: tuple[int, int, int]) -> bool:
    first_fixed = BACKPORTS.get(version[:2])
    return version < FIXED_FROM and (first_fixed is None or version[2] < first_fixed)


@contextmanager
def sole_writer(location: str, processes: int = 1, *, waived: bool = False) -> Iterator[None]:
    """Refuse to be one of several writing processes, if that could corrupt this database."""
    url = parse_url(location)
    if waived or url.drivername != "sqlite" or not has_wal_reset_bug(sqlite3.sqlite_version_info):
        yield
        return
    if processes > 1:
        raise _unsafe(f"{processes} workers would write to it")
    path = f"{Path(url.database or '').resolve()}-lock"
    with ExitStack() as stack:
        # An open transaction on an empty database is a lock that works on every system, and that
        # ends with its process.
        try:
            lock = stack.enter_context(closing(sqlite3.connect(path, timeout=WAIT_SECONDS)))
            lock.execute("PRAGMA journal_mode = OFF")
            lock.execute("BEGIN EXCLUSIVE")
        except sqlite3.Error as error:
            if error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY:
                raise _unsafe("another trackstop process is writing to it") from None
            raise StorageError(f"{error}: {path}") from None
        yield


def _unsafe(cause: str) -> StorageError:
    return StorageError(
        f"{cause}, and SQLite {sqlite3.sqlite_version} can corrupt a file that several processes "
        "write to. Run one process, or use PostgreSQL or SQLite 3.51.3 or later. If your build "
        "has the fix for the WAL-reset bug, set TRACKSTOP_ACCEPT_SQLITE_RISK=true"
    )
