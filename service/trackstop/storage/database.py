"""Connections and transactions."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar

from sqlalchemy import Connection, create_engine, event, exc
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.pool import ConnectionPoolEntry

from trackstop.storage.dialects import Dialect
from trackstop.storage.dialects.postgresql import Postgresql
from trackstop.storage.dialects.sqlite import Sqlite
from trackstop.storage.disk import Disk
from trackstop.storage.errors import (
    DisconnectedError,
    FullError,
    LockedError,
    SchemaChangedError,
    UncertainError,
)
from trackstop.storage.errors import StorageError as StorageError
from trackstop.storage.errors import UnavailableError as UnavailableError
from trackstop.storage.queries import Queries
from trackstop.storage.transaction import Transaction
from trackstop.storage.urls import opened_read_only, parse_url
from trackstop.storage.version_table import VERSION_TABLE

Result = TypeVar("Result")
# PostgreSQL's error codes. Work is at fault if it exceeds a limit (class 54), or holds a value too
# large to allocate (XX000).
_LOCKED, _READ_ONLY, _AT_FAULT = ("55P03", "40P01"), "25006", ("54", "XX000")
_NO_ROOM = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE, sqlite3.SQLITE_IOERR_SHMSIZE)


def reconnecting(work: Callable[[], Result]) -> Result:
    """Do the work, once more if its connection turns out to have died since it was last used."""
    try:
        return work()
    except DisconnectedError:
        return work()


class Database:
    def __init__(
        self,
        location: str,
        *,
        read_only: bool = False,
        version: str | None = None,
        keeps_reserve: bool = False,
    ) -> None:
        """With `read_only`, a SQLite file is neither created nor changed, even in its header.

        With `version`, every read and write first checks that the schema still has that version.
        With `keeps_reserve`, SQLite's ordinary writes leave room on the disk for a deletion.
        """
        self.location, self.version = location, version
        self.url = parse_url(location)
        self.dialect: Dialect = Sqlite() if self.url.drivername == "sqlite" else Postgresql()
        untouched = read_only and isinstance(self.dialect, Sqlite)
        disk = Disk(self.url.database or "") if isinstance(self.dialect, Sqlite) else None
        if disk and not read_only:
            disk.make_room_to_open()
        self._disk = disk if keeps_reserve else None
        # The drivers begin nothing by themselves: each dialect has its own BEGIN.
        self.engine = create_engine(
            opened_read_only(self.url) if untouched else self.url,
            connect_args=self.dialect.connect_arguments(self.url),
            isolation_level="AUTOCOMMIT",
            pool_size=8,
            max_overflow=8,
            pool_timeout=5,
            pool_use_lifo=True,
            hide_parameters=True,
        )
        if not untouched:
            event.listen(self.engine, "connect", self._prepare)
        event.listen(self.engine, "handle_error", _drop_read_only)

    def _prepare(self, driver: object, entry: ConnectionPoolEntry) -> None:
        entry.info["settings"] = self.dialect.prepare(driver)

    def close(self) -> None:
        self.engine.dispose()
        if self._disk:
            self._disk.leave_reserve()

    @contextmanager
    def connect(self, begin: str | None = None) -> Iterator[Connection]:
        """A connection whose open transaction, if any, is rolled back on the way out."""
        try:
            with self.engine.connect() as connection:
                if begin:
                    _begin(connection, begin)
                yield connection
        except exc.DBAPIError as error:
            if error.connection_invalidated:
                raise DisconnectedError(_cause(error)) from error
            if (code := _code(error.orig)) in _LOCKED:
                raise LockedError(_cause(error)) from error
            if _is_full(error):
                raise FullError(_cause(error)) from error
            refused = isinstance(error, exc.IntegrityError | exc.DataError | exc.ProgrammingError)
            if refused or code.startswith(_AT_FAULT):
                # A retry would be refused again, and other work would not.
                raise StorageError(_cause(error)) from error
            raise UnavailableError(_cause(error)) from error
        except exc.TimeoutError as error:
            raise UnavailableError("every database connection is in use") from error

    def _check_version(self, connection: Connection) -> None:
        """Inside a transaction, this read also keeps any migration waiting until the end."""
        if self.version is None:
            return
        found = connection.exec_driver_sql(f"SELECT version_num FROM {VERSION_TABLE}").scalar()
        if found != self.version:
            raise SchemaChangedError(
                f"the database has schema version {found}, and this server needs {self.version}"
            )

    def check_writable(self) -> None:
        with self.connect() as connection:
            self._check_version(connection)
            if self.dialect.is_read_only(connection):
                connection.invalidate()
                raise DisconnectedError("the database is read-only")

    @contextmanager
    def read(self) -> Iterator[Queries]:
        """For a read of one statement."""
        with self.connect() as connection:
            self._check_version(connection)
            yield Queries(connection, self.dialect)

    @contextmanager
    def snapshot(self) -> Iterator[Queries]:
        """For reads that must agree with each other. It never blocks a writer."""
        with self.connect(self.dialect.begin_snapshot) as connection:
            self._check_version(connection)
            yield Queries(connection, self.dialect)
            # After a rollback, psycopg would drop the connection's prepared statements.
            connection.commit()

    @contextmanager
    def write(self, *, from_reserve: bool = False) -> Iterator[Transaction]:
        """A transaction that is durable once the block has been left without an error.

        A write that makes room, and has met a full disk, may be made again `from_reserve`.
        """
        disk = self._disk
        try:
            with self.connect() as connection:
                if disk and from_reserve:
                    disk.give_up_reserve()
                    disk.empty_log(connection)
                elif disk:
                    disk.keep_reserve(connection)
                _begin(connection, self.dialect.begin_write)
                self._check_version(connection)
                transaction = Transaction(connection, self.dialect, is_cramped=from_reserve)
                yield transaction
                if disk:
                    transaction.flush()
                    disk.check_growth(connection, from_reserve=from_reserve)
                _commit(transaction)
        except FullError:
            # The log may be all that is in the way of the next write.
            self._empty_log()
            raise

    def return_room(self) -> None:
        """After a deletion, let SQLite's files shrink now, and not at some later checkpoint."""
        if self._disk and self._disk.has_room_to_return:
            self._empty_log()

    def _empty_log(self) -> None:
        if self._disk:
            with suppress(UnavailableError), self.connect() as connection:
                self._disk.empty_log(connection)

    @contextmanager
    def migration(self) -> Iterator[Transaction]:
        """A write that may change the schema, and that no other write runs beside."""
        with self.connect() as connection:
            # Its settings must not serve another write, so it never returns to the pool.
            connection.detach()
            if isinstance(self.dialect, Sqlite):
                # SQLite alters a table by copying and dropping it, and the drop would cascade.
                connection.exec_driver_sql("PRAGMA foreign_keys = OFF")
            _begin(connection, self.dialect.begin_migration)
            transaction = Transaction(connection, self.dialect)
            self.dialect.lock_schema(connection)
            yield transaction
            _commit(transaction)


def _drop_read_only(context: ExceptionContext) -> None:
    """After a failover the connections lead to a standby, or have kept a read-only setting."""
    if _code(context.original_exception) == _READ_ONLY:
        context.is_disconnect = True


def _code(error: BaseException | None) -> str:
    return getattr(error, "sqlstate", None) or ""


def _is_full(error: exc.DBAPIError) -> bool:
    return getattr(error.orig, "sqlite_errorcode", None) in _NO_ROOM


def _begin(connection: Connection, statement: str) -> None:
    connection.exec_driver_sql(statement + connection.info.get("settings", ""))


def _commit(transaction: Transaction) -> None:
    transaction.flush()
    try:
        transaction.connection.commit()
    except exc.DBAPIError as error:
        transaction.connection.invalidate()
        raise (FullError if _is_full(error) else UncertainError)(_cause(error)) from error


def _cause(error: exc.DBAPIError) -> str:
    return str(error.orig).strip().partition("\n")[0]
