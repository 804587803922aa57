"""Copies between databases. A backup is a SQLite file, whichever kind it was made from.

The tables are read off the SQLite side of each copy, so a copy works at any schema version that
the migrations know, and a backup can be taken before an upgrade.
"""

import os
import tempfile
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from sqlalchemy import Connection, MetaData, Table, text

from trackstop.storage.database import Database, StorageError
from trackstop.storage.dialects import Insert
from trackstop.storage.rows import SHARED
from trackstop.storage.scan import pages
from trackstop.storage.schema import (
    bring_up_to_date,
    required_version,
    upgrade,
    version_of,
)
from trackstop.storage.transaction import Transaction
from trackstop.storage.version_table import keep_readable_by_its_release

# The tables whose keys the database gives out.
_NUMBERED = {"experiments": "key", "messages": "number"}


def backup(source: str, destination: str | Path) -> int:
    """Copy one snapshot of a live database to a new file, and say how many experiments it holds."""
    destination = Path(destination)
    # SQLite would apply a log that was left behind by another database of the same name.
    for suffix in ("", "-wal", "-journal"):
        if os.path.lexists(taken := f"{destination}{suffix}"):
            raise FileExistsError(f"{taken} exists, and a backup overwrites nothing")
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=destination.parent) as folder:
        partial = Path(folder) / "backup.db"
        partial.touch(0o600)
        with (
            closing(Database(source, read_only=True)) as live,
            closing(Database(str(partial))) as copy,
            live.snapshot() as snapshot,
        ):
            with copy.connect() as connection:
                # One file, which is written once and can be read from a read-only disk.
                connection.exec_driver_sql("PRAGMA journal_mode = DELETE")
            with copy.write() as transaction:
                version = required_version(snapshot.connection)
                upgrade(transaction.connection, version)
                count = _copy(snapshot.connection, transaction, _tables(transaction.connection))
                keep_readable_by_its_release(transaction.connection, version)
        _publish(partial, destination)
    return count


def restore(
    source: str | Path, target: str, finish: Callable[[Transaction], None] | None = None
) -> int:
    """Load a backup into an empty database, migrate it, and say how many experiments it holds.

    It is all or nothing, and the file is only read. `target` is a URL or a SQLite path.
    `finish` runs last, in the same transaction.
    """
    with (
        closing(Database(str(Path(source)), read_only=True)) as saved,
        closing(Database(target)) as empty,
        saved.snapshot() as snapshot,
    ):
        version = required_version(snapshot.connection)
        with empty.migration() as transaction:
            _require_empty(transaction.connection, version)
            upgrade(transaction.connection, version)
            count = _copy(snapshot.connection, transaction, _tables(snapshot.connection))
            bring_up_to_date(transaction)
            if finish:
                finish(transaction)
    return count


def _require_empty(connection: Connection, wanted: str) -> None:
    version = version_of(connection)
    if version is None:
        return
    if _count_experiments(connection):
        raise StorageError("it holds experiments, and a restore needs an empty one")
    if any(connection.execute(table.select().limit(1)).first() for table in _tables(connection)):
        raise StorageError("it holds keys, webhooks or events, and a restore needs an empty one")
    if version != wanted:
        raise StorageError(
            f"it has schema version {version} and the backup has {wanted}: restore into a "
            "database that has no tables"
        )


def _tables(connection: Connection) -> list[Table]:
    """Each table after those that it refers to."""
    metadata = MetaData()
    metadata.reflect(connection)
    # An operator's own tables, and Alembic's, have no experiment.
    tables = metadata.sorted_tables
    ownerless = {"experiments", *(table.name for table in SHARED.values())}
    return [table for table in tables if table.name in ownerless or "experiment" in table.c]


def _copy(source: Connection, target: Transaction, tables: list[Table]) -> int:
    for table in tables:
        for page in pages(source, table):
            target.dialect.insert(target.connection, Insert(table, [tuple(row) for row in page]))
    for name, column in _NUMBERED.items():
        if any(table.name == name for table in tables):
            last = max(_last_key(each, name, column) for each in (source, target.connection))
            _set_last_key(target.connection, name, column, last)
    return _count_experiments(target.connection)


def _count_experiments(connection: Connection) -> int:
    return int(connection.execute(text("SELECT count(*) FROM states")).scalar_one())


def _last_key(connection: Connection, table: str, column: str) -> int:
    """The last key that was given out. It may be a deleted row's, and is never reused."""
    query = f"SELECT seq FROM sqlite_sequence WHERE name = '{table}'"
    if connection.dialect.name == "postgresql":
        sequence = connection.scalar(text(f"SELECT {_sequence(table, column)}"))
        query = f"SELECT last_value FROM {sequence} WHERE is_called"
    return int(connection.scalar(text(query)) or 0)


def _set_last_key(connection: Connection, table: str, column: str, key: int) -> None:
    if connection.dialect.name == "sqlite":
        connection.execute(text(f"DELETE FROM sqlite_sequence WHERE name = '{table}'"))
        connection.execute(
            text(f"INSERT INTO sqlite_sequence VALUES ('{table}', :key)"), {"key": key}
        )
    elif key:
        connection.execute(text(f"SELECT setval({_sequence(table, column)}, :key)"), {"key": key})


def _sequence(table: str, column: str) -> str:
    return f"pg_get_serial_sequence('{table}', '{column}')"


def _publish(partial: Path, destination: Path) -> None:
    """Give the finished file its name. Unlike a rename, a link never replaces anything."""
    try:
        destination.hardlink_to(partial)
    except FileExistsError:
        raise
    except OSError:
        # Some file systems have no links. There the name is claimed first.
        destination.touch(exist_ok=False)
        partial.replace(destination)
    if os.name == "posix":
        folder = os.open(destination.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
