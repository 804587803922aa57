"""Servers and load generators for the service benchmark. All traffic stays on loopback."""

import http.client
import itertools
import json
import random
import statistics
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from tests.support.postgres import free_port
from tests.support.servers import Process, wait_for

SECRET = "benchmark-secret"
HEADERS = {"Authorization": f"Bearer {SECRET}", "Content-Type": "application/json"}
_chance = random.Random(1)
_names = (f"run{number}-" for number in itertools.count())


class Speed(NamedTuple):
    rate: float
    p50: float
    p99: float

    @classmethod
    def of(cls, seconds, each=1):
        cuts = statistics.quantiles(seconds, n=100, method="inclusive")
        return cls(each * len(seconds) / sum(seconds), cuts[49] * 1000, cuts[98] * 1000)


class Caller:
    """One keep-alive connection, with less overhead than a full HTTP client."""

    def __init__(self, port, secret=SECRET):
        self.connection = http.client.HTTPConnection("127.0.0.1", port)
        self.secret, self.headers = secret, HEADERS | {"Authorization": f"Bearer {secret}"}

    def another(self):
        """A further connection with the same key."""
        return Caller(self.connection.port, self.secret)

    def send(self, method, path, body=b"", parse=True):
        self.connection.request(
            method,
            path,
            body if isinstance(body, bytes) else json.dumps(body).encode(),
            self.headers,
        )
        response = self.connection.getresponse()
        answer = response.read()
        assert response.status < 300, answer
        return json.loads(answer) if parse and answer else None

    def create(self, experiments=1, vary=lambda number: {}, **fields):
        """Default designs with these fields, and those that `vary` gives for each one's number.

        `arms` is how many there are. Returns the prefix of the ids.
        """
        prefix = next(_names)
        for number in range(experiments):
            design = {"id": f"{prefix}{number}", "arms": 5} | fields | vary(number)
            design["arms"] = [f"{number}-{arm}" for arm in range(design["arms"])]
            self.send("POST", "/v1/experiments", design)
        return prefix

    def post(self, prefix, route, body=b""):
        return self.send("POST", f"/v1/experiments/{prefix}0/{route}", body)


@contextmanager
def trackstop(database):
    # The file is thrown away, so two replicas may share it on any version of SQLite.
    env = {
        "TRACKSTOP_API_KEYS": f"benchmark:admin:{SECRET}",
        "TRACKSTOP_ACCEPT_SQLITE_RISK": "true",
    }
    with Process(database, env=env) as server:
        yield server


@contextmanager
def empty_route():
    port = free_port()
    command = [sys.executable, "-m", "uvicorn", "benchmarks.service.empty:app", "--port", str(port)]
    with subprocess.Popen([*command, "--log-level", "warning"]) as process:

        def answers():
            with suppress(OSError):
                return Caller(port).send("GET", "/") == {}

        try:
            wait_for(answers)
            yield port
        finally:
            process.terminate()


def load(port, seconds, mode, prefix="-", experiments=1):
    """64 connections from wrk."""
    script = Path(__file__).with_name("load.lua")
    command = ["wrk", "-t1", "-c64", f"-d{seconds}s", "-s", script, f"http://127.0.0.1:{port}"]
    arguments = ["--", mode, SECRET, prefix, str(experiments)]
    printed = subprocess.run(command + arguments, check=True, capture_output=True, text=True).stdout
    result = json.loads(printed.splitlines()[-1])
    assert not result.pop("errors"), printed
    return Speed(**result)


def show(name, speed, note=""):
    print(f"{name:<44}{speed.rate:>10,.0f}{speed.p50:>9.2f}{speed.p99:>9.2f}  {note}", flush=True)


def compare(name, speed, yardstick):
    show(name, speed, f"{speed.rate / yardstick.rate:.2f}")


def reward():
    return int(_chance.random() < 0.1)


def cycle(caller, prefix, other=None):
    assignment = caller.post(prefix, "assignments")
    outcome = {"assignment_id": assignment["id"], "reward": reward()}
    (other or caller).post(prefix, "observations", outcome)


def timed(action, *arguments):
    started = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - started


def resident_megabytes(process, field="VmRSS"):
    fields = dict(
        line.split(":", 1) for line in Path(f"/proc/{process.pid}/status").read_text().splitlines()
    )
    return int(fields[field].split()[0]) / 1024
