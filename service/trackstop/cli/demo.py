"""`trackstop demo`: a scratch server, and simulated visitors and patients who use its API."""

import argparse
import random
import secrets
import signal
import socket
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from itertools import count, zip_longest
from pathlib import Path
from typing import TYPE_CHECKING

from trackstop.cli.stories import STORIES, Json, Story
from trackstop.cli.terminal import CommandError, Commands, printable
from trackstop.settings import Settings

if TYPE_CHECKING:
    import httpx

TICK_SECONDS = 0.5
ENDING_SIGNALS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)
]


class Audience:
    """The subjects of one story. They carry on whatever a person does in the dashboard."""

    def __init__(self, api: "httpx.Client", story: Story) -> None:
        self.api, self.story = api, story
        self.path = f"/v1/experiments/{story.design['id']}"
        self.random = random.Random(story.design["seed"])
        self.ending: str | None = None
        self._numbers = count(1)
        api.post("/v1/experiments", json=story.design).raise_for_status()

    def arrive(self) -> None:
        visitors = self._visitors()
        asked = self.api.post(f"{self.path}/assignments/batch", json=visitors)
        if asked.status_code == 404:
            self.ending = "Deleted."
            return
        # A paused or stopped test enrols nobody, and a trial in that state refuses to assign.
        answers = zip_longest(asked.json().get("assignments", []), visitors.get("attributes", []))
        outcomes, events = [], []
        for each, attributes in answers:
            if each and each["id"] and (done := self._outcome(each | {"attributes": attributes})):
                if "event" in done:
                    events.append({"type": "track", "anonymousId": each["unit"]} | done)
                else:
                    outcomes.append({"assignment_id": each["id"]} | done)
        if events:
            self.api.post("/v1/batch", json={"batch": events})
        if outcomes:
            told = self.api.post(f"{self.path}/observations/batch", json={"observations": outcomes})
            decision = told.json().get("decision", {})
        else:
            decision = self.api.get(f"{self.path}/decision").json()
        if decision.get("stop"):
            self.ending = decision["summary"]

    def _visitors(self) -> Json:
        """They are anonymous, unless the design divides them by their devices."""
        if "segments" not in self.story.design:
            return {"count": self.story.arrivals}
        units = [f"visitor-{next(self._numbers)}" for _ in range(self.story.arrivals)]
        devices = self.random.choices(("phone", "laptop"), k=len(units))
        return {"units": units, "attributes": [{"device": each} for each in devices]}

    def _outcome(self, asked: Json) -> Json | None:
        """None too if somebody has put another experiment under this id."""
        with suppress(KeyError, TypeError):
            return self.story.behaviour(self.random, asked)
        return None


def add_commands(commands: Commands) -> None:
    parser = commands.add_parser(
        "demo",
        help="watch simulated experiments run on a scratch database",
        epilog="The database is removed at exit. TRACKSTOP_API_KEYS applies, if it is set.",
    )
    parser.add_argument("--host", help="the address to listen on (default: 127.0.0.1)")
    parser.add_argument("--port", type=int, help="(default: 8000; 0 picks a free one)")
    parser.add_argument(
        "--no-auth", action="store_true", default=None, help="listen beyond loopback with no keys"
    )
    parser.set_defaults(run=_demo)


def _demo(options: argparse.Namespace) -> None:
    for number in ENDING_SIGNALS:
        signal.signal(number, _end)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="trackstop-demo-"))
        flags = {name: value for name, value in vars(options).items() if name != "run"}
        settings = Settings.read(database=str(Path(folder, "demo.db")), **flags)
        public = stack.enter_context(_listen(settings))
        api = stack.enter_context(_serving(settings, public))
        audiences = [Audience(api, story) for story in STORIES]
        _say(f"Watch {len(audiences)} simulated experiments at {_address(public)}")
        _say("Nothing is kept. Press Ctrl-C to stop.")
        _play(audiences)


def _end(number: int, frame: object) -> None:
    # An impatient second Ctrl-C must not interrupt the removal of the database.
    for each in ENDING_SIGNALS:
        signal.signal(each, signal.SIG_IGN)
    raise KeyboardInterrupt


def _listen(settings: Settings) -> socket.socket:
    if not (settings.api_keys or settings.is_loopback or settings.no_auth):
        raise CommandError(
            f"refusing to listen on {settings.host} with no API keys: set TRACKSTOP_API_KEYS, or "
            "pass --no-auth if something else guards the port"
        )
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        return _without_delay(socket.create_server((settings.host, settings.port), family=family))
    except OSError as error:
        raise CommandError(
            f"cannot listen on {settings.host} port {settings.port}: {error.strerror}. "
            "Choose another with --host or --port."
        ) from None


def _without_delay(listener: socket.socket) -> socket.socket:
    """asyncio leaves Nagle's algorithm on for such a socket, which costs 40 ms an answer."""
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _address(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"


@contextmanager
def _serving(settings: Settings, public: socket.socket) -> Iterator["httpx.Client"]:
    """Serve in a thread. The client has a loopback port and, if keys are set, a key of its own."""
    import httpx
    import uvicorn

    from trackstop import logs
    from trackstop.api.access.keys import Keys
    from trackstop.api.application import create_app
    from trackstop.api.limits.connection import Connection
    from trackstop.storage.database import Database
    from trackstop.storage.schema import migrate

    logs.configure("warning")
    with closing(Database(settings.database)) as database:
        migrate(database)
    secret = secrets.token_hex()
    if Keys(settings.api_keys):
        keys = (*settings.api_keys, f"demo:admin:{secret}")
        settings = settings.model_copy(update={"api_keys": keys})
    config = uvicorn.Config(
        create_app(settings),
        http=Connection,
        ws="none",
        log_config=None,
        access_log=False,
        timeout_graceful_shutdown=3,
    )
    server, own = uvicorn.Server(config), _without_delay(socket.create_server(("127.0.0.1", 0)))
    thread = threading.Thread(target=server.run, args=([public, own],), daemon=True)
    thread.start()
    try:
        with httpx.Client(
            base_url=_address(own), headers={"X-API-Key": secret}, timeout=60, trust_env=False
        ) as api:
            yield api
    finally:
        server.should_exit = True
        thread.join()


def _play(audiences: list[Audience]) -> None:
    """Goes on after the last decision, so that there is time to look around."""
    for tick in count():
        for audience in audiences:
            if audience.ending is None and tick % audience.story.every_ticks == 0:
                audience.arrive()
                if audience.ending is not None:
                    _say(f"{audience.story.design['name']}. {audience.ending}")
        time.sleep(TICK_SECONDS)


def _say(line: str) -> None:
    print(printable(line), flush=True)
