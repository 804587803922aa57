"""Clients that offer HTTP/2 over plain HTTP are served in HTTP/1.1, with their bodies."""

import json
import re
import shutil
import socket
import subprocess
from pathlib import Path
from unittest import mock

import pytest
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from tests.support import servers
from tests.support.databases import unavailable
from tests.support.servers import Threaded, ok
from trackstop.api.limits import body as bodies

H2C = "Connection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\nHTTP2-Settings: AAMAAABk\r\n"
LAST = b"GET /healthz HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Threaded(str(tmp_path_factory.mktemp("upgrades") / "t.db")) as running:
        yield running


def run(program, *arguments):
    if not shutil.which("javac" if program == "java" else program):
        unavailable(f"{program} was not found")
    return subprocess.check_output([program, *arguments], text=True, timeout=120)


def curl(url, *options):
    return json.loads(run("curl", "--silent", "--noproxy", "*", "--http2", *options, url))


def request(path, body, offer=H2C, *, chunked=False, method="POST"):
    framing = "Transfer-Encoding: chunked" if chunked else f"Content-Length: {len(body)}"
    content = f"{len(body):x}\r\n{body}\r\n0\r\n\r\n" if chunked else body
    head = f"{method} {path} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    return f"{head}{offer}{framing}\r\n\r\n{content}".encode()


def statuses(server, *pieces):
    with socket.create_connection(server.socket.getsockname(), timeout=60) as peer:
        peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for piece in pieces:
            peer.sendall(piece)
        with peer.makefile("rb") as answers:
            return [int(each) for each in re.findall(rb"HTTP/1.1 (\d+)", answers.read())]


def units(experiment):
    return [each["unit"] for each in ok(experiment.get("assignments"))["items"]]


def test_curl_stops_an_experiment_on_the_arm_that_it_names(server):
    experiment = server.api.create(["blue", "green"])
    json_body = ["--header", "Content-Type: application/json", "--data", '{"serve": "green"}']
    assert curl(f"{server.url}{experiment.path}/stop", *json_body)["stop"]
    assert experiment.ask("ann")["arm"] == "green"


def test_curl_uploads_a_file_that_takes_many_packets(server, tmp_path):
    (file := tmp_path / "outcomes.csv").write_text("arm,reward\n" + "a,1\nb,0\na,0\nb,1\n" * 20_000)
    url = f"{server.url}{server.api.create().path}/imports"
    assert curl(url, "--data-binary", f"@{file}")["accepted"] == 80_000


@pytest.mark.slow
def test_javas_default_client_enrols_one_unit_once(server):
    experiment, source = server.api.create(), Path(__file__).with_name("Post.java")
    printed = run("java", source, f"{server.url}{experiment.path}/assignments", '{"unit": "ann"}')
    assert [json.loads(line)["unit"] for line in printed.splitlines()] == ["ann"] * 3
    assert units(experiment) == ["ann"]


@pytest.mark.parametrize("piece_size", [1, 7, 10_000])
@pytest.mark.parametrize("chunked", [False, True])
@pytest.mark.parametrize("offer", [H2C, "Connection: upgrade\r\nUpgrade: websocket\r\n"])
def test_requests_keep_their_bodies_however_the_bytes_arrive(server, offer, chunked, piece_size):
    experiment = server.api.create()
    path = f"{experiment.path}/assignments"
    asks = (request(path, json.dumps({"unit": unit}), offer, chunked=chunked) for unit in "xyx")
    sent = b"".join(asks) + LAST
    pieces = (sent[start : start + piece_size] for start in range(0, len(sent), piece_size))
    assert statuses(server, *pieces) == [201, 201, 200, 200]
    assert units(experiment) == ["x", "y"]


def test_an_offer_on_the_last_request_of_a_connection_keeps_its_body(server):
    experiment, offer = server.api.create(), "Connection: close, upgrade\r\nUpgrade: h2c\r\n"
    sent = request(f"{experiment.path}/assignments", '{"unit": "ann"}', offer)
    assert statuses(server, sent + b"ignored") == [201]
    assert units(experiment) == ["ann"]


def test_a_body_is_never_taken_for_the_next_request(server):
    experiment = server.api.create()
    body = request(f"{experiment.path}/assignments", "{}", offer="").decode()
    head, _, rest = request("/v1/experiments", body).partition(b"\r\n\r\n")
    assert statuses(server, head + b"\r\n\r\n", rest, LAST) == [400, 200]
    assert units(experiment) == []


def test_a_request_for_a_tunnel_is_refused(server):
    assert statuses(server, b"CONNECT /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n") == [400]


@pytest.mark.parametrize("offer", [H2C, ""])
@pytest.mark.parametrize(("method", "route"), [("POST", "/stop"), ("DELETE", "")])
def test_a_body_that_never_comes_changes_nothing(server, monkeypatch, offer, method, route):
    monkeypatch.setattr(bodies, "SILENCE_SECONDS", 0.05)
    experiment = server.api.create()
    sent = request(experiment.path + route, "{}", offer, method=method)
    assert statuses(server, sent.removesuffix(b"{}")) == [408]
    assert not experiment.decision()["stop"]


@pytest.mark.parametrize("chunked", [False, True])
def test_under_a_server_that_drops_the_body_the_request_is_refused(tmp_path, chunked):
    with mock.patch.object(servers, "Connection", HttpToolsProtocol):
        stock = Threaded(str(tmp_path / "t.db"))
    with stock:
        experiment, offer = stock.api.create(), "Connection: close, upgrade\r\nUpgrade: h2c\r\n"
        sent = request(f"{experiment.path}/stop", '{"serve": "b"}', offer, chunked=chunked)
        assert statuses(stock, sent) == [400]
        assert not experiment.decision()["stop"]
