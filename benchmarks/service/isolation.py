"""An ask beside another experiment's trouble, and the cost of taking turns between replicas."""

import multiprocessing
import signal
import statistics
import time
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path

import psycopg

from benchmarks.service import disturbances
from benchmarks.service.disturbances import FLAGS, VISITOR
from benchmarks.service.rig import (
    HEADERS,
    Caller,
    Speed,
    cycle,
    resident_megabytes,
    show,
    timed,
    trackstop,
)
from tests.support.records import execute
from trackstop.experiments.commands.manage import OpenRound
from trackstop.experiments.commands.records.summarize import Summarize
from trackstop.experiments.runtime.writer import Writer
from trackstop.experiments.schemas.clock import system_clock
from trackstop.experiments.schemas.outcomes import Summary
from trackstop.storage.database import Database

ROUNDS = 1200
BETTING = {"stopping": {"rule": "betting"}, "rounds": "manual"}
NEWCOMER = {"context": {"targetingKey": "newcomer"}}
MILLION = """WITH RECURSIVE numbers (n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM numbers
    WHERE n <= 1000000) INSERT INTO {} FROM numbers, experiments WHERE id = '{}0'"""
VISITORS = (
    "assignments (experiment, sequence, at, token, arm, round) SELECT key, n, 0, 'token', 0, 1",
    "observations (experiment, subject, sequence, at, arm, reward) SELECT key, n, n, 0, 0, 1",
)


def isolation(new_database, options):
    """Any error, of an ask or of a disturbance, ends the run."""
    url, seconds = new_database(), options.seconds
    with trackstop(url) as server, ExitStack() as stack:
        port, caller = server.port, Caller(server.port)
        ask = partial(timed, caller.post, caller.create(), "assignments")
        times = [ask() for _ in range(1000)][200:]
        show("An ask, idle", idle := Speed.of(times), f"slowest {1000 * max(times):.0f} ms")

        def beside(name, action, repeats=seconds):
            Path(f"/proc/{server.process.pid}/clear_refs").write_text("5")
            before, until = resident_megabytes(server.process), time.monotonic() + seconds
            other = multiprocessing.get_context("fork").Process(
                target=disturbances.every_second, args=(action, repeats)
            )
            other.start()
            times = []
            while other.is_alive() or time.monotonic() < until:
                times.append(ask())
            assert other.exitcode == 0
            speed, rise = Speed.of(times), resident_megabytes(server.process, "VmHWM") - before
            note = f"p99 × {speed.p99 / idle.p99:.1f}, slowest {1000 * max(times):.0f} ms"
            show(name, speed, f"{note}, {rise:+.0f} MB")

        disturbances.floods()
        beside("Beside floods of values", partial(disturbances.flood, port))
        if url.startswith("postgres"):
            windowed = caller.create(window={"seconds": 1, "grace_seconds": 0})
            path = f"/v1/experiments/{windowed}0/assignments"
            caller.post(windowed, "assignments")
            with frozen_in_a_write(url, f"{path}/batch"):
                action = partial(disturbances.write_to_the_locked, port, path, stack)
                beside("Beside a frozen replica", action)
        arms = [{"name": name, "payload": "x" * 16_000} for name in "ab"]
        caller.send("POST", "/v1/experiments", {"id": "heavy", "arms": arms})
        path = "/v1/experiments/heavy/assignments/batch"
        beside("Beside answers of 160 MB", partial(disturbances.ask_for_payloads, port, path))
        beside("Beside huge headers and stalled bodies", partial(disturbances.stall, port, stack))
        flags(caller, ask)
        beside("Beside 60 page loads at once", partial(disturbances.load_pages, port))

        doomed = caller.create()
        execute(url, *(MILLION.format(rows, doomed) for rows in VISITORS))
        path = f"/v1/experiments/{doomed}0"
        beside("Beside a million being deleted", lambda: Caller(port).send("DELETE", path), 1)


def flags(caller, ask):
    prefix, asks, loads = caller.create(1000), [], {"a newcomer": [], "a unit in each": []}
    for number in range(1000):
        caller.send("POST", f"{FLAGS}/{prefix}{number}", VISITOR)
    for _ in range(50):
        for times, body in zip(loads.values(), (NEWCOMER, VISITOR), strict=True):
            times.append(timed(partial(caller.send, parse=False), "POST", FLAGS, body))
        asks += [ask() for _ in range(5)]
    for name, times in loads.items():
        ratio = statistics.median(times) / statistics.median(asks)
        show(f"All 1,000 flags, {name}", Speed.of(times[1:]), f"{ratio:.1f} asks")


@contextmanager
def frozen_in_a_write(url, path):
    """A second replica, stopped while its transaction holds the experiment's lock."""
    writing = """SELECT 1 FROM pg_stat_activity
        WHERE state = 'idle in transaction' AND backend_xid IS NOT NULL"""
    with trackstop(url) as replica, psycopg.connect(url, autocommit=True) as watcher:
        try:
            while True:
                with closing(Caller(replica.port).connection) as connection:
                    connection.request("POST", path, b'{"count":2000}', HEADERS)
                    time.sleep(0.015)
                    replica.process.send_signal(signal.SIGSTOP)
                    time.sleep(0.2)
                    if watcher.execute(writing).rowcount:
                        break
                    replica.process.send_signal(signal.SIGCONT)
                    connection.getresponse().read()
            yield
        finally:
            replica.kill()


def replicas(new_database, options):
    """Both ways of serving take turns, so that they meet the same noise."""
    url = new_database()
    with trackstop(url) as first, trackstop(url) as second:
        one, two = Caller(first.port), Caller(second.port)
        for name, design in (("5 arms", {}), (f"{ROUNDS:,} rounds", BETTING)):
            alone, shared = prefixes = [one.create(**design) for _ in range(2)]
            if design:
                for prefix in prefixes:
                    add_rounds(url, f"{prefix}0")
            times = [
                (timed(cycle, one, alone), timed(cycle, one, shared, two)) for _ in range(105)
            ][5:]
            single, double = map(Speed.of, zip(*times, strict=True))
            show(f"Cycles at {name}, one replica", single)
            show("The same, two in turn", double, f"cost × {single.rate / double.rate:.2f}")


def add_rounds(url, name):
    arms = [{"arm": f"0-{arm}", "count": 20, "sum": 2} for arm in range(5)]
    puts = [Summarize(name, str(n), Summary(arms=arms, round=n)) for n in range(1, ROUNDS + 1)]
    with closing(Database(url)) as database:
        writer = Writer(database, system_clock)
        for commands in ([OpenRound(name)] * (ROUNDS - 1), puts):
            for start in range(0, len(commands), 100):
                for reply in writer.write(commands[start : start + 100]):
                    assert not isinstance(reply, Exception), reply
