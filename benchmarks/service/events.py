"""The event stream: storing messages, enrolling exposures, and closing windows."""

import json
import random
import signal
import sys
import time
import uuid
from bisect import bisect_right
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from datetime import UTC, datetime

from sqlalchemy import text

from benchmarks.service.rig import SECRET, Caller, Speed, empty_route, load, show, timed
from tests.support.servers import Process
from trackstop.storage.database import Database
from trackstop.storage.traffic.tables import messages
from trackstop.targeting.hash import BUCKETS, bucket

BATCH, BATCHES, SENDERS, WINDOWS = 500, 60, 4, 100_000
ORDER, CONVERSION = "Order Completed", 0.05
_chance = random.Random(1)


@contextmanager
def shifted(database):
    command = sys.executable, "-m", "benchmarks.service.shifted"
    keys = {"TRACKSTOP_API_KEYS": f"benchmark:admin:{SECRET}"}
    with Process(database, env=keys, command=command) as server:
        yield Site(server, database)


class Site:
    def __init__(self, server, database):
        self.server, self.database = server, database

    @property
    def caller(self):
        """A new connection, since the server closes those that are idle."""
        return Caller(self.server.port)

    def create(self, experiments):
        prefix = self.caller.create(experiments, arms=2, reward={"event": ORDER})
        key = {"name": prefix, "role": "site", "prefix": prefix}
        secret = self.caller.send("POST", "/v1/keys", key)["secret"]
        features = self.caller.send("GET", f"/api/features/{secret}")["features"]
        return [feature["rules"][0] for feature in features.values()]

    def send(self, sent):
        """The seconds that they take, from several connections. The bodies are made beforehand."""
        now = datetime.now(UTC).isoformat()
        stamped = [each | {"messageId": _new_id(), "timestamp": now} for each in sent]
        bodies = [
            json.dumps({"batch": stamped[start : start + BATCH], "sentAt": now}).encode()
            for start in range(0, len(sent), BATCH)
        ]

        def sender(own):
            caller = self.caller
            for body in own:
                caller.send("POST", "/v1/batch", body)

        with ThreadPoolExecutor(SENDERS) as pool:
            return timed(lambda: [*pool.map(sender, (bodies[n::SENDERS] for n in range(SENDERS)))])

    def pending(self, rules):
        paths = (f"/v1/experiments/{rule['key']}/decision" for rule in rules)
        return sum(self.caller.send("GET", path)["pending"] for path in paths)

    def enrol(self, rules, units):
        """Exposures a second, until they are in the experiments' counts."""
        sent = [_exposure(rule, unit) for unit in units for rule in rules]
        seconds = self.send(sent) + timed(self.pending, rules)
        assert self.pending(rules) == len(sent)
        return len(sent) / seconds

    def close_windows(self, count, neighbour=None):
        """Windows a second and, if there is a neighbour, the times of its asks meanwhile."""
        rules, units = self.create(1), [_new_id() for _ in range(count)]
        self.enrol(rules, units)
        self.send([_event(unit, ORDER) for unit in units if _chance.random() < CONVERSION])
        with (
            closing(Database(self.database, read_only=True)) as opened,
            ThreadPoolExecutor() as pool,
        ):

            def stored_pending():
                """Asking the server would make it take a look at each step."""
                time.sleep(0.005)
                with opened.read() as queries:
                    (head,) = queries.heads([rules[0]["key"]]).values()
                return json.loads(head.decision)["pending"]

            self.server.process.send_signal(signal.SIGUSR1)
            while (due := stored_pending()) == count:
                pass
            started, left = time.perf_counter(), due
            asks = neighbour and pool.submit(self.asks, neighbour, lambda times: left)
            while left:
                left = stored_pending()
            return due / (time.perf_counter() - started), asks and asks.result()

    def asks(self, prefix, goes_on):
        caller, times = self.caller, []
        while goes_on(times):
            times.append(timed(caller.post, prefix, "assignments"))
        return times


def _new_id():
    return str(uuid.UUID(int=_chance.getrandbits(128)))


def _event(unit, name, **properties):
    properties = properties or {"revenue": 49.5, "currency": "EUR"}
    return {"type": "track", "anonymousId": unit, "event": name, "properties": properties}


def _exposure(rule, unit):
    ends = [round(end * BUCKETS) for _, end in rule["ranges"]]
    arm = rule["meta"][bisect_right(ends, bucket(rule["seed"], unit))]["key"]
    draw = {"experiment_id": rule["key"], "variation_id": arm, "round": rule["phase"]}
    return _event(unit, "Experiment Viewed", **draw)


def _outcomes(units):
    names = _chance.choices([ORDER, "Product Viewed"], [1, 9], k=BATCH * BATCHES // 4)
    return [_event(_chance.choice(units), name) for name in names]


def _rate(name, rate, empty):
    print(f"{name:<44}{rate:>10,.0f}{'':>18}  {rate / empty:.2f}", flush=True)


def events(new_database, options):
    """Servers with one listener and with fifty take turns, so that both meet the same noise."""
    with empty_route() as port, shifted(new_database()) as one, shifted(new_database()) as fifty:
        empties, sides = [load(port, 1, "empty").rate], []
        for site, listeners in ((one, 1), (fifty, 50)):
            units = [_new_id() for _ in range(BATCH * BATCHES // listeners)]
            sides.append((site, listeners, units, site.enrol(site.create(listeners), units), []))
        for _ in range(4):
            for site, _, units, _, times in sides:
                times.append(site.send(_outcomes([*units, *(_new_id() for _ in range(30_000))])))
        empties.append(load(port, 1, "empty").rate)
        lone = load(one.server.port, 4, "track")
        neighbour = one.caller.create()
        idle = Speed.of(one.asks(neighbour, lambda times: len(times) < 300))
        with shifted(new_database()) as alone:
            closed, _ = alone.close_windows(WINDOWS)
        _, asks = one.close_windows(WINDOWS, neighbour)
        empties.append(load(port, 1, "empty").rate)
    empty = sum(empties) / len(empties)
    _rate("Empty FastAPI route", empty, empty)
    for _, listeners, _, enrolled, times in sides:
        _rate(f"Events in batches, {listeners} listening", BATCH * BATCHES / sum(times), empty)
        _rate(f"Exposures until enrolled, in {listeners}", enrolled, empty)
    _rate("Events, one a request", lone.rate, empty)
    _rate("Windows closed", closed, empty)
    show("A neighbour's asks, idle", idle)
    beside = Speed.of(asks)
    show("A neighbour's asks as windows close", beside, f"p99 {beside.p99 / idle.p99:.1f}")


def _fill(database, count):
    """Other visitors' events, written straight to the table. Their ids are as random as any."""
    with closing(Database(database)) as opened, opened.migration() as transaction:
        connection, is_sqlite = transaction.connection, database.startswith("sqlite")
        new_id = "lower(hex(randomblob(16)))" if is_sqlite else "md5(random()::text)"
        numbers = f"SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < {count}"
        now = time.time_ns() // 1000
        for index in messages.indexes:
            index.drop(connection)
        connection.execute(
            text(
                f"WITH RECURSIVE numbers(n) AS ({numbers})"
                " INSERT INTO messages (scope, id, type, name, unit, at, received_at, properties)"
                f" SELECT '', {new_id}, 'track', 'Product Viewed', {new_id}, {now}, {now}, '{{}}'"
                " FROM numbers"
            )
        )
        for index in messages.indexes:
            index.create(connection)


def stream_history(new_database, options):
    """A step beside a hundred thousand events, and beside many more."""
    found = []
    for count in (100_000, options.events):
        with shifted(database := new_database()):
            pass
        _fill(database, count)
        with shifted(database) as site:
            units = [_new_id() for _ in range(BATCH * BATCHES)]
            sent = [each for _ in range(4) for each in _outcomes(units)]
            stored = len(sent) / site.send(sent)
            found.append((stored, site.close_windows(WINDOWS // 2)[0]))
        _rate(f"Events in batches beside {count:,}", stored, found[0][0])
        _rate(f"Windows closed beside {count:,}", found[-1][1], found[0][1])
