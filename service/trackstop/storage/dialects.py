"""What differs between SQLite and PostgreSQL.

The statements of the write path are plain text that takes its rows or keys as one JSON
parameter. Their number then changes neither the statement nor its plan, and meets no limit on
parameters.
"""

import sqlite3
import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cache
from typing import Any, ClassVar, NamedTuple

from pydantic_core import to_json
from sqlalchemy import URL, Connection, Table

from trackstop.storage.rows import Row

LOCK_WAIT_SECONDS = 8
# Serialises migrations, and the creation of experiments, across processes.
ADVISORY_LOCK = 0x747261636B73


class Insert(NamedTuple):
    table: Table
    rows: Sequence[Row]
    replace: bool = False
    """Whether a row takes the place of one with the same key."""


class Dialect(ABC):
    begin_write: ClassVar[str]
    begin_snapshot: ClassVar[str]
    among: ClassVar[str]
    """A test that a text column is in a JSON list."""

    @abstractmethod
    def connect_arguments(self, url: URL) -> dict[str, Any]: ...

    @abstractmethod
    def prepare(self, connection: Any) -> None:
        """Set up a new driver connection."""

    @abstractmethod
    def lock_everything(self, connection: Connection) -> None:
        """Wait for, and hold until the commit, the lock that guards more than one experiment."""

    @abstractmethod
    def with_states(self, *, lock: bool) -> str:
        """A FROM clause for a JSON list of experiments' ids, with their states locked in order."""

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


class Sqlite(Dialect):
    # SQLite ignores FOR UPDATE, so a writer takes the whole database at once.
    begin_write = "BEGIN IMMEDIATE"
    begin_snapshot = "BEGIN"
    among = "IN (SELECT value FROM json_each(?))"

    def connect_arguments(self, url: URL) -> dict[str, Any]:
        return {"timeout": LOCK_WAIT_SECONDS, "check_same_thread": False}

    def prepare(self, connection: Any) -> None:
        deadline = time.monotonic() + LOCK_WAIT_SECONDS
        while True:
            try:
                connection.execute("PRAGMA journal_mode = WAL")
                break
            except sqlite3.OperationalError as error:
                # Changing the journal mode does not wait for another process that is doing so.
                if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY:
                    raise
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.02)
        connection.execute("PRAGMA synchronous = FULL")
        # On macOS, a plain fsync leaves the commit in the drive's cache.
        connection.execute("PRAGMA fullfsync = ON")
        connection.execute("PRAGMA foreign_keys = ON")
        # What is erased or deleted must not linger in the file's free space.
        connection.execute("PRAGMA secure_delete = ON")
        connection.execute("PRAGMA journal_size_limit = 67108864")

    def lock_everything(self, connection: Connection) -> None:
        """BEGIN IMMEDIATE has taken it already."""

    def with_states(self, *, lock: bool) -> str:
        return f"experiments CROSS JOIN states ON experiment = key WHERE id {self.among}"

    def lookup(self, table: Table, column: str) -> str:
        # CROSS JOIN fixes the order of the loops.
        return (
            f"json_each(?) wanted CROSS JOIN {table.name} found"
            " ON found.experiment = json_extract(wanted.value, '$[0]')"
            f" AND found.{column} = json_extract(wanted.value, '$[1]')"
        )

    def spans(self, table: Table, column: str) -> str:
        return (
            f"json_each(?) wanted CROSS JOIN {table.name} found"
            " ON found.experiment = json_extract(wanted.value, '$[0]')"
            f" AND found.{column} >= json_extract(wanted.value, '$[1]')"
            f" AND found.{column} <= json_extract(wanted.value, '$[2]')"
        )

    def with_observation(self) -> str:
        return f"LEFT JOIN observations answer ON {_ANSWERS}"

    def insert(self, connection: Connection, *inserts: Insert) -> None:
        for table, rows, replace in inserts:
            connection.exec_driver_sql(_sqlite_insert(table, replace), list(rows))


class Postgresql(Dialect):
    begin_write = "BEGIN ISOLATION LEVEL READ COMMITTED"
    begin_snapshot = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
    among = "= ANY (ARRAY(SELECT json_array_elements_text(%s::json)))"

    def connect_arguments(self, url: URL) -> dict[str, Any]:
        # A vanished server is noticed in seconds. The URL may override any of these.
        defaults = {
            "connect_timeout": 2,
            "keepalives_idle": 5,
            "keepalives_interval": 2,
            "keepalives_count": 2,
            "tcp_user_timeout": 9000,
            "application_name": "trackstop",
        }
        given = {name: value for name, value in defaults.items() if name not in url.query}
        return {**given, "client_encoding": "utf8", "prepare_threshold": 2}

    def prepare(self, connection: Any) -> None:
        connection.execute(
            f"SET lock_timeout = '{LOCK_WAIT_SECONDS}s'; SET jit = off;"
            # Statements are prepared, and a plan made while a table was tiny is kept after it has
            # grown. Every query here follows a key, so rule out the plans that read whole tables.
            " SET enable_seqscan = off; SET enable_hashjoin = off; SET enable_mergejoin = off;"
            " SET enable_bitmapscan = off; SET plan_cache_mode = force_generic_plan;"
            # By default, a replica whose machine has vanished would keep its locks for two hours.
            " SET tcp_keepalives_idle = 5; SET tcp_keepalives_interval = 2;"
            " SET tcp_keepalives_count = 2; SET tcp_user_timeout = 9000;"
            " SELECT set_config('synchronous_commit', 'on', false)"
            " WHERE current_setting('synchronous_commit') = 'off'"
        )
        connection.commit()

    def lock_everything(self, connection: Connection) -> None:
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({ADVISORY_LOCK})")

    def with_states(self, *, lock: bool) -> str:
        # LATERAL fixes the order of the loops, and so the order of the locks.
        return (
            "(SELECT id, key FROM json_array_elements_text(%s::json) wanted,"
            " LATERAL (SELECT id, key FROM experiments WHERE id = wanted.value LIMIT 1) found"
            " ORDER BY key OFFSET 0) ordered,"
            " LATERAL (SELECT revision, decision FROM states WHERE experiment = ordered.key"
            f" LIMIT 1{' FOR NO KEY UPDATE' if lock else ''}) state"
        )

    def lookup(self, table: Table, column: str) -> str:
        # With equality, statistics that predate an experiment can make the planner scan all of
        # its rows by the primary key. Only the right index gives this order.
        key = "((wanted.value->>0)::bigint, wanted.value->>1)"
        return (
            f"jsonb_array_elements(%s::jsonb) wanted JOIN LATERAL (SELECT * FROM {table.name}"
            f" WHERE {column} IS NOT NULL AND (experiment, {column}) >= {key}"
            f" ORDER BY experiment, {column} LIMIT 1) found"
            f" ON (found.experiment, found.{column}) = {key}"
        )

    def spans(self, table: Table, column: str) -> str:
        return (
            f"jsonb_array_elements(%s::jsonb) wanted CROSS JOIN LATERAL (SELECT * FROM {table.name}"
            f" WHERE experiment = (wanted.value->0)::bigint AND {column}"
            " BETWEEN (wanted.value->1)::bigint AND (wanted.value->2)::bigint OFFSET 0) found"
        )

    def with_observation(self) -> str:
        return (
            f"LEFT JOIN LATERAL (SELECT * FROM observations answer WHERE {_ANSWERS} LIMIT 1)"
            " answer ON true"
        )

    def insert(self, connection: Connection, *inserts: Insert) -> None:
        steps = (
            f"step{number} AS ({_postgresql_insert(table, replace)})"
            for number, (table, _, replace) in enumerate(inserts)
        )
        rows = tuple(to_json(each.rows).decode() for each in inserts)
        connection.exec_driver_sql(f"WITH {', '.join(steps)} SELECT", rows)


_ANSWERS = "answer.experiment = found.experiment AND answer.subject = found.sequence"


@cache
def names(table: Table, prefix: str = "") -> str:
    return ", ".join(f'{prefix}"{column.name}"' for column in table.c)


def _replacing(table: Table) -> str:
    keys = ", ".join(f'"{column.name}"' for column in table.primary_key)
    others = (column.name for column in table.c if not column.primary_key)
    changes = ", ".join(f'"{name}" = excluded."{name}"' for name in others)
    return f" ON CONFLICT ({keys}) DO UPDATE SET {changes}"


@cache
def _sqlite_insert(table: Table, replace: bool) -> str:
    marks, tail = ", ".join("?" * len(table.c)), _replacing(table) if replace else ""
    return f"INSERT INTO {table.name} ({names(table)}) VALUES ({marks}){tail}"


@cache
def _postgresql_insert(table: Table, replace: bool) -> str:
    kinds = (str(column.type).replace("DOUBLE", "float8") for column in table.c)
    values = ", ".join(f"(value->>{position})::{kind}" for position, kind in enumerate(kinds))
    source, tail = "jsonb_array_elements(%s::jsonb)", _replacing(table) if replace else ""
    return f"INSERT INTO {table.name} ({names(table)}) SELECT {values} FROM {source}{tail}"
