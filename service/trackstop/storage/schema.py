"""Brings a database to this version's schema."""

import logging
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from alembic import command
from alembic.config import Config
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, event

from trackstop.storage import disk
from trackstop.storage.database import Database, StorageError, UnavailableError
from trackstop.storage.dialects.sqlite import Sqlite
from trackstop.storage.transaction import Transaction
from trackstop.storage.version_table import move_to_own_table, stored_version

log = logging.getLogger(__name__)

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries the migrations inside the package; a checkout has them at its root.
MIGRATIONS = _PACKAGE / "migrations"
if not MIGRATIONS.is_dir():
    MIGRATIONS = _PACKAGE.parents[1] / "migrations"


def migrate(database: Database) -> tuple[str | None, str]:
    """Upgrade in one transaction, and return the versions before and after.

    Processes that start together wait for one lock, so only the first finds work to do.
    """
    latest = latest_version()
    with database.connect() as connection:
        before = version_of(connection)
    if before != latest:
        with database.migration() as transaction:
            before = version_of(transaction.connection)
            bring_up_to_date(transaction)
        if before != latest and isinstance(database.dialect, Sqlite):
            _let_it_shrink(database)
    return before, latest


def _let_it_shrink(database: Database) -> None:
    """An older file is written afresh once. It is whole either way, so a failure stops nothing."""
    try:
        with database.connect() as connection:
            if not disk.shrinks(connection):
                disk.compact(connection)
    except UnavailableError as error:
        log.warning("deleting will not shrink the file until trackstop compact is run: %s", error)


def bring_up_to_date(transaction: Transaction) -> None:
    """Run the remaining migrations, and rebuild whatever totals they have left unbuilt."""
    upgrade(transaction.connection, latest_version())
    if transaction.unbuilt():
        # It is named and not imported, because storage lies below the code that counts.
        resolve_name("trackstop.verify.rebuild:rebuild")(transaction)


def upgrade(connection: Connection, version: str) -> None:
    """Run the migrations up to this one, in the caller's transaction."""
    config = alembic_config()
    config.attributes["connection"] = connection
    move_to_own_table(connection)
    event.listen(connection, "before_cursor_execute", _without_temporary_table, retval=True)
    try:
        command.upgrade(config, version)
    finally:
        event.remove(connection, "before_cursor_execute", _without_temporary_table)


def _without_temporary_table(
    connection: Connection, cursor: Any, statement: str, parameters: Any, context: Any, many: bool
) -> tuple[str, Any]:
    """Migration 0002 makes a temporary table, for which a PostgreSQL role may have no right.

    A released migration is never edited, so its statement is changed on the way. An ordinary table
    serves as well, because the migration drops it in the same transaction.
    """
    temporary, ordinary = "CREATE TEMPORARY TABLE old_round_totals", "CREATE TABLE old_round_totals"
    return statement.replace(temporary, ordinary), parameters


def version_of(connection: Connection) -> str | None:
    """None for a database that has never been migrated. A newer schema is refused."""
    version = stored_version(connection)
    known = {script.revision for script in _scripts().walk_revisions()}
    if version is not None and version not in known:
        raise StorageError(
            f"the database has schema version {version}, which is newer than this trackstop "
            f"knows ({latest_version()}): upgrade trackstop, or restore a backup"
        )
    return version


def required_version(connection: Connection) -> str:
    version = version_of(connection)
    if version is None:
        raise StorageError("this is not a trackstop database")
    return version


def is_current(database: Database) -> bool:
    with database.connect() as connection:
        return version_of(connection) == latest_version()


def require_current(database: Database) -> None:
    with database.connect() as connection:
        version = required_version(connection)
    if version != latest_version():
        raise StorageError(f"the schema is at version {version}: run trackstop migrate first")


def latest_version() -> str:
    head = _scripts().get_current_head()
    if head is None:
        raise StorageError("this installation of trackstop has no migrations")
    return head


def alembic_config() -> Config:
    config = Config()
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    return config


def _scripts() -> ScriptDirectory:
    if not MIGRATIONS.is_dir():
        raise StorageError("this installation of trackstop has no migrations")
    return ScriptDirectory.from_config(alembic_config())
