"""Records what a release promises: `python -m tests.promises.release`.

It writes the OpenAPI document, the commands' flags, the client's signatures and a mid-run database
into a new folder under `released`. Those files are never changed afterwards.
"""

import json
import random
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

from tests.promises import signatures
from tests.promises.kinds import KINDS, RATES, answer, enrol, play
from tests.support.servers import Threaded, ok
from trackstop import client
from trackstop.cli import main, parser

RELEASED = Path(__file__).with_name("released")
KEPT = {"Idempotency-Key": "kept"}


def flags():
    commands = parser()._subparsers._group_actions[0].choices
    return {
        name: sorted(
            each for action in command._actions for each in action.option_strings or [action.dest]
        )
        for name, command in commands.items()
    }


def freeze(server):
    """Run every kind of experiment part of the way, with each kind of record."""
    chance, api = random.Random(1), server.api
    api.headers["Authorization"] = "Bearer first"
    key = ok(api.post("/v1/keys", json={"name": "frozen", "role": "admin"}))["secret"]
    api.headers["Authorization"] = f"Bearer {key}"
    # No experiment has this prefix, so nothing is ever sent.
    hook = ok(api.post("/v1/webhooks", json={"url": "http://127.0.0.1/", "prefix": "none-"}))
    kinds = {
        name: api.create(id=name, name=f"Frozen {name}", delta=1e-3, **{"arms": RATES} | design)
        for name, design in KINDS.items()
    }
    asked = {experiment: enrol(experiment, 24) for experiment in kinds.values()}
    play(server, asked, chance)
    for experiment, assignments in asked.items():
        experiment.correct(assignment_id=assignments[0]["id"], reward=1)
    for name in ("best", "manual"):
        totals = {"a": (30, 2, 2), "b": (30, 17, 17), "c": (30, 22, 22)}
        ok(kinds[name].put("day", totals, round=1))
        ok(kinds[name].post("rounds"))
    ok(kinds["control"].post("imports", content=b"arm,reward\na,0\nc,1\n"))
    kinds["crm"].change(max_observations=33, note="amended")
    answer(kinds["steered"], [kinds["steered"].ask("erased")], chance)
    ok(api.post("/v1/erasures", json={"unit": "erased"}))
    kinds["steered"].change(overrides={"tester": "a"}, disabled=["b"])
    for experiment in kinds.values():
        ok(experiment.post("assignments", {"unit": "waiting"}, headers=KEPT), 201)
    return {
        "clock": server.clock(),
        "key": key,
        "webhooks": [hook["id"]],
        "experiments": [each.read() for each in kinds.values()],
    }


def write(folder):
    if folder.exists():
        sys.exit(f"{folder} exists, and what was released cannot change: raise the version first")
    settings = {"api_keys": "ops:admin:first", "webhook_hosts": "127.0.0.1"}
    with (
        tempfile.TemporaryDirectory() as scratch,
        Threaded(f"{scratch}/t.db", **settings) as server,
    ):
        files = {
            "openapi": ok(server.api.get("/openapi.json")),
            "flags": flags(),
            "client": signatures.of_package(client),
            "experiments": freeze(server),
        }
        folder.mkdir()
        assert main(["backup", str(folder / "database.sqlite"), "--database", server.database]) == 0
    for name, content in files.items():
        (folder / f"{name}.json").write_text(
            json.dumps(content, indent=1, ensure_ascii=False) + "\n"
        )


if __name__ == "__main__":
    write(RELEASED / version("trackstop"))
