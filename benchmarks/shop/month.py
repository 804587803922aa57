"""Runs the month against a real server, whose clock is moved half a day at a time."""

import logging
import random
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from segment.analytics import Client

from benchmarks.shop.recount import recount
from benchmarks.shop.world import DAY, HOUR, STEP, SUBSCRIPTION, Shop, tests
from tests.support.records import differences
from tests.support.servers import Handle, Timeless, ok
from trackstop.experiments.schemas.clock import SECOND

DAYS = 30
OUTAGE = 9 * DAY
# The server's clock starts this far ahead, so that every sender's clock needs correcting.
AHEAD = DAY


class Result(NamedTuple):
    right: str | None
    named: str | None
    """The arm of a confident stop, even if it was withdrawn later."""
    warnings: list
    units: int
    agrees: bool


class Month:
    def __init__(self, database, seed, visitors_a_day, idle):
        self.database, self.tests, self.seed = database, tests(idle), seed
        self.shop = Shop(random.Random(seed), self.tests, visitors_a_day)
        self.messages, self.stops, self._stack = 0, {}, ExitStack()

    def run(self):
        """Each test's result. `verify` must find no difference."""
        with self._stack:
            self._start_server(-STEP)
            self._segment = Client("any", host=self.server.url, gzip=True, upload_interval=0.01)
            for name, test in self.tests.items():
                self.server.api.create(id=name, seed=self.seed, **test.design)
            for now in range(0, (DAYS + 16) * DAY, STEP):
                self._step(now)
            self._segment.shutdown()
            self.server.advance(16 * DAY)
            results = {name: self._result(name) for name in self.tests}
        assert differences(self.database) == []
        return results

    def _start_server(self, now):
        self.server = Timeless(self.database)
        self.server.offset = (AHEAD + STEP + now) * SECOND
        self._stack.enter_context(self.server)

    def _step(self, now):
        api, shop = self.server.api, self.shop
        # The visits happen within the hour before `now`, so their document must be older.
        shop.pages.fetched(ok(api.get("/api/features/any"))["features"])
        self.server.advance(AHEAD + STEP + now - self.server.offset / SECOND)
        self._note_stops(now - STEP)
        if now == OUTAGE:
            self._stack.close()
        known = len(shop.visitors)
        for action in shop.happen(now) if now < DAYS * DAY else shop.sent_at(now):
            self._send(action, now + HOUR * (now == OUTAGE))
        if now == OUTAGE:
            # The library has been failing and retrying, and finds the server again an hour later.
            self._start_server(now + HOUR)
            for consumer in self._segment.consumers:
                consumer.host = self.server.url
        self._segment.flush()
        if bots := [each.id for each in shop.visitors[known:] if each.is_bot]:
            ok(self.server.api.post("/v1/exclusions", json={"units": bots, "reason": "bots"}))
        self._note_stops(now, during=True)

    def _send(self, action, delivered):
        visitor, self.messages = action.visitor, self.messages + 1
        stamp = {"timestamp": datetime.now(UTC) - timedelta(seconds=delivered - action.at)}
        if action.name == "login":
            self._segment.identify(user_id=visitor.user, anonymous_id=visitor.id, **stamp)
            return
        who = (
            {"user_id": visitor.user}
            if action.name == SUBSCRIPTION
            else {"anonymous_id": visitor.id}
        )
        self._segment.track(event=action.name, properties=action.properties, **who, **stamp)

    def _note_stops(self, step, *, during=False):
        """With the last step whose exposures were enrolled, and whether only some may have been."""
        for item in ok(self.server.api.get("/v1/experiments"))["items"]:
            if (decision := item["decision"])["stop"] and item["id"] not in self.stops:
                self.stops[item["id"]] = step, during, decision["recommendation"]

    def _result(self, name):
        experiment, test = Handle(self.server.api, name), self.tests[name]
        last, in_part, named = self.stops.get(name, (float("inf"), False, None))
        rows = experiment.exported() if in_part else ()
        in_time = {row["unit"] for row in rows if row["record"] == "assignment"}

        def is_enrolled(visitor, draw):
            sent = max(-(-draw.at // STEP) * STEP, visitor.offline_until)
            return sent < last or (sent == last and (not in_part or visitor.id in in_time))

        status, stored = experiment.read(), {}
        for arm in status["arms"]:
            refunds = (arm.get("metrics") or {}).get("refund") or {"observations": 0, "mean": 0}
            sums = (round(each["observations"] * (each["mean"] or 0)) for each in (arm, refunds))
            stored[arm["name"]] = [arm["observations"], *sums]
        decision, expected = (
            status["decision"],
            recount(name, test, self.shop.visitors, is_enrolled),
        )
        return Result(
            test.right,
            named or (decision["recommendation"] if decision["stop"] else None),
            [each["code"] for each in decision["warnings"]],
            sum(row[0] for row in stored.values()),
            stored == expected,
        )


def run_month(database, seed, visitors_a_day, idle):
    """The library logs every failed attempt of the outage."""
    logging.getLogger("segment").setLevel(logging.CRITICAL)
    logging.getLogger("backoff").setLevel(logging.CRITICAL)
    month = Month(database, seed, visitors_a_day, idle)
    return month.run(), month.messages
