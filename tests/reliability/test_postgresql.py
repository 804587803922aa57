"""PostgreSQL behind a pooler, in a failover, and under several names."""

from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from sqlalchemy import make_url

from tests.support.histories import WINDOW
from tests.support.pgbouncer import pgbouncer
from tests.support.postgres import Postgres, free_port
from tests.support.records import assert_verified
from tests.support.servers import Threaded, ok, problem, wait_for
from trackstop.storage.backup import backup
from trackstop.storage.database import Database
from trackstop.storage.urls import parse_url

SESSION = """SELECT name FROM pg_settings WHERE source = 'session'
    AND name <> 'application_name' -- which PgBouncer itself sets for each client
    UNION ALL SELECT name FROM pg_prepared_statements"""


@pytest.fixture(scope="module")
def own(postgres_binaries):
    """These tests change a whole server's settings, and stop it."""
    with Postgres(postgres_binaries) as server:
        yield server


def run(url, *statements):
    with psycopg.connect(url, autocommit=True, prepare_threshold=None) as connection:
        return [connection.execute(each) for each in statements][-1]


def new_database(server, name):
    run(server.url, f"CREATE DATABASE {name}")
    return make_url(server.url).set(database=name).render_as_string()


def test_everything_works_through_pgbouncer_and_leaves_nothing_in_its_sessions(own, tmp_path):
    direct = new_database(own, "pooled")
    run(direct, "ALTER DATABASE pooled SET synchronous_commit = off")
    with pgbouncer(direct, pool_size=3) as url:
        with Threaded(url) as server, ThreadPoolExecutor(6) as pool:

            def visit(number):
                experiment = server.api.create(window=WINDOW)
                for visitor in range(8):
                    experiment.tell(experiment.ask(f"u{visitor}"), visitor % 2)
                    experiment.read(), experiment.decision()
                return experiment

            first, second, *_ = pool.map(visit, range(6))
            server.advance(2 * WINDOW["seconds"])
            assert first.decision()["observations"] == 8
            assert first.exported()[-1]["record"] == "end"
            assert len(ok(server.api.post("/v1/erasures", json={"unit": "u1"}))["experiments"]) == 6
            assert server.api.delete(second.path).status_code == 204
            ok(server.api.get("/readyz"))
            with server.service.database.write() as transaction:
                shown = transaction.connection.exec_driver_sql("SHOW synchronous_commit")
                assert shown.scalar() == "on"
            assert backup(url, tmp_path / "copy.db") == 5
            assert_verified(url)
        for _ in range(6):
            with psycopg.connect(url, prepare_threshold=None) as neighbour:
                assert neighbour.execute(SESSION).fetchall() == []


def test_writes_and_readiness_come_back_after_a_read_only_spell(own):
    url = new_database(own, "spell")
    with Threaded(url) as server:
        experiment = server.api.create()
        run(
            own.url,
            "ALTER DATABASE spell SET default_transaction_read_only = on",
            "SELECT pg_terminate_backend(pid, 30000) FROM pg_stat_activity WHERE datname = 'spell'",
        )
        problem(experiment.post("assignments"), 503, "database_unavailable")
        problem(server.api.get("/readyz"), 503, "database_unavailable")
        assert experiment.read()["id"] == experiment.id
        run(own.url, "ALTER DATABASE spell RESET default_transaction_read_only")
        assert experiment.ask()["id"]
        ok(server.api.get("/readyz"))


def test_a_url_with_several_hosts_follows_the_primary_through_a_failover(own, postgres_binaries):
    new_database(own, "moving")
    with Postgres(postgres_binaries, standby_of=own) as standby:
        hosts = ",".join(f"127.0.0.1:{port}" for port in (free_port(), standby.port, own.port))
        with Threaded(f"postgresql://trackstop@{hosts}/moving") as server:
            experiment = server.api.create()
            asked = experiment.ask("ann")
            caught_up = "SELECT 1 FROM pg_stat_replication WHERE flush_lsn >= pg_current_wal_lsn()"
            wait_for(lambda: run(own.url, caught_up).rowcount)
            own.stop()
            problem(experiment.post("assignments"), 503, "database_unavailable")
            run(standby.url, "SELECT pg_promote()")
            assert experiment.tell(asked, 1)["decision"]["observations"] == 1
            ok(server.api.get("/readyz"))
    own.start()


def test_several_hosts_are_read_as_libpq_reads_them():
    location = "postgres://ann:p%2Cw,d@a.example,[::1]:6000,b:7/shop?target_session_attrs=any"
    url = parse_url(location)
    assert (url.password, url.database) == ("p,w,d", "shop")
    assert (url.query["host"], url.query["port"]) == ("a.example,::1,b", "5432,6000,7")
    assert "target_session_attrs" not in Database(location).dialect.connect_arguments(url)
