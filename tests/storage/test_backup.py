import shutil
import stat
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.records import assert_verified, contents, execute
from tests.support.servers import Handle, Threaded, ok
from trackstop.cli import main
from trackstop.storage import backup as copying
from trackstop.storage import schema
from trackstop.storage.backup import backup, restore
from trackstop.storage.database import Database, StorageError

NEXT_MIGRATION = """
import sqlalchemy as sa
from alembic import op

revision, down_revision = "next", "{latest}"

def upgrade():
    # Most changes to a SQLite table copy it and drop the original.
    recreate = "always" if op.get_bind().dialect.name == "sqlite" else "never"
    with op.batch_alter_table("experiments", recreate=recreate) as table:
        table.add_column(sa.Column("shouted", sa.Text))
    op.execute("UPDATE experiments SET shouted = upper(id)")
"""


@pytest.fixture
def upgraded(saved, tmp_path, monkeypatch):
    """An installation with one more migration than `saved` has had."""
    folder = shutil.copytree(schema.MIGRATIONS, tmp_path / "migrations")
    script = NEXT_MIGRATION.format(latest=schema.latest_version())
    (folder / "versions" / "next.py").write_text(script)
    monkeypatch.setattr(schema, "MIGRATIONS", folder)


def between_tables(monkeypatch, action):
    """Do something in the middle of a copy."""
    pages = copying.pages

    def interrupted(connection, table):
        if table.name == "observations":
            action()
        return pages(connection, table)

    monkeypatch.setattr(copying, "pages", interrupted)


def lose_the_database():
    raise StorageError("lost")


def test_every_row_survives_a_restore_and_another_backup(saved, database, tmp_path, capsys):
    original, again = saved.read_bytes(), tmp_path / "a copy?#%20.db"
    assert main(["restore", str(saved), "--database", database]) == 0
    assert main(["backup", str(again), "--database", database]) == 0
    assert "Restored 11 experiments.\nBacked up 11 experiments" in capsys.readouterr().out
    expected = contents(saved)
    # The teams' tables have a test of their own.
    empty = {name for name, rows in expected.items() if not rows}
    assert empty == {"api_keys", "webhooks", "deliveries", "deletions", "inbox"}
    assert contents(again) == expected
    assert_verified(database)
    assert saved.read_bytes() == original
    assert [file.name for file in saved.parent.glob("saved*")] == ["saved.db"]
    assert stat.S_IMODE(again.stat().st_mode) == 0o600


def test_a_restored_database_carries_on_and_reuses_no_key(saved, database):
    restore(saved, database)
    with Threaded(database) as server:
        experiment = Handle(server.api, "plain")
        again = experiment.post("assignments", {"unit": "ann"}, headers={"Idempotency-Key": "once"})
        assert again.headers["idempotent-replayed"] == "true"
        experiment.tell(ok(again), 1)
        server.api.create(id="new")
    # Key 11 was a deleted experiment's.
    assert [row.key for row in contents(database)["experiments"]] == [*range(1, 12), 13]
    assert_verified(database)


def test_a_message_whose_number_needs_64_bits_is_restored(saved, database, tmp_path):
    busy = shutil.copy(saved, tmp_path / "busy.db")
    execute(
        busy,
        "INSERT INTO messages (number, scope, id, type, name, unit, at, received_at)"
        f" VALUES ({2**40}, '', 'm', 'track', 'Order', 'ann', 1, 1)",
    )
    restore(busy, database)
    assert contents(database)["messages"][-1].number == 2**40


def test_a_backup_is_one_snapshot_and_holds_up_no_write(database, tmp_path, monkeypatch):
    with Threaded(database) as server:
        experiment = server.api.create()
        experiment.feed(a=[1, 0])
        between_tables(monkeypatch, lambda: experiment.feed(b=[1]))
        backup(database, tmp_path / "copy.db")
        assert experiment.column("observations") == [2, 1]
    assert len(contents(tmp_path / "copy.db")["observations"]) == 2
    assert_verified(tmp_path / "copy.db")


@pytest.mark.parametrize("existing", ["copy.db", "copy.db-wal"])
def test_a_backup_overwrites_nothing(saved, tmp_path, capsys, existing):
    (tmp_path / existing).write_text("precious")
    assert main(["backup", str(tmp_path / "copy.db"), "--database", str(saved)]) == 1
    assert "overwrites nothing" in capsys.readouterr().err
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {existing: "precious"}


@pytest.mark.parametrize("links", [True, False])
def test_a_file_that_appears_during_a_backup_is_kept(saved, tmp_path, monkeypatch, links):
    def refuse(*arguments):
        raise PermissionError("this file system has no links")

    if not links:
        monkeypatch.setattr(Path, "hardlink_to", refuse)
    backup(str(saved), tmp_path / "first.db")
    assert_verified(tmp_path / "first.db")
    between_tables(monkeypatch, lambda: (tmp_path / "second.db").write_text("precious"))
    with pytest.raises(FileExistsError):
        backup(str(saved), tmp_path / "second.db")
    assert (tmp_path / "second.db").read_text() == "precious"


def test_a_failed_backup_leaves_no_file(saved, tmp_path, monkeypatch):
    between_tables(monkeypatch, lose_the_database)
    with pytest.raises(StorageError, match="lost"):
        backup(str(saved), tmp_path / "copy.db")
    with pytest.raises(StorageError, match="no file"):
        backup(str(tmp_path / "typo.db"), tmp_path / "copy.db")
    assert not list(tmp_path.iterdir())


def test_a_failed_restore_leaves_the_database_empty(saved, database, monkeypatch):
    assert main(["migrate", "--database", database]) == 0
    with monkeypatch.context() as patch:
        between_tables(patch, lose_the_database)
        with pytest.raises(StorageError, match="lost"):
            restore(saved, database)
    assert not any(contents(database).values())
    assert restore(saved, database) == 11


def test_a_restore_refuses_a_database_that_holds_experiments(saved, database, capsys):
    restore(saved, database)
    execute(database, "DELETE FROM experiments WHERE id <> 'trial'")
    before = contents(database)
    assert main(["restore", str(saved), "--database", database]) == 1
    assert "needs an empty one" in capsys.readouterr().err
    assert contents(database) == before


@pytest.mark.usefixtures("upgraded")
def test_an_older_schema_is_backed_up_as_it_is_and_migrated_by_a_restore(saved, database, tmp_path):
    backup(str(saved), old := tmp_path / "old.db")
    original = old.read_bytes()
    with pytest.raises(StorageError, match="run trackstop migrate first"):
        assert_verified(old)
    restore(old, database)
    with closing(Database(database)) as restored, restored.connect() as connection:
        names = connection.exec_driver_sql("SELECT shouted FROM experiments").scalars().all()
    assert "PLAIN" in names
    assert old.read_bytes() == original
    assert_verified(database)


@pytest.mark.usefixtures("upgraded")
def test_a_migration_that_rebuilds_a_sqlite_table_keeps_the_rows_that_refer_to_it(saved, tmp_path):
    with closing(Database(shutil.copy(str(saved), str(tmp_path)))) as old:
        assert schema.migrate(old)[1] == "next"
        with old.connect() as connection:
            assert connection.exec_driver_sql("PRAGMA foreign_keys").scalar() == 1
    assert contents(tmp_path / saved.name) == contents(saved)
