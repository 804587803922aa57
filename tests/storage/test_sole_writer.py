import sqlite3
import sys

import pytest

from tests.support.servers import Process
from trackstop.cli import main
from trackstop.storage import sole_writer as guard
from trackstop.storage.database import StorageError
from trackstop.storage.sole_writer import has_wal_reset_bug, sole_writer

AFFECTED = (3, 40, 1)
WITH_THE_BUG = (
    f"import sqlite3, sys; sqlite3.sqlite_version_info = {AFFECTED};"
    "from trackstop.cli import main; sys.exit(main())"
)


@pytest.fixture
def file(tmp_path, monkeypatch):
    """A database's path, on a SQLite that says that it has the bug."""
    monkeypatch.setattr(sqlite3, "sqlite_version_info", AFFECTED)
    monkeypatch.setattr(guard, "WAIT_SECONDS", 0.01)
    return str(tmp_path / "t.db")


def test_the_versions_with_the_bug_are_those_that_sqlite_names():
    affected = [(3, 7, 0), (3, 44, 5), (3, 45, 9), (3, 50, 6), (3, 51, 2)]
    fixed = [(3, 44, 6), (3, 50, 7), (3, 51, 3), (3, 53, 0)]
    assert [each for each in affected + fixed if has_wal_reset_bug(each)] == affected


def test_several_workers_are_refused_only_where_they_are_unsafe(file, monkeypatch):
    with pytest.raises(StorageError, match="2 workers would write"), sole_writer(file, 2):
        pass
    with sole_writer(file, 2, waived=True), sole_writer("postgresql://unused/x", 2):
        monkeypatch.setattr(sqlite3, "sqlite_version_info", guard.FIXED_FROM)
        with sole_writer(file, 2), sole_writer(file):
            pass


def test_another_name_for_the_file_does_not_get_round_the_lock(file, tmp_path):
    (link := tmp_path / "link.db").symlink_to(file)
    with (
        sole_writer(file),
        pytest.raises(StorageError, match="another trackstop process"),
        sole_writer(f"sqlite:///{link}"),
    ):
        pass


def test_a_migration_with_work_to_do_waits_for_the_server_to_be_stopped(file, capsys):
    with sole_writer(file):
        assert main(["migrate", "--database", file]) == 1
    assert "another trackstop process" in capsys.readouterr().err
    assert main(["migrate", "--database", file]) == 0


@pytest.mark.slow
def test_a_server_keeps_out_writers_but_not_readers_until_it_dies(file, tmp_path, capsys):
    saved = str(tmp_path / "saved.db")
    with Process(file, command=(sys.executable, "-c", WITH_THE_BUG)) as server:
        for command in (["backup", saved], ["verify"], ["migrate"]):
            assert main([*command, "--database", file]) == 0
        assert main(["restore", saved, "--database", file]) == 1
        assert "another trackstop process" in capsys.readouterr().err
        server.kill()
        assert main(["restore", saved, "--database", file]) == 0
