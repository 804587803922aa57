"""What the noisy team does. Each trouble sets itself up, and gives the steps that it repeats, one
for each of its callers. It uses the public API, and a port of its own on loopback."""

import http.client
import json
import random
import socket
import time
from contextlib import closing, suppress
from functools import partial

from benchmarks.service.rig import Caller
from benchmarks.trees.shapes import game

DOSES = [str(dose) for dose in range(1, 11)]
PARAMETERS, POINTS = 8, 700
EXPORTED_UNITS = 20_000
WEBHOOKS, BACKLOG = 25, 3000


def _create(caller, name, **design):
    caller.send("POST", "/v1/experiments", {"id": f"noisy-{name}", **design})
    return f"/v1/experiments/noisy-{name}"


def _begin(caller, method, path, body=None, **headers):
    """A request whose answer nobody has begun to read."""
    peer = http.client.HTTPConnection("127.0.0.1", caller.connection.port)
    peer.connect()
    peer.sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    peer.request(method, path, body, caller.headers | headers)
    return peer


def pathways(caller: Caller, stack):
    """Four readers of a model-based trial's pathways, five cohorts deep."""
    design = {"goal": {"kind": "dose", "target": 0.3}, "max_observations": 90}
    path = _create(caller, "trial", arms=DOSES, sampling={"rule": "crm"}, **design)
    read = f"{path}/pathways?cohorts=5"
    return [partial(caller.another().send, "GET", read, parse=False) for _ in range(4)]


def wide_reads(caller: Caller, stack):
    """Four readers of an experiment with 5,000 arms."""
    path = _create(caller, "wide", arms=[str(arm) for arm in range(5000)])
    return [partial(caller.another().send, "GET", path, parse=False) for _ in range(4)]


def space(caller: Caller, name, parameters, points):
    """A step that asks for a point, posts its reward, and reads the decision."""
    chance, names = random.Random(name), [f"x{number}" for number in range(parameters)]
    ranges = {each: {"low": 0, "high": 1} for each in names}
    design = {"id": name, "space": ranges, "reward": {"family": "gaussian", "sd": 0.1}}
    caller.send("POST", "/v1/experiments", design | {"max_observations": 100_000})
    path = f"/v1/experiments/{name}"

    def reward(point):
        return chance.gauss(-sum((value - 0.3) ** 2 for value in point.values()), 0.1)

    first = [{each: chance.random() for each in names} for _ in range(points)]
    waiting = [{"point": point, "reward": reward(point)} for point in first]

    def step():
        if waiting:
            caller.send("POST", f"{path}/observations/batch", {"observations": waiting})
            waiting.clear()
        asked = caller.send("POST", f"{path}/assignments")
        outcome = {"assignment_id": asked["id"], "reward": reward(asked["point"])}
        caller.send("POST", f"{path}/observations", outcome)

    return step


def large_spaces(caller: Caller, stack):
    """Six searches, each with ten evaluations a second. They always have a fit due."""

    def paced(step):
        step()
        time.sleep(0.1)

    steps = [space(caller.another(), f"noisy-space-{n}", PARAMETERS, POINTS) for n in range(6)]
    return [partial(paced, step) for step in steps]


def abandoned_plans(caller: Caller, stack):
    """Two callers who each ask for a large tree's plan, and hang up after half a second."""
    chance = random.Random(1)
    tree, means = game([[[chance.random() for _ in range(8)] for _ in range(8)] for _ in range(8)])
    design = {"arms": list(means), "goal": {"kind": "move", "tree": tree}}
    body = json.dumps({"design": design, "means": list(means.values())})

    def step():
        with closing(_begin(caller, "POST", "/v1/plans", body)) as peer:
            peer.sock.settimeout(0.5)
            with suppress(TimeoutError):
                assert (answer := peer.getresponse()).status == 200, answer.read()

    return [step, step]


def slow_transfers(caller: Caller, stack):
    """Eight uploads that send ten bytes a second, and four downloads that read nothing."""
    path = _create(caller, "files", arms=["a", "b"])
    for batch in range(EXPORTED_UNITS // 10_000):
        units = [f"{batch}-{number}".ljust(250, "x") for number in range(10_000)]
        caller.send("POST", f"{path}/assignments/batch", {"units": units}, parse=False)
    peers = []

    def step():
        if not peers:
            length = {"Content-Length": "1000000"}
            peers.extend(_begin(caller, "POST", f"{path}/imports", **length) for _ in range(8))
            peers.extend(_begin(caller, "GET", f"{path}/export") for _ in range(4))
        for peer in peers[:8]:
            peer.send(b"a")
        time.sleep(0.1)

    return [step]


def webhook_backlog(caller: Caller, stack):
    """A team's 25 webhooks have 3,000 messages for a port that refuses every connection."""
    closed = stack.enter_context(socket.socket())
    closed.bind(("127.0.0.1", 0))
    hook = {"url": f"http://127.0.0.1:{closed.getsockname()[1]}/", "prefix": "noisy-hooked"}
    for _ in range(WEBHOOKS):
        made = caller.send("POST", "/v1/webhooks", hook)
        stack.callback(caller.another().send, "DELETE", f"/v1/webhooks/{made['id']}")
    path = _create(caller, "hooked", arms=["a", "b"])
    for _ in range(BACKLOG // WEBHOOKS // 2):
        caller.send("POST", f"{path}/stop")
        caller.send("POST", f"{path}/reopen", {"note": "Again."})
    return []


TROUBLES = {
    "pathways": pathways,
    "reads": wide_reads,
    "plans": abandoned_plans,
    "transfers": slow_transfers,
    "webhooks": webhook_backlog,
    # Their fits go on after their callers have left, so these come last.
    "spaces": large_spaces,
}
