"""What an operator sees: start-up errors, logs and metrics."""

import json
import os
import re
import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from unittest import mock

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support.crowd import send_ask
from tests.support.postgres import free_port
from tests.support.records import assert_verified, execute, locked
from tests.support.servers import Api, Handle, Process, clean_environment, problem, wait_for
from trackstop.cli import main
from trackstop.settings import Settings, SettingsError

QUEUE = "trackstop_write_queue_records"
ASSIGNMENTS = "/v1/experiments/{id}/assignments"


def refusal(*flags, **variables):
    """What `serve` prints when it will not start."""
    command = [sys.executable, "-m", "trackstop", "serve", "--port", "0", *flags]
    ended = subprocess.run(
        command, env=clean_environment() | variables, capture_output=True, text=True, timeout=60
    )
    assert (ended.returncode, ended.stderr.count("\n")) == (1, 1), ended.stderr
    return ended.stderr


def sample(api, name, **labels):
    families = text_string_to_metric_families(api.get("/metrics").text)
    samples = (each for family in families for each in family.samples if each.name == name)
    return sum(each.value for each in samples if labels.items() <= each.labels.items())


@contextmanager
def frozen(worker):
    """New connections meanwhile reach the other worker."""
    os.kill(worker, signal.SIGSTOP)
    try:
        state = ["ps", "-o", "state=", "-p", str(worker)]
        wait_for(lambda: subprocess.check_output(state).startswith(b"T"))
        yield
    finally:
        os.kill(worker, signal.SIGCONT)


def test_a_server_refuses_a_newer_schema(database):
    main(["migrate", "--database", database])
    execute(database, "UPDATE trackstop_version SET version_num = '9999'")
    assert "newer than this trackstop" in refusal("--database", database)


def test_a_server_that_cannot_reach_its_database_says_so_without_the_password():
    said = refusal(TRACKSTOP_DATABASE=f"postgresql://ann:hunter2@127.0.0.1:{free_port()}/shop")
    assert "cannot use the database" in said
    assert "hunter2" not in said


def test_with_no_keys_only_loopback_may_be_served(tmp_path):
    # The folder is missing, so even without the guard nothing would listen.
    database = str(tmp_path / "missing" / "a.db")
    assert "--no-auth" in refusal("--host", "0.0.0.0", "--database", database)


def read_settings(variables, **flags):
    with mock.patch.dict(os.environ, variables, clear=True):
        return Settings.read(**flags)


def test_flags_override_variables_and_workers_get_the_same_settings():
    variables = {"TRACKSTOP_PORT": "1", "TRACKSTOP_API_KEYS": "a:read:x, b:admin:y:z"}
    settings = read_settings(variables | {"TRACKSTOP_WORKERS": ""}, port=2, host=None)
    assert (settings.port, settings.workers) == (2, 1)
    assert settings.api_keys == ("a:read:x", "b:admin:y:z")
    assert read_settings(settings.as_environment()) == settings
    with pytest.raises(SettingsError, match="TRACKSTOP_WORKERS"):
        read_settings({"TRACKSTOP_WORKERS": "0"})


def test_the_database_url_counts_only_when_nothing_else_names_a_database():
    url = {"TRACKSTOP_DATABASE_URL": "url.db"}
    assert read_settings({"DATABASE": "other.db", "TRACKSTOP_URL": "x"}).database == "trackstop.db"
    assert read_settings(url | {"TRACKSTOP_DATABASE": ""}).database == "url.db"
    assert read_settings(url | {"TRACKSTOP_DATABASE": "named.db"}).database == "named.db"
    assert read_settings(url, database="flag.db").database == "flag.db"


def test_logs_are_json_with_request_ids_and_hold_no_secret(database):
    variables = {"TRACKSTOP_API_KEYS": "ops:admin:s3cret-key", "TRACKSTOP_LOG_LEVEL": "debug"}
    with Process(database, env=variables) as server:
        api = server.api
        problem(api.get("/v1/experiments", headers={"X-API-Key": "wrong-s3cret"}), 401)
        api.headers["Authorization"] = "Bearer s3cret-key"
        experiment = api.create()
        named = experiment.post("assignments", {"unit": "s3cret"}, headers={"X-Request-ID": "t-1"})
        looked_up = experiment.get("assignments", unit="s3cret")
        api.get("/v1/experiments/a%0A%7B%22level%22:%22forged%22%7D")
        execute(database, "ALTER TABLE assignments RENAME TO hidden")
        failed = experiment.post("assignments", {"unit": "s3cret-too"})
        execute(database, "ALTER TABLE hidden RENAME TO assignments")
        server.process.terminate()
        server.process.wait(60)
        log = server.log()
    assert "s3cret" not in log
    lines = [json.loads(line) for line in log.splitlines()]
    assert {line["level"] for line in lines} <= {"debug", "info", "warning", "error"}

    def about(response):
        return [
            line for line in lines if line.get("request_id") == response.headers["x-request-id"]
        ]

    assert named.headers["x-request-id"] == "t-1"
    assert [(line["method"], line["status"]) for line in about(named)] == [("POST", 201)]
    assert [line["path"] for line in about(looked_up)] == [f"{experiment.path}/assignments"]
    cause, access = about(failed)
    assert "assignments" in cause.get("exception", cause["message"])
    assert access["status"] == failed.status_code >= 500
    assert_verified(database)


def test_metrics_add_up_over_workers_and_outlive_one(database, tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    with ExitStack() as stack:
        server = Process(
            database, "--workers", "2", "--accept-sqlite-risk", env={"TMPDIR": str(scratch)}
        )
        identifier = stack.enter_context(server).api.create().id
        wait_for(lambda: server.log().count("startup complete") == 2)
        first, second = map(int, re.findall(r"server process \[(\d+)\]", server.log()))
        one, two = (stack.enter_context(Api(server.url)) for _ in range(2))
        for api, other, count in ((one, second, 3), (two, first, 4)):
            with ExitStack() as freezing:
                # Frozen in the middle of a chore, it would keep SQLite's only lock.
                with locked(database, identifier):
                    freezing.enter_context(frozen(other))
                for number in range(count):
                    Handle(api, identifier).ask()
                    api.get(f"/stray/{number}")
        for api in (one, two):
            assert sample(api, "trackstop_requests_total", route=ASSIGNMENTS, status="201") == 7
            assert sample(api, "trackstop_request_duration_seconds_count", route=ASSIGNMENTS) == 7
            assert not re.search(f"stray|{identifier}", api.get("/metrics").text)

        with locked(database, identifier):
            with frozen(first):
                for _ in range(3):
                    send_ask(stack, Handle(two, identifier))
            # A worker reports its queue as it answers, and the writer may be holding some of it.
            wait_for(lambda: two.get("/healthz") and sample(one, QUEUE) in (2, 3))
            os.kill(second, signal.SIGKILL)
        wait_for(lambda: sample(one, QUEUE) == 0)
        assert sample(one, "trackstop_requests_total", route=ASSIGNMENTS, status="201") == 7
    assert not list(scratch.iterdir())
    assert_verified(database)
