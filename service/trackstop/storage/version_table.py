"""Where a database records the version of its schema.

It has a table of its own, so that another application can use Alembic in the same schema. Releases
1.0.0 and 1.1.0 used Alembic's default table, and their databases and backups still do.
"""

from sqlalchemy import Connection, inspect, text

VERSION_TABLE = "trackstop_version"
DEFAULT_TABLE = "alembic_version"
# The last schema of a release that reads the default table.
LAST_IN_DEFAULT_TABLE = "0005"
# Left in the default table by an upgrade. The old releases do not know this version, so they say
# that the database is newer than they are.
MOVED = f"after-{LAST_IN_DEFAULT_TABLE}"
# Every schema of the old releases has these. Without them, the default table is someone else's.
_OLD_TABLES = ("experiments", "states", "round_totals")


def stored_version(connection: Connection) -> str | None:
    """None for a database that trackstop has never migrated."""
    # Our own table is looked for last, because another process may be making it just now.
    old = _version_of_old_release(connection)
    return _read(connection, VERSION_TABLE) or old


def move_to_own_table(connection: Connection) -> None:
    """Take over the version that an old release has recorded, if any. Call it in a migration."""
    if (version := _version_of_old_release(connection)) is None:
        return
    connection.exec_driver_sql(
        f"CREATE TABLE {VERSION_TABLE} (version_num VARCHAR(32) NOT NULL PRIMARY KEY)"
    )
    values = {"version": version, "moved": MOVED}
    connection.execute(text(f"INSERT INTO {VERSION_TABLE} VALUES (:version)"), values)
    connection.execute(
        text(f"UPDATE {DEFAULT_TABLE} SET version_num = :moved WHERE version_num = :version"),
        values,
    )


def keep_readable_by_its_release(backup: Connection, version: str) -> None:
    """A backup that is taken before an upgrade is the way back, so the old release must open it."""
    if version <= LAST_IN_DEFAULT_TABLE:
        backup.exec_driver_sql(f"ALTER TABLE {VERSION_TABLE} RENAME TO {DEFAULT_TABLE}")


def _version_of_old_release(connection: Connection) -> str | None:
    has_table = inspect(connection).has_table
    if all(map(has_table, _OLD_TABLES)) and not has_table(VERSION_TABLE):
        return _read(connection, DEFAULT_TABLE)
    return None


def _read(connection: Connection, table: str) -> str | None:
    if not inspect(connection).has_table(table):
        return None
    version: str | None = connection.scalar(text(f"SELECT version_num FROM {table}"))
    return version
