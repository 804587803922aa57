"""Segments, ratios and provisional results of an experiment that the event stream feeds."""

import pytest

from tests.support.records import assert_verified
from tests.support.servers import ok
from tests.support.stream import DAY, HOUR, ORDER, REFUND, REVENUE, UNTIL_CLOSED, Stream

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("heavy_work_in_threads")]
METRICS = [
    {"name": "orders", "reward": {"family": "poisson", "event": ORDER}},
    {
        "name": "refunds",
        "reward": {"family": "poisson", "event": REFUND},
        "window": {"seconds": 5 * DAY},
    },
    {"name": "aov", "ratio": ["reward", "orders"]},
    {"name": "returns", "ratio": ["refunds", "orders"], "direction": "minimize", "margin": 0.1},
]


def test_a_ratio_counts_once_both_of_its_parts_have_closed(server):
    stream = Stream(server)
    shop = stream.create(reward=REVENUE, metrics=METRICS, segments=["device"])
    arm = "ab".index(stream.expose(shop, "ann", device="phone")["ann"])
    stream.expose(shop, "bob", device="pc")
    stream.expose(shop, "ann", device="pc")

    def on_phones(metric, **query):
        found = ok(shop.get("results", by="device", metric=metric, **query))
        (phone,) = (each["arms"][arm] for each in found["segments"] if each["value"] == "phone")
        assert not found["warnings"]
        return phone["observations"], phone["pending"], phone["mean"]

    stream.send(stream.event("ann", revenue=30))
    assert on_phones("aov", provisional=True) == (1, 1, 30)
    stream.send(stream.event("ann", revenue=50), stream.event("ann", REFUND))
    assert on_phones("aov", provisional=True) == (1, 1, 40)
    assert on_phones("aov") == (0, 1, None)
    server.advance(UNTIL_CLOSED)
    assert on_phones("aov") == (1, 0, 40)
    assert on_phones("returns") == (0, 1, None)
    assert on_phones("returns", provisional=True) == (1, 1, 0.5)
    assert_verified(server.database)
    stream.send(stream.event("ann", REFUND))
    server.advance(5 * DAY)
    assert on_phones("returns") == (1, 0, 1)
    assert shop.column("metrics")[arm]["returns"]["mean"] == 1
    assert_verified(server.database)


def test_an_arm_that_only_makes_one_segment_log_in_does_not_differ(server):
    """Everyone buys alike, but on phones the orders bear a login that only one arm brings about."""
    stream, messages = Stream(server), []
    shop = stream.create(segments=["device"], sampling={"rule": "uniform"})
    for device in ("phone", "pc"):
        arms = stream.expose(shop, *(f"{device}{n}" for n in range(900)), device=device)
        for number, (unit, arm) in enumerate(arms.items()):
            if number % 2 and device == "pc":
                messages.append((unit, None))
            elif number % 2 and arm == "b":
                messages.append((unit, f"user-{unit}"))
    server.advance(HOUR)
    stream.send(*(stream.login(unit, user) for unit, user in messages if user))
    stream.send(*(stream.event(None if user else unit, user=user) for unit, user in messages))
    server.advance(UNTIL_CLOSED)
    found = ok(shop.get("results", by="device"))
    (phone,) = (each["arms"][1] for each in found["segments"] if each["value"] == "phone")
    assert phone["difference"]["estimate"] > 0.4
    assert (phone["difference"]["low"] or 0) <= 0
    assert (found["differs"], found["warnings"][0]["code"]) == (False, "later_logins")
    shop.change(**found["warnings"][0]["fixes"][0]["patch"])
    assert ok(shop.get("results", by="device"))["differs"]
