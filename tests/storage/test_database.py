from contextlib import closing

import pytest
from sqlalchemy import make_url

from trackstop.storage.database import Database, StorageError
from trackstop.storage.urls import parse_url


def values(url, *queries):
    with closing(Database(url)) as database, database.write() as transaction:
        return [transaction.connection.exec_driver_sql(query).scalar() for query in queries]


def test_sqlite_syncs_its_log_at_every_commit_and_enforces_foreign_keys(tmp_path):
    names = ("journal_mode", "synchronous", "fullfsync", "foreign_keys")
    pragmas = (f"PRAGMA {name}" for name in names)
    assert values(str(tmp_path / "a.db"), *pragmas) == ["wal", 2, 1, 1]


@pytest.mark.parametrize(("given", "used"), [("off", "on"), ("remote_apply", "remote_apply")])
def test_postgresql_commits_are_made_durable_but_never_less_so(postgres_url, given, used):
    url = make_url(postgres_url).update_query_dict({"options": f"-csynchronous_commit={given}"})
    assert values(url.render_as_string(hide_password=False), "SHOW synchronous_commit") == [used]


def test_postgresql_soon_frees_the_locks_of_a_replica_that_has_vanished(postgres_url):
    names = ("idle", "interval", "count")
    idle, interval, count = map(
        int, values(postgres_url, *(f"SHOW tcp_keepalives_{name}" for name in names))
    )
    assert 0 < idle + interval * count < 60


@pytest.mark.parametrize("scheme", ["postgres", "postgresql", "postgresql+psycopg2"])
def test_every_spelling_of_a_postgresql_url_works(scheme):
    url = parse_url(f"{scheme}://ann:p%40ss%2F@localhost/shop")
    assert (url.drivername, url.password) == ("postgresql+psycopg", "p@ss/")


@pytest.mark.parametrize(
    ("location", "cause"),
    [
        ("mysql://ann:hunter2@localhost/shop", "not mysql"),
        ("postgresql://ann:p@hunter2@localhost/shop", "%40"),
        ("postgresql://ann:p@hunter2/x@localhost/shop", "%40"),
        ("postgresql://ann:p@hunter2?x@localhost/shop", "%40"),
        ("postgresql://ann:hunter2@localhost:port/shop", "cannot be parsed"),
        (":memory:", "needs a file"),
        ("sqlite://", "needs a file"),
    ],
)
def test_an_unusable_url_is_refused_without_showing_its_password(location, cause):
    with pytest.raises(StorageError, match=cause) as refusal:
        parse_url(location)
    assert "hunter2" not in str(refusal.value)
