"""A server that is left running while a newer version migrates its database."""

from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing

import pytest

from tests.support.records import execute
from tests.support.servers import Threaded, ok, problem
from trackstop.storage.database import Database
from trackstop.storage.errors import SchemaChangedError
from trackstop.storage.schema import latest_version, migrate


def set_version(url, version):
    with closing(Database(url)) as newer, newer.migration() as transaction:
        transaction.connection.exec_driver_sql(
            f"UPDATE trackstop_version SET version_num = '{version}'"
        )


def test_a_server_stops_at_once_and_says_why(database):
    with Threaded(database) as server:
        api, experiment = server.api, server.api.create()
        experiment.feed(a=[1])
        set_version(database, "9999")
        execute(database, "ALTER TABLE states RENAME TO moved")
        for response in (
            experiment.post("observations", {"arm": "a", "reward": 1}),
            experiment.post("assignments"),
            experiment.post("imports", content="arm,reward\na,1\n"),
            api.post("/v1/experiments", json={"arms": ["a", "b"]}),
            api.delete(experiment.path),
            experiment.get("decision"),
            api.get("/v1/experiments"),
            api.get("/readyz"),
        ):
            assert "9999" in problem(response, 503, "schema_changed")["detail"]
            assert response.headers["retry-after"]
        ok(api.get("/healthz"))
        execute(database, "ALTER TABLE moved RENAME TO states")
        set_version(database, latest_version())
        ok(api.get("/readyz"))
        assert experiment.column("observations") == [1, 0]
        assert len(ok(api.get("/v1/experiments"))["items"]) == 1


def test_a_migration_waits_for_a_write_that_has_passed_the_check(database):
    with (
        closing(Database(database, version=latest_version())) as served,
        ThreadPoolExecutor(1) as pool,
    ):
        migrate(served)
        with served.write():
            migration = pool.submit(set_version, database, "9999")
            assert not wait([migration], timeout=0.3).done
        migration.result()
        with pytest.raises(SchemaChangedError), served.write():
            pass
