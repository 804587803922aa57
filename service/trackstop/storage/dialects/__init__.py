"""What SQLite and PostgreSQL must each supply, and the SQL that they share.

The statements of the write path are plain text that takes its rows or keys as one JSON
parameter. The number of rows then changes neither the statement nor its plan, and meets no limit on
parameters.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cache
from typing import Any, ClassVar, NamedTuple

from sqlalchemy import URL, Connection, Table

from trackstop.storage.rows import Row

LOCK_WAIT_SECONDS = 8
# Joins the observation `answer` to the assignment `found`.
ANSWERS = "answer.experiment = found.experiment AND answer.subject = found.sequence"


class Insert(NamedTuple):
    table: Table
    rows: Sequence[Row]
    replace: bool = False
    """Whether a row takes the place of one with the same key."""
    conflict: str = ""
    """Otherwise, an ON CONFLICT clause."""


class Dialect(ABC):
    begin_write: ClassVar[str]
    begin_migration: ClassVar[str]
    begin_snapshot: ClassVar[str]
    among: ClassVar[str]
    """A test that a text column is in a JSON list."""
    each: ClassVar[str]
    """A table of the texts in a JSON list, with the column `value`."""
    mark: ClassVar[str]
    """What stands for a parameter."""

    @abstractmethod
    def within(self, query: str) -> str:
        """A test that an indexed column has one of a query's values."""

    @abstractmethod
    def connect_arguments(self, url: URL) -> dict[str, Any]: ...

    @abstractmethod
    def prepare(self, connection: Any) -> str:
        """Set up a new driver connection, and give what must follow each BEGIN on it."""

    @abstractmethod
    def is_read_only(self, connection: Connection) -> bool: ...

    @abstractmethod
    def lock_schema(self, connection: Connection) -> None:
        """Wait for migrations and for servers' transactions, and keep both out until the commit."""

    @abstractmethod
    def try_lock(self, connection: Connection, name: str) -> bool:
        """Hold a name until the commit, unless another transaction has it."""

    @abstractmethod
    def delete_some(self, connection: Connection, table: Table, experiment: int, most: int) -> int:
        """Delete some of an experiment's rows, and say how many."""

    @abstractmethod
    def with_states(self, *, lock: bool) -> str:
        """A FROM clause for a JSON list of experiments' ids, with their states.

        A state that is to be locked, and that another transaction has locked, is all nulls.
        """

    @abstractmethod
    def lookup(self, table: Table, column: str) -> str:
        """A FROM clause for the rows `found` of a JSON list of [experiment, text] pairs."""

    @abstractmethod
    def spans(self, table: Table, column: str) -> str:
        """A FROM clause for the rows `found` in a JSON list of [experiment, first, last] spans."""

    @abstractmethod
    def with_observation(self) -> str:
        """A left join of the observation `answer` to each assignment `found`."""

    @abstractmethod
    def insert(self, connection: Connection, *inserts: Insert) -> None:
        """Fill several tables in one round trip."""


@cache
def names(table: Table, prefix: str = "") -> str:
    """A table's columns, quoted and in order."""
    return ", ".join(f'{prefix}"{column.name}"' for column in table.c)


def replacing(table: Table) -> str:
    """The clause by which an inserted row takes the place of one with the same key."""
    keys = ", ".join(f'"{column.name}"' for column in table.primary_key)
    others = (column.name for column in table.c if not column.primary_key)
    changes = ", ".join(f'"{name}" = excluded."{name}"' for name in others)
    return f" ON CONFLICT ({keys}) DO UPDATE SET {changes}"
