"""Servers that start in a moment, because they are forked from a process that has imported them."""

import http.client
import json
import multiprocessing
import os
import random
import time
from collections import Counter
from contextlib import closing, suppress

from tests.support.postgres import free_port
from tests.support.servers import wait_for
from trackstop.server import serve
from trackstop.settings import Settings

PATIENCE_SECONDS = 120
_processes = multiprocessing.get_context("forkserver")
_processes.set_forkserver_preload(["__main__", __name__, "trackstop.kinds.comparison.kind"])


def _serve(database, port, log):
    with open(log, "ab") as errors:  # noqa: PTH123
        os.dup2(errors.fileno(), 2)
    serve(Settings.read(database=database, port=port, log_level="warning"))


class Replica:
    def __init__(self, database, log):
        self.port = free_port()
        self._arguments = database, self.port, log

    def start(self):
        self._process = _processes.Process(target=_serve, args=self._arguments)
        self._process.start()

    def wait_until_ready(self):
        def is_ready():
            assert self._process.is_alive(), "a replica has ended by itself"
            with suppress(OSError):
                return self.request("GET", "/readyz")[0] == 200

        wait_for(is_ready)

    def kill(self):
        self._process.kill()
        self._process.join()

    def request(self, method, path, body=None, key=None):
        headers = {"Content-Type": "application/json"} | ({"Idempotency-Key": key} if key else {})
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, 60)) as connection:
            connection.request(method, path, body and json.dumps(body), headers)
            response = connection.getresponse()
            return response.status, response.read()


class Balancer:
    """Sends each try to any replica, and tries again as the documentation says."""

    def __init__(self, replicas):
        self._replicas = replicas
        self.cut_off = Counter()
        """By route: the tries that a replica had accepted, and never answered."""

    def send(self, method, path, body=None, key=None, *, first=None, allowed=(200, 201)):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < deadline:
            replica, first = first or random.choice(self._replicas), None
            try:
                status, answer = replica.request(method, path, body, key)
            except ConnectionRefusedError:
                pass
            except (OSError, http.client.HTTPException):
                self.cut_off[path.rpartition("/")[2]] += 1
            else:
                if status != 503:
                    assert status in allowed, (path, status, answer)
                    return status, answer
            time.sleep(0.01)
        raise AssertionError(f"no replica has answered {path}")

    def json(self, *request, **options):
        return json.loads(self.send(*request, **options)[1])
