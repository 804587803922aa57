import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlalchemy import inspect

from tests.support.records import execute
from trackstop.cli import main
from trackstop.storage import schema, tables
from trackstop.storage.database import Database, StorageError
from trackstop.storage.rows import TABLES, ExperimentRow
from trackstop.storage.schema import latest_version, migrate
from trackstop.storage.version_table import VERSION_TABLE


def test_each_table_has_a_row_type_with_its_columns_in_order():
    kinds = TABLES | {ExperimentRow: tables.experiments}
    assert {table.name: list(kind._fields) for kind, table in kinds.items()} == {
        name: table.c.keys() for name, table in tables.metadata.tables.items()
    }


def test_the_migrations_build_the_tables_that_the_code_describes(database):
    with closing(Database(database)) as migrated:
        migrate(migrated)
        with migrated.connect() as connection:
            context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
            assert compare_metadata(context, tables.metadata) == []
            # Alembic does not compare primary keys.
            for name, table in tables.metadata.tables.items():
                key = inspect(connection).get_pk_constraint(name)["constrained_columns"]
                assert key == table.primary_key.columns.keys()


def test_simultaneous_first_migrations_run_once(database):
    together = threading.Barrier(6)

    def start(_):
        with closing(Database(database)) as own:
            together.wait(60)
            return migrate(own)[0]

    with ThreadPoolExecutor(6) as pool:
        found = list(pool.map(start, range(6)))
    assert (found.count(None), found.count(latest_version())) == (1, 5)


def test_a_failed_migration_leaves_no_table_behind(database, monkeypatch):
    upgrade = schema.upgrade

    def fail_at_the_end(connection, version):
        upgrade(connection, version)
        connection.exec_driver_sql("SELECT nothing_by_this_name FROM experiments")

    monkeypatch.setattr(schema, "upgrade", fail_at_the_end)
    with closing(Database(database)) as fresh:
        with pytest.raises(StorageError, match="nothing_by_this_name"):
            migrate(fresh)
        with fresh.connect() as connection:
            assert inspect(connection).get_table_names() == []


def test_the_command_says_what_it_did_and_reads_the_variable(database, capsys, monkeypatch):
    monkeypatch.setenv("TRACKSTOP_DATABASE", database)
    assert [main(["migrate"]), main(["migrate"])] == [0, 0]
    assert capsys.readouterr().out.splitlines() == [
        f"Created the schema at version {latest_version()}.",
        f"The schema is at version {latest_version()} already.",
    ]


@pytest.mark.parametrize("command", [["migrate"], ["verify"], ["backup", "copy.db"]], ids=str)
def test_a_newer_schema_is_refused(database, command, capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    main(["migrate", "--database", database])
    execute(database, "UPDATE trackstop_version SET version_num = '9999'")
    assert main([*command, "--database", database]) == 1
    assert "version 9999, which is newer" in capsys.readouterr().err
