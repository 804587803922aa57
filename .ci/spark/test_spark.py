"""`trackstop sync` on a Spark cluster with two workers. `make test-spark` runs it."""

import socket
import subprocess
import sys

import pyarrow as pa
import pytest

from tests.support import warehouse
from tests.support.records import assert_verified
from tests.support.servers import Threaded, clean_environment
from tests.support.spark import Spark
from tests.support.warehouse import DAY, EVENTS, EXPOSURES, SHOP, START, in_berlin, save, stored


@pytest.fixture(scope="module")
def spark():
    with Spark(workers=2) as cluster:
        yield cluster


def test_spark_gives_the_totals_of_a_plain_recount(spark, tmp_path):
    exposures, events = warehouse.shop()
    now, local = START + 4 * DAY, EXPOSURES | {"at": pa.timestamp("us")}
    save(tmp_path / "exposures.parquet", in_berlin(exposures), local)
    save(tmp_path / "events.parquet", events, EVENTS)
    with Threaded(str(tmp_path / "t.db")) as server:
        experiment = server.api.create(**SHOP)
        command = [sys.executable, "-m", "trackstop", "sync", experiment.id, "--url", server.url]
        command += [
            "--source",
            spark.url,
            "--timezone",
            "Europe/Berlin",
            "--as-of",
            now.isoformat(),
        ]
        for name in ("exposures", "events"):
            command += [f"--{name}", f"SELECT * FROM parquet.`{tmp_path / name}.parquet`"]
        ran = subprocess.run(command, capture_output=True, text=True, env=clean_environment())
        assert ran.returncode == 0, ran.stderr
        assert stored(server, experiment) == warehouse.recount(exposures, events, now)
        assert_verified(server.database)
    assert len(spark.tasks()) == 2


def test_a_cluster_that_is_down_is_reported_without_its_token(tmp_path):
    with Threaded(str(tmp_path / "t.db")) as server, socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        source = f"sc://127.0.0.1:{closed.getsockname()[1]}/;token=hunter2"
        command = [sys.executable, "-m", "trackstop", "sync", server.api.create(**SHOP).id]
        command += ["--url", server.url, "--source", source, "--exposures", "x", "--events", "y"]
        ran = subprocess.run(
            command, capture_output=True, text=True, env=clean_environment(), timeout=120
        )
    assert ran.returncode == 1
    assert "trackstop: cannot connect to the source" in ran.stderr
    assert "hunter2" not in ran.stdout + ran.stderr
