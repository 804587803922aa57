"""Sorts more records than memory should hold, in a temporary SQLite database."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Generic, TypeVar

Record = TypeVar("Record", bound=tuple[Any, ...])

_RECORDS_AT_ONCE = 2000


class Sorter(Generic[Record]):
    """Takes tuples of `width` numbers, bytes or texts. A full temporary folder is an OSError."""

    def __init__(self, width: int) -> None:
        self._columns = ", ".join(f"c{position}" for position in range(width))
        self._insert = f"INSERT INTO records VALUES ({', '.join('?' * width)})"
        self._waiting: list[Record] = []
        # With no file name, SQLite keeps a few megabytes in memory and the rest in a file that it
        # removes. The garbage collector may close an abandoned sorter from another thread.
        self._database = sqlite3.connect("", check_same_thread=False)
        self._database.execute(f"CREATE TABLE records ({self._columns})")

    def add(self, record: Record) -> None:
        self._waiting.append(record)
        if len(self._waiting) == _RECORDS_AT_ONCE:
            self._flush()

    def in_order(self) -> Iterator[Record]:
        self._flush()
        with _as_os_error():
            records = self._database.execute(f"SELECT * FROM records ORDER BY {self._columns}")
            while some := records.fetchmany(_RECORDS_AT_ONCE):
                yield from some

    def repeated(self, most: int) -> list[Record]:
        """Up to this many of the records that were added more than once."""
        self._flush()
        query = f"SELECT * FROM records GROUP BY {self._columns} HAVING count(*) > 1 LIMIT ?"
        with _as_os_error():
            return self._database.execute(query, (most,)).fetchall()

    def close(self) -> None:
        self._database.close()

    def _flush(self) -> None:
        with _as_os_error():
            self._database.executemany(self._insert, self._waiting)
        self._waiting.clear()


@contextmanager
def _as_os_error() -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        raise OSError(str(error)) from error
