"""The server in the environments that Kubernetes and the compose file give it."""

import os
import re
import stat
from pathlib import Path
from unittest import mock

import pytest
import yaml

from tests.support.servers import Process, ok, problem
from tests.support.teams import bearer
from trackstop.api.access.key_file import with_admin_key
from trackstop.cli import main
from trackstop.server import SHUTDOWN_SECONDS
from trackstop.settings import Settings, SettingsError
from trackstop.storage.dialects import LOCK_WAIT_SECONDS
from trackstop.storage.dialects.postgresql import IDLE_WRITE_SECONDS

COMPOSE = yaml.safe_load((Path(__file__).parents[2] / "docker-compose.yml").read_text())
SERVER = COMPOSE["services"]["trackstop"]
# What a Service named trackstop puts in every pod of its namespace.
SERVICE_LINKS = {
    "TRACKSTOP_SERVICE_HOST": "10.0.0.11",
    "TRACKSTOP_SERVICE_PORT": "80",
    "TRACKSTOP_PORT": "tcp://10.0.0.11:80",
    "TRACKSTOP_PORT_80_TCP": "tcp://10.0.0.11:80",
    "TRACKSTOP_PORT_80_TCP_PORT": "80",
    "TRACKSTOP_DATABASE_PORT": "tcp://10.0.0.12:5432",
}


def read_settings(variables, **flags):
    with mock.patch.dict(os.environ, variables, clear=True):
        return Settings.read(**flags)


def composed(**outside):
    """The server's environment, when compose is run with these variables."""
    return {
        name: re.sub(r"\$\{(\w+):-(.*)\}", lambda found: outside.get(found[1]) or found[2], value)
        for name, value in SERVER["environment"].items()
    }


def test_the_variables_of_a_kubernetes_service_change_no_setting(tmp_path):
    assert read_settings(SERVICE_LINKS) == read_settings({})
    assert read_settings(SERVICE_LINKS, port=9000).port == 9000
    with mock.patch.dict(os.environ, SERVICE_LINKS):
        assert main(["migrate", "--database", str(tmp_path / "t.db")]) == 0


@pytest.mark.parametrize("port", ["eighty", "http://localhost:80", "70000"])
def test_a_mistyped_port_is_still_refused(port):
    with pytest.raises(SettingsError, match="TRACKSTOP_PORT"):
        read_settings({"TRACKSTOP_PORT": port})


@pytest.mark.slow
def test_compose_with_an_empty_environment_demands_a_key_that_outlives_a_restart(tmp_path):
    folder, _, name = composed()["TRACKSTOP_ADMIN_KEY_FILE"].rpartition("/")
    assert f"data:{folder}" in SERVER["volumes"]
    variables = composed() | {"TRACKSTOP_ADMIN_KEY_FILE": str(file := tmp_path / name)}
    with Process(str(tmp_path / "t.db"), env=variables) as server:
        secret = file.read_text().strip()
        problem(server.api.get("/v1/experiments"), 401)
        assert ok(server.api.get("/v1/me", headers=bearer(secret)))["role"] == "admin"
        assert str(file) in server.log()
        assert secret not in server.log()
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert with_admin_key(read_settings(variables)).api_keys == (f"first-admin:admin:{secret}",)


@pytest.mark.parametrize("chosen", [{"TRACKSTOP_API_KEYS": "a:read:x"}, {"TRACKSTOP_NO_AUTH": "1"}])
def test_no_key_is_made_for_an_operator_who_has_chosen_otherwise(chosen, tmp_path):
    settings = read_settings(composed(**chosen), admin_key_file=str(tmp_path / "admin.key"))
    assert with_admin_key(settings) == settings
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("content", ["", "short", "0123456789abcdef,b:admin:x", "é" * 20])
def test_a_key_file_that_holds_no_good_secret_stops_the_start(content, tmp_path):
    (file := tmp_path / "admin.key").write_text(content, encoding="utf-8")
    with pytest.raises(SettingsError, match="one secret"):
        with_admin_key(read_settings({}, admin_key_file=str(file)))


def test_compose_passes_on_every_setting_that_it_does_not_decide_itself():
    decided = {"host", "port", "database", "admin_key_file", "accept_sqlite_risk"}
    given = {f"TRACKSTOP_{name.upper()}": name for name in Settings.model_fields.keys() - decided}
    assert given.items() <= composed(**given).items()


def test_compose_keeps_the_database_off_the_network_and_lets_the_server_finish():
    assert COMPOSE["services"]["database"]["network_mode"] == "none"
    longest_stop = SHUTDOWN_SECONDS + LOCK_WAIT_SECONDS + IDLE_WRITE_SECONDS
    assert int(SERVER["stop_grace_period"].removesuffix("s")) > longest_stop
