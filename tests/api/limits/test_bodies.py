import json
import random
import socket
from contextlib import ExitStack

import pytest
from pydantic import ValidationError

from tests.support.servers import Threaded, ok, problem, wait_for
from trackstop.api.limits import body, shape
from trackstop.api.problems import ProblemError
from trackstop.api.route import Route
from trackstop.experiments.schemas.faults import hasty
from trackstop.experiments.schemas.requests import NewExperiment
from trackstop.planning.planner import PlanRequest

JSON = {"Content-Type": "application/json"}
FLOODS = [
    b'{"means": [' + b'"",' * 20_000,
    b"{" + b"".join(b'"k%d": 0,' % number for number in range(20_000)),
    b'{"arms": [' + (b"[" + b"0," * 999 + b"0],") * 510,
]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Threaded(str(tmp_path_factory.mktemp("limits") / "t.db")) as running:
        yield running


def begin(server, stack, path, content, method="POST", length=15_000_000):
    peer = stack.enter_context(socket.create_connection(server.socket.getsockname(), timeout=60))
    head = f"{method} {path} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    peer.sendall(f"{head}Content-Length: {length}\r\n\r\n".encode() + content)
    return peer


def test_every_route_refuses_a_flood_before_the_rest_of_it_has_been_sent(server):
    routes = [each for each in server.app.routes if isinstance(each, Route) and each.body_field]
    assert len(routes) > 15
    for route in routes:
        for flood in FLOODS:
            with ExitStack() as stack:
                path = route.path_format.format(id="any", key="k")
                status = begin(server, stack, path, flood, *route.methods).recv(12)[-3:]
                assert status == (b"400" if "ofrep" in path else b"422"), path


def any_value(chance, depth=0):
    kind, size = chance.random(), chance.randrange(1, 7)
    if depth > 3 or (depth and kind < 0.4):
        return "".join(chance.choices('"\\,[]{}x', k=size - 1))
    members = [any_value(chance, depth + 1) for _ in range(size)]
    return members if kind < 0.7 else {f'{n}\\",': each for n, each in enumerate(members)}


def widths(value):
    members = list(value.values()) if isinstance(value, dict) else value
    return (
        [] if isinstance(value, str) else [len(members), *(w for m in members for w in widths(m))]
    )


def test_values_are_counted_exactly_wherever_the_chunks_end(monkeypatch):
    chance = random.Random(1)
    for _ in range(200):
        value, counted = any_value(chance), shape.Shape()
        text, step = json.dumps(value).encode(), chance.randrange(1, 9)
        for start in range(0, len(text), step):
            counted.add(text[start : start + step])
        assert counted.values == sum(widths(value))
        with monkeypatch.context() as patch:
            patch.setattr(shape, "MOST_MEMBERS", max(widths(value)))
            counted.finish()
            patch.setattr(shape, "MOST_MEMBERS", max(widths(value)) - 1)
            with pytest.raises(ProblemError):
                counted.finish()


def test_a_large_body_is_left_at_its_first_bad_item_and_a_good_one_reads_the_same(api):
    bad = {"design": {"arms": [{"name": "a", "x": 1}] * 5000}, "means": [""] * 5000}
    with pytest.raises(ValidationError) as raised:
        hasty(PlanRequest).validate_python(bad)
    assert raised.value.error_count() < 20
    pointers = [each["pointer"] for each in problem(api.post("/v1/plans", json=bad), 422)["errors"]]
    assert {"/design/arms/0/x", "/means/0"} <= set(pointers)
    unknown = {f"k{number}": 0 for number in range(5000)}
    assert "fields" in problem(api.post("/v1/experiments", json=unknown), 422)["detail"]
    good = {"arms": ["a", {"name": "b", "payload": {"type": "list"}}], "seed": 1}
    assert hasty(NewExperiment).validate_python(good) == NewExperiment.model_validate(good)


def test_a_payload_is_measured_without_spaces(api):
    api.create(["a", {"name": "b", "payload": [1] * 8191}])
    over = {"arms": ["a", {"name": "b", "payload": [1] * 8192}]}
    assert "16,384" in problem(api.post("/v1/experiments", json=over), 422)["detail"]


def test_stalled_bodies_share_an_allowance_of_memory_and_are_timed_out(server, monkeypatch):
    monkeypatch.setattr(body, "IN_MEMORY", 100_000)
    bodies, experiment = server.app.state.context.bodies, server.api.create()
    with ExitStack() as stack:
        first, *_ = (begin(server, stack, "/v1/plans", b" " * 60_000) for _ in range(5))
        assert len(experiment.ask_many(1)) == 1
        assert 0 < wait_for(lambda: bodies.held) <= 100_000
        units = [f"{number:0100}" for number in range(3000)]
        served = ok(experiment.post("assignments/batch", {"units": units}))["assignments"]
        assert [each["unit"] for each in served] == units
        monkeypatch.setattr(body, "SILENCE_SECONDS", 0.05)
        for peer in (first, begin(server, stack, "/v1/plans", b"")):
            if peer is first:
                peer.sendall(b" ")
            assert peer.makefile("rb").read().startswith(b"HTTP/1.1 408")
    wait_for(lambda: bodies.held == 0)
