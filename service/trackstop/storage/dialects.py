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
from trackstop.storage.version_table import VERSION_TABLE

LOCK_WAIT_SECONDS = 8
# A write skips the locks that it expects. For any other it waits this long, and steps aside.
WRITE_LOCK_WAIT_MS = 250
# A process that freezes in the middle of a write loses its locks after this long.
IDLE_WRITE_SECONDS = 10
# Serialises migrations across processes.
ADVISORY_LOCK = 0x747261636B73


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


class Sqlite(Dialect):
    # SQLite ignores FOR UPDATE, so a writer takes the whole database at once.
    begin_write = begin_migration = "BEGIN IMMEDIATE"
    begin_snapshot = "BEGIN"
    among = "IN (SELECT value FROM json_each(?))"
    each, mark = "json_each(?)", "?"

    def within(self, query: str) -> str:
        return f"IN ({query})"

    def connect_arguments(self, url: URL) -> dict[str, Any]:
        return {"timeout": LOCK_WAIT_SECONDS, "check_same_thread": False}

    def prepare(self, connection: Any) -> str:
        deadline = time.monotonic() + LOCK_WAIT_SECONDS
        while True:
            try:
                # A new file gives back the pages that are deleted. That cannot be set later.
                if not connection.execute("PRAGMA page_count").fetchone()[0]:
                    connection.execute("PRAGMA auto_vacuum = FULL")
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
        return ""

    def is_read_only(self, connection: Connection) -> bool:
        connection.exec_driver_sql("SELECT 1 FROM states LIMIT 1").all()
        return False

    def lock_schema(self, connection: Connection) -> None:
        """BEGIN IMMEDIATE has taken every lock already."""

    def try_lock(self, connection: Connection, name: str) -> bool:
        return True

    def delete_some(self, connection: Connection, table: Table, experiment: int, most: int) -> int:
        some = f"SELECT rowid FROM {table.name} WHERE experiment = ? LIMIT ?"
        sql = f"DELETE FROM {table.name} WHERE rowid IN ({some})"
        return connection.exec_driver_sql(sql, (experiment, most)).rowcount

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
        for table, rows, replace, conflict in inserts:
            connection.exec_driver_sql(f"{_sqlite_insert(table, replace)} {conflict}", list(rows))


class Postgresql(Dialect):
    begin_migration = "BEGIN ISOLATION LEVEL READ COMMITTED"
    begin_write = (
        f"{begin_migration}; SET LOCAL lock_timeout = {WRITE_LOCK_WAIT_MS};"
        f" SET LOCAL idle_in_transaction_session_timeout = '{IDLE_WRITE_SECONDS}s'"
    )
    begin_snapshot = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
    among = "= ANY (ARRAY(SELECT json_array_elements_text(%s::json)))"
    each, mark = "json_array_elements_text(%s::json)", "%s"

    def within(self, query: str) -> str:
        return f"= ANY (ARRAY({query}))"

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
        hosts = url.query.get("host", "")
        if "," in hosts or not isinstance(hosts, str):
            defaults["target_session_attrs"] = "read-write"
        given = {name: value for name, value in defaults.items() if name not in url.query}
        return {**given, "client_encoding": "utf8", "prepare_threshold": None}

    def prepare(self, connection: Any) -> str:
        # A pooler makes up the process id that it announces. Behind one, the session belongs to
        # others between transactions, so nothing is set or prepared in it.
        [process] = connection.execute("SELECT pg_backend_pid()").fetchone()
        if process != connection.info.backend_pid:
            return f"; {_settings(_PLANNING, local=True)}"
        connection.execute(_settings(_PLANNING | _SESSION, local=False))
        connection.commit()
        connection.prepare_threshold = 2
        return ""

    def is_read_only(self, connection: Connection) -> bool:
        return bool(connection.exec_driver_sql("SHOW transaction_read_only").scalar() == "on")

    def lock_schema(self, connection: Connection) -> None:
        wait = f"SET LOCAL lock_timeout = '{LOCK_WAIT_SECONDS}s'"
        connection.exec_driver_sql(f"{wait}; SELECT pg_advisory_xact_lock({ADVISORY_LOCK})")
        # A server's transaction starts by reading this table. So one that is under way ends before
        # the migration begins, and any later one sees the new version.
        if connection.exec_driver_sql(f"SELECT to_regclass('{VERSION_TABLE}')").scalar():
            connection.exec_driver_sql(f"LOCK TABLE {VERSION_TABLE} IN ACCESS EXCLUSIVE MODE")

    def try_lock(self, connection: Connection, name: str) -> bool:
        sql = f"SELECT pg_try_advisory_xact_lock(hashtextextended(%s, {ADVISORY_LOCK}))"
        return bool(connection.exec_driver_sql(sql, (name,)).scalar())

    def delete_some(self, connection: Connection, table: Table, experiment: int, most: int) -> int:
        some = f"SELECT ctid FROM {table.name} WHERE experiment = %s LIMIT %s"
        sql = f"DELETE FROM {table.name} WHERE ctid = ANY (ARRAY({some}))"
        return connection.exec_driver_sql(sql, (experiment, most)).rowcount

    def with_states(self, *, lock: bool) -> str:
        # LATERAL fixes the order of the loops.
        return (
            "json_array_elements_text(%s::json) wanted CROSS JOIN"
            " LATERAL (SELECT id, key FROM experiments WHERE id = wanted.value LIMIT 1) found"
            f" {'LEFT ' * lock}JOIN LATERAL (SELECT revision, decision, stale FROM states"
            f" WHERE experiment = found.key LIMIT 1{' FOR NO KEY UPDATE SKIP LOCKED' * lock}) state"
            " ON true"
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
            f"step{number} AS ({_postgresql_insert(table, replace)} {conflict})"
            for number, (table, _, replace, conflict) in enumerate(inserts)
        )
        rows = tuple(to_json(each.rows).decode() for each in inserts)
        connection.exec_driver_sql(f"WITH {', '.join(steps)} SELECT", rows)


# A plan that was prepared while a table was tiny is kept after it has grown. Every query here
# follows a key, so rule out the plans that read whole tables.
_PLANNING = dict.fromkeys(
    ("jit", "enable_seqscan", "enable_hashjoin", "enable_mergejoin", "enable_bitmapscan"), "off"
)
_SESSION = {
    "plan_cache_mode": "force_generic_plan",
    "lock_timeout": f"{LOCK_WAIT_SECONDS}s",
    # By default, a replica whose machine has vanished would keep its connections for two hours.
    "tcp_keepalives_idle": "5",
    "tcp_keepalives_interval": "2",
    "tcp_keepalives_count": "2",
    "tcp_user_timeout": "9000",
}


def _settings(values: dict[str, str], *, local: bool) -> str:
    """It also makes commits durable, and never less so than they were."""
    return "".join(f"SET {'LOCAL ' * local}{name} = '{values[name]}'; " for name in values) + (
        f"SELECT set_config('synchronous_commit', 'on', {local})"
        " WHERE current_setting('synchronous_commit') = 'off'"
    )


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
