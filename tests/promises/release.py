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
from tests.support.servers import Threaded, ok
from trackstop import client
from trackstop.cli import main, parser

RELEASED = Path(__file__).with_name("released")
RATES = {"a": 0.1, "b": 0.45, "c": 0.9}
DOSE = {"kind": "dose", "target": 0.4}
BOUNDED = {"family": "bounded", "low": 0, "high": 1}
KINDS = {
    "best": {},
    "known-sd": {"reward": {"family": "gaussian", "sd": 0.5}, "sampling": {"rule": "top_two"}},
    "unknown-sd": {"reward": {"family": "gaussian"}, "expected_effect": 0.4},
    "poisson": {
        "reward": {"family": "poisson"},
        "stopping": {"rule": "intervals"},
        "sampling": {"rule": "lucb"},
    },
    "exponential": {"reward": {"family": "exponential"}, "sampling": {"rule": "greedy"}},
    "epsilon": {"reward": BOUNDED, "goal": {"epsilon": 0.05}},
    "top": {"goal": {"kind": "top", "count": 2}, "sampling": {"rule": "uniform"}},
    "control": {"goal": {"kind": "control", "control": "b"}},
    "racing": {"sampling": {"rule": "racing"}, "stopping": {"threshold": "informational"}},
    "window": {"window": {"seconds": 3600}},
    "betting": {"stopping": {"rule": "betting"}},
    "manual": {"stopping": {"rule": "betting"}, "reward": BOUNDED, "rounds": "manual"},
    "dose": {"goal": DOSE, "sampling": {"rule": "tracking"}},
    "boin": {"goal": DOSE, "max_observations": 30},
}


def flags():
    commands = parser()._subparsers._group_actions[0].choices
    return {
        name: sorted(
            each for action in command._actions for each in action.option_strings or [action.dest]
        )
        for name, command in commands.items()
    }


def answer(experiment, assignments, chance):
    def reward(rate):
        if experiment.id == "exponential":
            return chance.expovariate(1 / rate)
        if experiment.id.endswith("-sd"):
            return chance.gauss(rate, 0.5)
        return int(chance.random() < rate)

    batch = [
        {"assignment_id": each["id"], "reward": reward(RATES[each["arm"]])}
        for each in assignments
        if each["id"]
    ]
    return experiment.tell_many(batch)["decision"]


def freeze(server):
    """Run every kind of experiment part of the way, with each kind of record."""
    chance, experiments = random.Random(1), []
    for name, design in KINDS.items():
        experiment = server.api.create(RATES, id=name, name=f"Frozen {name}", delta=1e-3, **design)
        answer(experiment, asked := experiment.ask_many(3 if name == "boin" else 24), chance)
        experiment.correct(assignment_id=asked[0]["id"], reward=1)
        experiments.append(experiment)
    server.advance(4000)
    for experiment in experiments:
        if experiment.id in ("best", "manual"):
            ok(
                experiment.put(
                    "day", {"a": (30, 2, 2), "b": (30, 17, 17), "c": (30, 22, 22)}, round=1
                )
            )
            ok(experiment.post("rounds"))
        if experiment.id == "control":
            ok(experiment.post("imports", content=b"arm,reward\na,0\nc,1\n"))
        ok(
            experiment.post(
                "assignments", {"unit": "waiting"}, headers={"Idempotency-Key": "kept"}
            ),
            201,
        )
    return {"clock": server.clock(), "experiments": [each.read() for each in experiments]}


def write(folder):
    if folder.exists():
        sys.exit(f"{folder} exists, and what was released cannot change: raise the version first")
    with tempfile.TemporaryDirectory() as scratch, Threaded(f"{scratch}/t.db") as server:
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
