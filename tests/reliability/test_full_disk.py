"""On a full SQLite disk, deleting and archiving still work, and the room comes back.

A limit on the size of the server's files stands in for the disk. To use a real one as well, set
TRACKSTOP_TEST_SMALL_DISK to a folder on a file system of 16 to 64 MB, which these tests fill.
"""

import os
import secrets
import shutil
import sqlite3
import sys
import tempfile
from contextlib import closing, suppress
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.support.crowd import ENDLESS
from tests.support.databases import unavailable
from tests.support.records import assert_verified
from tests.support.servers import Process, Threaded, ok, problem, wait_for
from trackstop.cli import main
from trackstop.storage import disk
from trackstop.storage.database import Database
from trackstop.storage.schema import migrate, upgrade

SMALL_DISK = os.environ.get("TRACKSTOP_TEST_SMALL_DISK")
LARGEST_FILE = 1_500_000


@pytest.fixture(params=["a limit on files", *["a small disk", "a shared disk"] * bool(SMALL_DISK)])
def cramped(request, tmp_path):
    """A server with little room, and a function that lets another program take what is left."""
    if sys.platform != "linux":
        unavailable("only Linux can limit the size of another process's files")
    import resource

    is_limited = request.param == "a limit on files"
    with (
        tempfile.TemporaryDirectory(dir=tmp_path if is_limited else SMALL_DISK) as folder,
        Process(file := f"{folder}/t.db", "--log-level", "error") as server,
    ):
        if is_limited:
            hard = resource.getrlimit(resource.RLIMIT_FSIZE)[1]
            resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (LARGEST_FILE, hard))

        def take_the_rest():
            if request.param == "a shared disk":
                with suppress(OSError), Path(folder, "other").open("ab", buffering=0) as other:
                    while other.write(bytes(4096)):
                        pass

        yield SimpleNamespace(api=server.api, file=file, take_the_rest=take_the_rest)


def enrol(experiment, count=200):
    units = [secrets.token_hex(100) for _ in range(count)]
    return experiment.post("assignments/batch", {"units": units})


def fill(experiment, most=2000):
    """Enrol until the server refuses several times in a row, and say how many it took."""
    accepted = refusals = 0
    for _ in range(most):
        if (response := enrol(experiment)).is_success:
            accepted, refusals = accepted + 200, 0
            continue
        assert "disk is full" in problem(response, 503, "database_unavailable")["detail"]
        if (refusals := refusals + 1) == 3:
            return accepted
    raise AssertionError("the disk never filled")


def size(file):
    return sum(each.stat().st_size for each in map(Path, (file, f"{file}-wal")) if each.exists())


@pytest.mark.parametrize("way", ["delete", "archive"])
def test_room_can_be_made_on_a_full_disk_and_used_again(cramped, way):
    api = cramped.api
    large, other = api.create(**ENDLESS), api.create(**ENDLESS)
    ok(enrol(other))
    accepted = fill(large)
    cramped.take_the_rest()
    full = size(cramped.file)
    assert large.decision()["pending"] == accepted > 1000
    assert large.get("export").text.count("\nassignment,") == accepted
    if way == "delete":
        assert api.delete(large.path).status_code == 204
    else:
        ok(large.post("stop"))
        ok(large.post("archive"))
    wait_for(lambda: size(cramped.file) < full / 3)
    assert fill(other) > accepted / 2
    assert_verified(cramped.file)


def test_ordinary_writes_leave_the_reserve_alone_and_a_deletion_uses_it(tmp_path, monkeypatch):
    capacity = {"bytes": 3_000_000}

    def usage(folder):
        used = sum(each.stat().st_size for each in tmp_path.iterdir())
        return SimpleNamespace(total=8_000_000, free=max(capacity["bytes"] - used, 0))

    monkeypatch.setattr(shutil, "disk_usage", usage)
    reserve = tmp_path / "t.db-reserve"
    with Threaded(file := str(tmp_path / "t.db")) as server:
        large, small = server.api.create(**ENDLESS), server.api.create(**ENDLESS)
        fill(large)
        assert reserve.stat().st_size == 1_000_000
        # Another program takes the reserve's place, as it can while a deletion has given it up.
        reserve.unlink()
        capacity["bytes"] = size(file)
        problem(small.post("assignments"), 503, "database_unavailable")
        assert server.api.delete(large.path).status_code == 204
        wait_for(lambda: small.post("assignments").is_success)
        assert reserve.stat().st_size == 1_000_000
        # The shutdown may come while a deletion has given the reserve up.
        reserve.unlink()

    # The other program takes the rest while the server is down. Opening the database needs room.
    assert reserve.stat().st_size == 1_000_000
    capacity["bytes"] = size(file) + 1_000_000
    with closing(Database(file, read_only=True)):
        assert reserve.exists()
    with closing(Database(file)):
        assert not reserve.exists()


def shrinks(file):
    with closing(Database(str(file))) as database, database.connect() as connection:
        return disk.shrinks(connection)


def test_an_older_file_learns_to_shrink_when_it_is_migrated_or_compacted(tmp_path, capsys):
    with closing(sqlite3.connect(file := tmp_path / "old.db")) as plain:
        plain.execute("CREATE TABLE operators_own (note)")
    with closing(Database(str(file))) as database:
        with database.migration() as transaction:
            upgrade(transaction.connection, "0005")
        assert not shrinks(file)
        migrate(database)
    assert shrinks(file)
    with closing(sqlite3.connect(file)) as plain:
        plain.executescript(
            "PRAGMA auto_vacuum = NONE; VACUUM;"
            "INSERT INTO operators_own VALUES (zeroblob(1000000)); DELETE FROM operators_own"
        )
    before = size(file)
    assert main(["compact", "--database", str(file)]) == 0
    assert f"from {before:,} to {size(file):,} bytes" in capsys.readouterr().out
    assert (size(file) < before - 900_000, shrinks(file)) == (True, True)
    assert main(["compact", "--database", str(tmp_path / "absent.db")]) == 1
    assert not (tmp_path / "absent.db").exists()
