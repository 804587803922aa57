"""Records what a release promises: `python -m tests.promises.release`.

It writes the OpenAPI document, the commands' flags, the client's signatures and a mid-run database
into a new folder under `released`. Those files are never changed afterwards.
"""

import json
import shutil
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path
from unittest import mock

from tests.promises import signatures
from tests.promises.freezing import fill
from tests.support.servers import Timeless, ok
from tests.support.teams import ROOT_KEY, Receiver, bearer
from trackstop import client
from trackstop.api.application import create_app
from trackstop.cli import parser
from trackstop.experiments.runtime import service
from trackstop.settings import Settings
from trackstop.storage.backup import backup

RELEASED = Path(__file__).with_name("released")
SETTINGS = {"webhook_hosts": "127.0.0.1", "site_rate": 0}


def flags():
    commands = parser()._subparsers._group_actions[0].choices
    return {
        name: sorted(
            each for action in command._actions for each in action.option_strings or [action.dest]
        )
        for name, command in commands.items()
    }


def freeze(file):
    """Save a mid-run database, and give what the server then says of it."""
    with (
        tempfile.TemporaryDirectory() as scratch,
        Receiver() as receiver,
        # The timekeeper would empty the inboxes and finish the deletions before the backup.
        mock.patch.object(service, "TICK_SECONDS", 3600),
        Timeless(f"{scratch}/t.db", api_keys=ROOT_KEY, **SETTINGS) as server,
    ):
        api = server.api
        api.headers.update(bearer("root-secret"))
        secrets = fill(server, receiver)
        backup(server.database, file)
        names = [each["id"] for each in ok(api.get("/v1/experiments?limit=100"))["items"]]
        reads = [
            *("/v1/keys", "/v1/exclusions", "/v1/experiments/warehouse/warehouse"),
            *(f"/v1/experiments/{name}/patients" for name in ("amended", "backfill", "expansion")),
            f"/api/features/{secrets['site_key']}",
        ]
        hooks = ok(api.get("/v1/webhooks"))["items"]
        return secrets | {
            "clock": server.clock(),
            "webhooks": [each["id"] for each in hooks],
            "health": [each["health"] for each in hooks],
            "experiments": [
                ok(api.get(f"/v1/experiments/{name}")) for name in (*names, "phased~1")
            ],
            "reads": {path: ok(api.get(path)) for path in reads},
        }


def write(folder):
    if folder.exists():
        sys.exit(f"{folder} exists, and what was released cannot change: raise the version first")
    # A run that fails leaves no folder behind.
    with tempfile.TemporaryDirectory() as scratch:
        files = {
            "openapi": create_app(Settings()).openapi(),
            "flags": flags(),
            "client": signatures.of_package(client),
            "experiments": freeze(Path(scratch, "database.sqlite")),
        }
        for name, content in files.items():
            text = json.dumps(content, indent=1, ensure_ascii=False)
            Path(scratch, f"{name}.json").write_text(f"{text}\n", encoding="utf-8")
        shutil.copytree(scratch, folder, copy_function=shutil.copyfile)
        folder.chmod(0o755)


if __name__ == "__main__":
    write(RELEASED / version("trackstop"))
