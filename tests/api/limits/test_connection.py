import socket

import pytest

from tests.support.servers import Threaded, ok, problem, wait_for
from trackstop.api.limits import connection

HEAD = b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Threaded(str(tmp_path_factory.mktemp("limits") / "t.db")) as running:
        yield running


def until_closed(server, sent):
    with socket.create_connection(server.socket.getsockname(), timeout=60) as peer:
        peer.sendall(sent)
        with peer.makefile("rb") as answer:
            return answer.read()


@pytest.mark.parametrize(
    "sent",
    [
        HEAD + b"X: " + b"x" * 2**21,
        HEAD + b"X: " + b"x" * 70_000 + b"\r\n\r\n",
        HEAD + b"X: y\r\n" * 20_000 + b"\r\n",
        b"GET /?" + b"x" * 70_000 + b" HTTP/1.1\r\n\r\n",
    ],
    ids=["endless", "whole", "many", "url"],
)
def test_a_head_past_the_limit_is_refused(server, sent):
    assert until_closed(server, sent).startswith(b"HTTP/1.1 431")


def test_the_limit_counts_neither_a_body_nor_earlier_requests(api):
    experiment, padded = api.create(), {"X-Padding": "x" * 60_000}
    for _ in range(3):
        ok(experiment.post("assignments/batch", {"units": ["u" * 200] * 1000}, headers=padded))
    problem(api.get("/healthz", headers={"X": "x" * 70_000}), 431, "headers_too_large")


@pytest.mark.parametrize(
    ("sent", "statuses"),
    [
        (b"", []),
        (b"\r\n", [408]),
        (HEAD, [408]),
        (HEAD + b"\r\n" + HEAD, [200, 408]),
        (HEAD + b"Content-Length: 9\r\n\r\nhalf", [200]),
    ],
)
def test_a_peer_that_stops_sending_is_dropped(server, monkeypatch, sent, statuses):
    monkeypatch.setattr(connection, "HEAD_SECONDS", 0.05)
    if not sent:
        monkeypatch.setattr(server.server.config, "timeout_keep_alive", 0.05)
    answers = until_closed(server, sent).split(b"HTTP/1.1 ")[1:]
    assert [int(each[:3]) for each in answers] == statuses


def test_a_peer_that_stops_reading_is_dropped(server, monkeypatch):
    monkeypatch.setattr(connection, "UNREAD_SECONDS", 0.05)
    experiment = server.api.create([{"name": name, "payload": "x" * 16_000} for name in "ab"])
    head = f"POST {experiment.path}/assignments/batch HTTP/1.1\r\nHost: localhost\r\n"
    rest = 'Content-Type: application/json\r\nContent-Length: 14\r\n\r\n{"count":4000}'
    with socket.create_connection(server.socket.getsockname()) as peer:
        peer.sendall((head + rest).encode())
        wait_for(lambda: experiment.decision()["pending"])
        open_now = server.server.server_state.connections
        wait_for(lambda: all(each.client != peer.getsockname() for each in list(open_now)))
