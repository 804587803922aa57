"""A quiet team's ask, read and small plan, beside each kind of trouble from another team."""

import argparse
import multiprocessing
import os
import statistics
import tempfile
import threading
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

from benchmarks.measure import table
from benchmarks.neighbours.troubles import TROUBLES, space
from benchmarks.service.rig import SECRET, Caller, Speed, timed
from tests.support.postgres import Postgres, find_binaries
from tests.support.servers import Process

ROUNDS_A_SECOND = 40
SPACE_CYCLES = 12
PLAN = {"design": {"arms": ["a", "b", "c"]}, "means": [0.1, 0.14, 0.11]}
FILE = b"arm,reward\na,1\nb,0\n"


class Neighbour:
    def __init__(self, caller):
        self.caller, self.errors = caller, 0
        path = "/v1/experiments/quiet-1"
        caller.send("POST", "/v1/experiments", {"id": "quiet-1", "arms": ["a", "b"]})
        caller.send("POST", "/v1/experiments", {"id": "quiet-2", "arms": ["a", "b"]})
        self.requests = {
            "Ask": ("POST", f"{path}/assignments"),
            "Read": ("GET", path),
            "Small plan": ("POST", "/v1/plans", PLAN),
        }

    def send(self, *request):
        try:
            self.caller.send(*request, parse=False)
        except AssertionError:
            self.errors += 1

    def measure(self, seconds):
        """Each request's times. The slowest shows a stall that the pace would otherwise hide."""
        times, started, self.errors = {name: [] for name in self.requests}, time.monotonic(), 0
        for number in range(1, round(seconds * ROUNDS_A_SECOND) + 1):
            for name, request in self.requests.items():
                times[name].append(timed(self.send, *request))
            if time.monotonic() > started + 2 * seconds and number > 1:
                break
            time.sleep(max(started + number / ROUNDS_A_SECOND - time.monotonic(), 0))
        self.send("POST", "/v1/experiments/quiet-2/imports", FILE)
        self.send("GET", "/v1/experiments/quiet-2/export")
        return times


@contextmanager
def going_on(steps):
    """Repeat each step in a thread of another process. It gives the count of finished steps.

    The block begins when each has been taken once, since the first may load its data.
    """
    processes = multiprocessing.get_context("fork")
    done, begun = processes.Value("i", 0), processes.Semaphore(0)

    def repeat(step):
        try:
            step()
            begun.release()
            while True:
                step()
                done.value += 1
        except Exception as error:
            print(f"The trouble itself failed: {error!r}", flush=True)
            os._exit(1)

    def run():
        for step in steps:
            threading.Thread(target=repeat, args=(step,)).start()
        threading.Event().wait()

    (other := processes.Process(target=run)).start()
    try:
        for _ in steps:
            assert begun.acquire(timeout=120)
        yield done
        assert other.is_alive()
    finally:
        other.kill()
        other.join()


def space_cycle(caller, name):
    """The median cycle of a new, small space, in which every reward waits for a fit."""
    step = space(caller, name, 2, 0)
    return 1000 * statistics.median(timed(step) for _ in range(SPACE_CYCLES))


def rows(server, options):
    def team(prefix):
        key = {"name": prefix, "role": "admin", "prefix": f"{prefix}-"}
        return Caller(server.port, Caller(server.port).send("POST", "/v1/keys", key)["secret"])

    noisy, neighbour = team("noisy"), Neighbour(team("quiet"))
    neighbour.measure(0.25)
    idle = {name: Speed.of(each) for name, each in neighbour.measure(options.seconds).items()}
    yield "Idle", *(f"{each.p99:.1f}" for each in idle.values()), "", neighbour.errors, ""
    cycle = space_cycle(neighbour.caller, "quiet-idle") if "spaces" in options.troubles else 0
    for name in options.troubles:
        with ExitStack() as stack:
            done = stack.enter_context(going_on(TROUBLES[name](noisy.another(), stack)))
            times = neighbour.measure(options.seconds)
            note = f"{done.value} steps"
            if name == "spaces":
                theirs, own = map(space_cycle, (neighbour.caller, noisy), ("quiet-s", "noisy-s"))
                note = (
                    f"a small space's cycle: {cycle:.0f} ms idle, {theirs:.0f} in another team, "
                    f"{own:.0f} in the same"
                )
        p99 = {request: Speed.of(each).p99 for request, each in times.items()}
        ratios = (f"{p99[each]:.1f} ({p99[each] / idle[each].p99:.1f}×)" for each in p99)
        slowest = f"{1000 * max(map(max, times.values())):.0f}"
        yield name, *ratios, slowest, neighbour.errors, note


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=5, help="of each row (default: 5)")
    parser.add_argument("--troubles", nargs="+", choices=TROUBLES, default=list(TROUBLES))
    parser.add_argument("--postgresql", action="store_true", help="in place of SQLite")
    parser.add_argument("--service", type=Path, help="serve another release's service/ folder")
    options = parser.parse_args()
    env = {"TRACKSTOP_API_KEYS": f"benchmark:admin:{SECRET}"}
    if options.service:
        env["PYTHONPATH"] = str(options.service.resolve())
    with ExitStack() as stack:
        if options.postgresql:
            database = stack.enter_context(Postgres(find_binaries())).url
        else:
            database = f"{stack.enter_context(tempfile.TemporaryDirectory())}/neighbours.db"
        server = stack.enter_context(Process(database, "--webhook-hosts", "127.0.0.1", env=env))
        header = "Beside", "Ask, p99 in ms", "Read", "Small plan", "Slowest", "Errors", "Meanwhile"
        table(header, rows(server, options))


if __name__ == "__main__":
    main()
