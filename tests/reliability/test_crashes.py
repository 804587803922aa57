"""The server killed, its database stopped, and its disk filled, under clients that retry."""

import os
import subprocess
import sys

import pytest
from sqlalchemy import event

from tests.support.crowd import ENDLESS, Crowd
from tests.support.databases import unavailable
from tests.support.postgres import Postgres
from tests.support.records import assert_verified
from tests.support.servers import Process, Threaded, problem, wait_for

BATCH = {"observations": [{"arm": "a", "reward": 1}] * 1000}


@pytest.fixture
def resource():
    if sys.platform != "linux":
        unavailable("only Linux can limit the size of another process's files")
    return __import__("resource")


def test_killing_the_server_loses_nothing_acknowledged_and_counts_nothing_twice(database):
    with Process(database) as server:
        with Crowd(server.url, server.api.create(**ENDLESS), clients=12) as crowd:
            crowd.wait_for_more(25)
            server.kill()
            server.start()
            crowd.wait_for_more(25)
        assert crowd.failures
        crowd.assert_stored_exactly(database)


def test_a_crashed_postgresql_gives_503_until_it_is_back(postgres_binaries):
    with (
        Postgres(postgres_binaries) as postgres,
        Process(postgres.url.replace("@", ":hunter2@")) as server,
    ):
        api, experiment = server.api, server.api.create(**ENDLESS)
        with Crowd(server.url, experiment, clients=8) as crowd:
            crowd.wait_for_more(25)
            postgres.stop()
            for response in (
                experiment.post("assignments"),
                experiment.get("decision"),
                experiment.get("export"),
                api.get("/v1/experiments"),
                api.get("/readyz"),
            ):
                # Had it waited for the database, it would say that this "is not answering".
                assert "is unavailable" in problem(response, 503, "database_unavailable")["detail"]
                assert response.headers["retry-after"] == "1"
            assert [api.head(probe).status_code for probe in ("/healthz", "/readyz")] == [200, 503]
            postgres.start()
            wait_for(lambda: api.get("/readyz").is_success)
            crowd.wait_for_more(25)
        assert set(crowd.failures) == {"database_unavailable"}
        crowd.assert_stored_exactly(postgres.url)

        # A restart that no request saw leaves only dead connections in the pool.
        postgres.stop()
        postgres.start()
        experiment.tell(experiment.ask(), 1)
        assert "the database is unavailable" in server.log()
        assert "hunter2" not in server.log()
        assert_verified(postgres.url)


def fill(experiment):
    """Post batches until one is refused, and give the number of observations accepted."""
    for batches in range(100):
        response = experiment.post("observations/batch", BATCH)
        if response.status_code != 201:
            problem(response, 503, "database_unavailable")
            assert batches
            return batches * len(BATCH["observations"])
    raise AssertionError("the disk never filled")


def test_a_disk_that_takes_no_more_bytes_refuses_writes_until_there_is_room(tmp_path, resource):
    database = str(tmp_path / "full.db")
    with Process(database) as server:
        experiment, pid = server.api.create(**ENDLESS), server.process.pid
        roomy = resource.prlimit(pid, resource.RLIMIT_FSIZE)
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (600_000, roomy[1]))
        accepted = fill(experiment)
        assert experiment.column("observations") == [accepted, 0]
        resource.prlimit(pid, resource.RLIMIT_FSIZE, roomy)
        assert experiment.feed(b=[1])["observations"] == accepted + 1
    assert_verified(database)

    command = [sys.executable, "-m", "trackstop", "backup", "copy.db", "--database", database]
    (folder := tmp_path / "backups").mkdir()
    refused = subprocess.run(
        ["sh", "-c", 'ulimit -f 100; exec "$@"', "sh", *command],
        cwd=folder,
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
        capture_output=True,
        text=True,
    )
    assert (refused.returncode, refused.stderr.count("\n")) == (1, 1), refused.stderr
    assert not list(folder.iterdir())


def test_a_sqlite_that_says_it_is_full_refuses_writes_until_there_is_room(tmp_path):
    database, pages = str(tmp_path / "full.db"), 120
    with Threaded(database) as server:
        event.listen(
            server.service.database.engine,
            "checkout",
            lambda driver, *_: driver.execute(f"PRAGMA max_page_count = {pages}").close(),
        )
        experiment = server.api.create(**ENDLESS)
        accepted = fill(experiment)
        assert experiment.column("observations") == [accepted, 0]
        pages = 10**6
        assert experiment.feed(b=[1])["observations"] == accepted + 1
    assert_verified(database)
