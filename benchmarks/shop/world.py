"""The shop's tests and its visitors. Times are in seconds from the start of the month."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from growthbook import GrowthBook, InMemoryStickyBucketService

MINUTE, HOUR, DAY = 60, 3600, 86_400
STEP = 12 * HOUR
ORDER, REFUND, SUBSCRIPTION = "Order Completed", "Order Refunded", "Subscription Started"
EXPOSURE = "Experiment Viewed"
REFUND_WINDOW = 14 * DAY
OFFLINE_FOR = 3 * DAY


class Test(NamedTuple):
    """What arm `b` multiplies, and the arm that a right stop names."""

    design: dict
    orders: float = 1
    refunds: float = 1
    logins: float = 1
    right: str | None = None


def tests(idle):
    ordered = {"reward": {"event": ORDER}}
    revenue = {"family": "bounded", "low": 0, "high": 100, "event": ORDER, "value": "revenue"}
    guardrail = {"name": "refund", "reward": {"event": REFUND}, "direction": "minimize"}
    guardrail |= {"margin": 0.02, "window": {"seconds": REFUND_WINDOW}}
    found = {
        "checkout": Test(ordered | {"arms": list("abc")}, orders=1.8, right="b"),
        "price": Test({"reward": revenue}, orders=1.8, right="b"),
        "pushy": Test(ordered | {"metrics": [guardrail]}, orders=1.6, refunds=16, right="a"),
        "cart-left": Test(ordered | {"layer": {"id": "cart", "from": 0, "to": 0.5}}),
        "cart-right": Test(ordered | {"layer": {"id": "cart", "from": 0.5, "to": 1}}),
        "german": Test(ordered | {"audience": {"country": "DE"}}),
        # Only the backend sees a subscription, and it knows nobody's anonymous id.
        "login": Test({"reward": {"event": SUBSCRIPTION}}, logins=2.5),
    }
    kinds = ordered, {"reward": revenue}, ordered | {"arms": list("abc")}
    return found | {f"idle-{number}": Test(kinds[number % 3]) for number in range(idle)}


class Action(NamedTuple):
    at: float
    visitor: "Visitor"
    name: str
    """An event's, or `login`."""
    properties: dict
    is_from_backend: bool = False


@dataclass(eq=False)
class Visitor:
    id: str
    country: str
    is_bot: bool
    offline_until: float
    actions: list = field(default_factory=list)

    @property
    def user(self):
        return f"user-of-{self.id}"


class Pages:
    """What the site shows. A third of its visitors get a document from a CDN that is a day old."""

    def __init__(self):
        self._documents, self._seen, store = [], [], InMemoryStickyBucketService()
        self._sdks = [
            GrowthBook(on_experiment_viewed=self._viewed, sticky_bucket_service=store)
            for _ in range(2)
        ]

    def fetched(self, features):
        self._documents = [*self._documents[-2:], features]
        self._sdks[0].set_features(self._documents[-1])
        self._sdks[1].set_features(self._documents[0])

    def show(self, visitor, names, *, stale):
        """Each test's arm, and the exposures that the SDK reports."""
        sdk, self._seen = self._sdks[stale], []
        # The SDK reports an exposure once in its life, and a page lives for one visit.
        sdk._tracked.clear()
        sdk.set_attributes({"id": visitor.id, "country": visitor.country})
        return {name: sdk.get_feature_value(name, None) for name in names}, self._seen

    def _viewed(self, experiment, result, user_context):
        seen = {"experiment_id": experiment.key, "variation_id": result.key}
        self._seen.append(seen | {"round": experiment.phase, "sticky": result.stickyBucketUsed})


class Shop:
    def __init__(self, random, tests, visitors_a_day):
        self._random, self._tests, self._rate = random, tests, visitors_a_day
        self.pages, self.visitors = Pages(), []
        self._returning, self._outbox = defaultdict(list), defaultdict(list)

    def happen(self, now):
        """The visits of the hour before `now`. It gives the actions that are sent by then."""
        random, is_weekend = self._random, now // DAY % 7 >= 5
        for _ in range(round(self._rate * STEP / DAY * (1.4 if is_weekend else 0.84))):
            offline = now + OFFLINE_FOR if random.random() < 0.05 else 0
            country = "DE" if random.random() < 0.4 else "FR"
            visitor = Visitor(f"v{len(self.visitors)}", country, random.random() < 0.04, offline)
            self.visitors.append(visitor)
            self._behave(visitor, self._visit(visitor, now), now, is_weekend)
        for visitor in self._returning.pop(now, ()):
            self._visit(visitor, now)
        return self.sent_at(now)

    def sent_at(self, now):
        return self._outbox.pop(now, [])

    def _visit(self, visitor, now):
        arms, seen = self.pages.show(visitor, self._tests, stale=self._random.random() < 1 / 3)
        for properties in seen:
            self._act(now, 50, visitor, EXPOSURE, properties)
        return [test for name, test in self._tests.items() if arms[name] == "b"]

    def _behave(self, visitor, felt, now, is_weekend):
        random = self._random

        def happens(chance, factor):
            for test in felt:
                chance *= getattr(test, factor)
            return random.random() < chance

        if happens(0.3, "logins"):
            self._act(now, 40, visitor, "login", {})
        if random.random() < 0.25:
            self._act(now, 30, visitor, SUBSCRIPTION, {}, backend=True)
        if random.random() < 0.15:
            self._returning[now + STEP * random.randint(1, 9)].append(visitor)
        if visitor.is_bot or happens(0.12 if is_weekend else 0.08, "orders"):
            # An order two steps later lies half an hour beyond the window.
            when = now + STEP * random.choices([0, 1, 2], [7, 2, 1])[0]
            for minutes in (20, 10)[: random.choice([1, 1, 1, 2])]:
                self._act(when, minutes, visitor, ORDER, {"revenue": random.randint(30, 70)})
            if happens(0.04, "refunds"):
                self._act(when + 10 * DAY, 5, visitor, REFUND, {}, backend=True)

    def _act(self, step, minutes_before, visitor, name, properties, *, backend=False):
        action = Action(step - minutes_before * MINUTE, visitor, name, properties, backend)
        visitor.actions.append(action)
        self._outbox[step if backend else max(step, visitor.offline_until)].append(action)
