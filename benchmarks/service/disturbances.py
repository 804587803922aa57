"""What one careless caller may do to a server. Each runs once a second in a process of its own."""

import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import cache
from http.client import HTTPConnection
from uuid import uuid4

from benchmarks.service.rig import HEADERS, SECRET

FLAGS = "/ofrep/v1/evaluate/flags"
VISITOR = {"context": {"targetingKey": "visitor"}}


def status(port, path, body=b"", **headers):
    """The answer is read and thrown away."""
    with closing(HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        connection.request("POST", path, body, HEADERS | headers)
        response = connection.getresponse()
        while response.read(2**20):
            pass
        return response.status


@cache
def floods():
    fields = ",".join(f'"{number:x}":0' for number in range(1_600_000))
    return b'{"means":[' + b'"",' * 5_000_000 + b'""]}', f"{{{fields}}}".encode()


def flood(port):
    assert [status(port, "/v1/plans", body) for body in floods()] == [422, 422]


def write_to_the_locked(port, path, stack):
    """Ten more requests, whose answers are not awaited."""
    for _ in range(10):
        connection = stack.enter_context(closing(HTTPConnection("127.0.0.1", port)))
        connection.request("POST", path, b"", HEADERS)


def ask_for_payloads(port, path):
    assert status(port, path, b'{"count":10000}', **{"Idempotency-Key": str(uuid4())}) == 201


def stall(port, stack):
    """A 32 MiB header, and five more bodies that stop after 15 MB."""
    with ExitStack() as own:
        peer = own.enter_context(socket.create_connection(("127.0.0.1", port)))
        peer.sendall(b"GET /healthz HTTP/1.1\r\nX: " + b"x" * 2**25)
        assert peer.recv(12) == b"HTTP/1.1 431"
    head = f"POST /v1/plans HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {SECRET}\r\n"
    head += "Content-Type: application/json\r\nContent-Length: 16000000\r\n\r\n"
    for _ in range(5):
        peer = stack.enter_context(socket.create_connection(("127.0.0.1", port)))
        peer.sendall(head.encode() + b" " * 15_000_000)


def load_pages(port):
    with ThreadPoolExecutor(60) as pool:
        answers = pool.map(lambda _: status(port, FLAGS, json.dumps(VISITOR)), range(60))
        assert set(answers) == {200}


def every_second(action, times):
    for _ in range(times):
        started = time.monotonic()
        action()
        time.sleep(max(started + 1 - time.monotonic(), 0))
