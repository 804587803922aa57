"""Real servers on loopback: in a thread, where a test can set the clock, or as a process."""

import asyncio
import hashlib
import json
import os
import secrets
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections import defaultdict
from contextlib import closing, suppress
from functools import cache
from itertools import count
from pathlib import Path
from unittest import mock

import httpx
import uvicorn

from tests.support.postgres import free_port
from trackstop.api.application import create_app
from trackstop.api.limits.connection import Connection
from trackstop.experiments.schemas.clock import SECOND, system_clock
from trackstop.settings import Settings
from trackstop.storage.database import Database
from trackstop.storage.schema import migrate


class Api(httpx.Client):
    def __init__(self, base_url, **options):
        super().__init__(base_url=base_url, timeout=60, trust_env=False, verify=False, **options)

    def create(self, arms=("a", "b"), **design):
        design = {"id": next_id(), "arms": list(arms), "seed": 1} | design
        return Handle(self, ok(self.post("/v1/experiments", json=design), 201)["id"])


_created = defaultdict(count)


def next_id():
    """An experiment's id salts its draws, so a test gets the same ids on every run and engine."""
    test = os.environ.get("PYTEST_CURRENT_TEST") or secrets.token_hex()
    name = f"{test.replace('postgresql', 'sqlite')}:{next(_created[test])}"
    return f"t{hashlib.blake2b(name.encode(), digest_size=5).hexdigest()}"


def ok(response, *statuses):
    assert response.status_code in (statuses or (200, 201)), response.text
    return response.json()


def problem(response, status, code=None):
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    assert code in (None, response.json()["code"]), response.text
    return response.json()


class Handle:
    """One experiment. `get`, `post` and `put` give responses; the rest expect success."""

    def __init__(self, api, identifier):
        self.api, self.id, self.path = api, identifier, f"/v1/experiments/{identifier}"

    def get(self, route, **params):
        return self.api.get(f"{self.path}/{route}", params=params)

    def post(self, route, body=None, **options):
        return self.api.post(f"{self.path}/{route}", json=body, **options)

    def put(self, key, totals, **body):
        """A summary, from {arm: (count, sum[, sum_squares])}."""
        fields = ("arm", "count", "sum", "sum_squares")
        arms = [dict(zip(fields, (arm, *row), strict=False)) for arm, row in totals.items()]
        return self.api.put(f"{self.path}/summaries/{key}", json={"arms": arms} | body)

    def ask(self, unit=None):
        return ok(self.post("assignments", unit and {"unit": unit}))

    def ask_for(self, arm):
        """An assignment of this arm. Those drawn before it stay pending."""
        while (assignment := self.ask())["arm"] != arm:
            assert assignment["id"], "nobody is being enrolled"
        return assignment

    def ask_many(self, count):
        return ok(self.post("assignments/batch", {"count": count}))["assignments"]

    def tell(self, assignment, reward, **more):
        body = {"assignment_id": assignment["id"], "reward": reward} | more
        return ok(self.post("observations", body))

    def tell_many(self, observations):
        return ok(self.post("observations/batch", {"observations": observations}))

    def feed(self, **rewards):
        """One batch of observations by arm; gives the decision."""
        batch = [{"arm": arm, "reward": each} for arm in rewards for each in rewards[arm]]
        return self.tell_many(batch)["decision"]

    def correct(self, **body):
        return ok(self.post("corrections", {"reason": "checked"} | body), 201)

    def pause(self, paused=True):
        return ok(self.api.patch(self.path, json={"paused": paused}))

    def change(self, **fields):
        return ok(self.api.patch(self.path, json=fields))

    def exported(self):
        return [json.loads(line) for line in self.get("export", format="jsonl").text.splitlines()]

    def read(self):
        return ok(self.api.get(self.path))

    def decision(self):
        return ok(self.get("decision"))

    def column(self, field):
        return [arm[field] for arm in self.read()["arms"]]

    def warnings(self):
        return {each["code"]: each["message"] for each in self.decision()["warnings"]}


class PromptServer(uvicorn.Server):
    """It stops without uvicorn's two pauses of a tenth of a second, which tests would pay often."""

    async def main_loop(self):
        while not await self.on_tick(0):
            with suppress(TimeoutError):
                await asyncio.wait_for(self.stopping.wait(), 1)

    async def startup(self, sockets=None):
        self.stopping = asyncio.Event()
        await super().startup(sockets)

    async def shutdown(self, sockets=None):
        for each in self.servers:
            each.close()
        for connection in list(self.server_state.connections):
            connection.shutdown()
        while self.server_state.connections or self.server_state.tasks:
            await asyncio.sleep(0.001)
        await self.lifespan.shutdown()


class Threaded:
    """A server in this process, whose clock can be moved forward."""

    def __init__(self, database, **settings):
        make_current(database)
        self.database, self.offset = database, 0
        with mock.patch.dict(os.environ, clean_environment(), clear=True):
            self.app = create_app(Settings(database=database, **settings), self.clock)
        self.service = self.app.state.context.service
        self.socket = socket.create_server(("127.0.0.1", 0))
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.url = f"http://127.0.0.1:{self.socket.getsockname()[1]}"
        self.server = PromptServer(
            uvicorn.Config(
                self.app,
                http=Connection,
                log_config=None,
                access_log=False,
                ws="none",
                timeout_keep_alive=600,
            )
        )
        self.thread = threading.Thread(target=lambda: asyncio.run(self._serve()), daemon=True)

    def clock(self):
        return system_clock() + self.offset

    def advance(self, seconds):
        """Move the clock, and wait until what is then due has been done."""
        self.offset += int(seconds * SECOND)
        self.run(self.service.catch_up())

    def run(self, work):
        return asyncio.run_coroutine_threadsafe(work, self.loop).result(120)

    async def _serve(self):
        self.loop = asyncio.get_running_loop()
        await self.server.serve([self.socket])

    def __enter__(self):
        self.thread.start()
        wait_for(lambda: self.server.started)
        self.api = Api(self.url)
        return self

    def __exit__(self, *error):
        self.api.close()
        self.server.should_exit = True
        with suppress(RuntimeError):  # The loop has already seen the flag, and closed.
            self.loop.call_soon_threadsafe(self.server.stopping.set)
        self.thread.join(30)


class Timeless(Threaded):
    """Its clock moves only when told to, so that no look falls due by itself."""

    start = system_clock()

    def clock(self):
        return self.start + self.offset


class Process:
    """`trackstop serve`, as an operator runs it. It can be killed and started again."""

    def __init__(
        self, database, *flags, env=None, command=(sys.executable, "-m", "trackstop"), **popen
    ):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.command = [*command, "serve", "--port", str(self.port), "--database", database, *flags]
        self.env, self.popen = clean_environment() | (env or {}), popen

    def start(self, wait=True):
        self.process = subprocess.Popen(
            self.command, env=self.env, stderr=self.errors, **self.popen
        )
        if wait:
            wait_for(self.is_up)

    def is_up(self):
        assert self.process.poll() is None, self.log()
        try:
            return self.api.get("/healthz").is_success
        except httpx.TransportError:
            return False

    def kill(self):
        self.process.kill()
        self.process.wait()

    def log(self):
        return os.pread(self.errors.fileno(), 10**8, 0).decode()

    def __enter__(self):
        self.errors, self.api = tempfile.TemporaryFile(), Api(self.url)
        self.start()
        return self

    def __exit__(self, *error):
        self.api.close()
        self.process.terminate()
        self.process.wait(30)
        self.errors.close()


def make_current(url):
    """Migrate a database. A new SQLite file is copied from one that was migrated once."""
    with closing(Database(url)) as database:
        if database.url.drivername == "sqlite" and not Path(database.url.database).exists():
            Path(database.url.database).write_bytes(migrated_file())
        else:
            migrate(database)


@cache
def migrated_file():
    with tempfile.TemporaryDirectory() as folder:
        with closing(Database(f"{folder}/t.db")) as database:
            migrate(database)
        return Path(folder, "t.db").read_bytes()


def clean_environment():
    return {name: value for name, value in os.environ.items() if not name.startswith("TRACKSTOP_")}


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.01)
    return result
