"""A server with keys, callers who hold them, and a receiver of webhooks on loopback."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.servers import Api, Threaded, ok, wait_for

ROOT_KEY = "ops:admin:root-secret"


def bearer(secret):
    return {"Authorization": f"Bearer {secret}"}


@contextmanager
def keyed(database, **settings):
    """Its `api` holds the environment's admin key."""
    with Threaded(database, **{"api_keys": ROOT_KEY} | settings) as server:
        server.api.headers.update(bearer("root-secret"))
        yield server


def team(server, name, prefix=None, role="admin", maker=None):
    """A client with a new key. Unless another client is its `maker`, the server's admin is."""
    made = ok(
        (maker or server.api).post("/v1/keys", json={"name": name, "role": role, "prefix": prefix}),
        201,
    )
    return Api(server.url, headers=bearer(made["secret"]))


class Receiver(ThreadingHTTPServer):
    """Answers with `statuses` in turn, then 204. A shut `gate` keeps its callers waiting."""

    def __init__(self, *statuses, tls=None, **headers):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.statuses, self.extra, self.received = list(statuses), headers, []
        self.url, self.gate = f"http://127.0.0.1:{self.server_port}/hook", threading.Event()
        self.gate.set()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.gate.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, address):
        """A sender that has been killed takes no answer."""

    def events(self, count):
        wait_for(lambda: len(self.received) >= count)
        return [json.loads(body) for _, body in self.received]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        receiver, body = self.server, self.rfile.read(int(self.headers["Content-Length"]))
        receiver.received.append((dict(self.headers), body))
        receiver.gate.wait(60)
        self.send_response(receiver.statuses.pop(0) if receiver.statuses else 204)
        for name, value in receiver.extra.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()

    def log_message(self, *arguments):
        pass
