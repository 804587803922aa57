"""Connecting to a source. Its password appears in nothing that the command prints."""

import socket
from contextlib import closing

import duckdb
import pytest

from trackstop.cli import main
from trackstop.cli.sync import sources
from trackstop.cli.sync.sources import Source
from trackstop.transfer.warehouse.errors import SyncError


def error_of(location):
    with pytest.raises(SyncError) as caught, closing(Source(location)) as source:
        source.types("--events", "SELECT 1")
    return str(caught.value)


@pytest.fixture
def closed_port():
    """It is bound, so nothing else can listen on it."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@pytest.mark.parametrize(
    ("location", "cause"),
    [
        ("postgresql://me:hunter%402@127.0.0.1:{}/db", "cannot connect"),
        ("postgresql://me@127.0.0.1:{}/db?password=hunter2", "cannot connect"),
        ("postgresql://me:x@hunter2@127.0.0.1:{}/db", "as %40"),
        ("postgresql://me:hunter2", "cannot be parsed"),
        ("me:hunter2@127.0.0.1:{}", "must start with"),
        ("postgresql+unknown://me:hunter2@127.0.0.1:{}/db", "needs a driver"),
    ],
)
def test_no_error_shows_the_password(location, cause, closed_port):
    message = error_of(location.format(closed_port))
    assert cause in message
    assert "hunter" not in message


@pytest.mark.parametrize(
    "location", ["trino://me:hunter%202@host/db", "sc://host:1/;use_ssl=true;token=hunter%202"]
)
def test_a_driver_that_quotes_the_password_is_censored(location, monkeypatch):
    def fail(*_):
        raise RuntimeError(f"cannot reach {location} as 'hunter 2'")

    monkeypatch.setattr(sources, "_Driver", fail)
    monkeypatch.setattr(sources, "_Spark", fail)
    assert error_of(location).count("***") == 2
    assert "hunter" not in error_of(location)


def test_no_part_of_a_password_is_taken_for_the_host(monkeypatch):
    monkeypatch.setattr(sources, "_Driver", None)
    assert "as %40" in error_of("postgresql://me:x@hunter?2@127.0.0.1/db")


@pytest.mark.parametrize("before", [[], ["--sauce"], ["--days"]])
def test_a_url_in_the_wrong_place_is_not_echoed(before, capsys):
    with pytest.raises(SystemExit):
        main(["sync", "id", "--exposures", "x", "--events", "y", *before, "sc://me:hunter 2@db"])
    printed = capsys.readouterr().err
    assert "sc://" in printed
    assert "hunter" not in printed


def test_a_duckdb_file_is_neither_made_nor_changed(tmp_path):
    path = tmp_path / "shop.duckdb"
    assert "cannot connect" in error_of(f"duckdb:///{path}")
    assert not path.exists()
    duckdb.connect(path).execute("CREATE TABLE orders AS SELECT 1 AS unit").close()
    with closing(Source(f"duckdb:///{path}")) as source:
        assert source.types("--events", "FROM orders") == [("unit", "INTEGER")]
        with pytest.raises(SyncError, match="read-only"):
            source.rows("DELETE FROM orders")
