"""SQLite's settings, locks and statements."""

import sqlite3
import time
from functools import cache
from typing import Any

from sqlalchemy import URL, Connection, Table

from trackstop.storage.dialects import ANSWERS, LOCK_WAIT_SECONDS, Dialect, Insert, names, replacing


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
        return f"LEFT JOIN observations answer ON {ANSWERS}"

    def insert(self, connection: Connection, *inserts: Insert) -> None:
        for table, rows, replace, conflict in inserts:
            connection.exec_driver_sql(f"{_insert(table, replace)} {conflict}", list(rows))


@cache
def _insert(table: Table, replace: bool) -> str:
    marks, tail = ", ".join("?" * len(table.c)), replacing(table) if replace else ""
    return f"INSERT INTO {table.name} ({names(table)}) VALUES ({marks}){tail}"
