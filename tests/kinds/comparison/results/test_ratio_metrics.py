"""Ratio metrics, reported and as guardrails, through a real server."""

import numpy as np
import pytest

from tests.support.comparisons import put_arms, upload
from tests.support.records import assert_verified
from tests.support.servers import ok, problem

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("heavy_work_in_threads")]
ORDERS = {"name": "orders", "reward": {"family": "poisson"}, "default_reward": 0}
AOV = {"name": "aov", "ratio": ["reward", "orders"]}
GUARDED = AOV | {"direction": "maximize", "margin": 3}


def create(api, ratio=AOV, *arms, **design):
    money = {"family": "bounded", "low": 0, "high": 1000}
    return api.create(*arms, **{"reward": money, "metrics": [ORDERS, ratio]} | design)


def visitors(random, size, rate, value):
    """Each one's revenue and orders. A visitor's orders are all of one size."""
    orders = random.poisson(rate, size)
    return np.minimum(orders * np.round(random.gamma(4, value / 4, size), 2), 1000), orders


def sums(values):
    return {"count": len(values), "sum": float(values.sum()), "sum_squares": float(values @ values)}


def totals(revenue, orders):
    products = {"aov": {"sum_products": float(revenue @ orders)}}
    return sums(revenue) | {"metrics": {"orders": sums(orders)}, "ratios": products}


def put(shop, key, by_arm, **body):
    return put_arms(shop, key, [{"arm": a} | totals(*each) for a, each in by_arm.items()], **body)


def aov(shop, arm=1):
    return shop.column("metrics")[arm]["aov"]


def width(figures):
    return figures["difference"]["high"] - figures["difference"]["low"]


def test_observations_totals_and_files_give_the_same_ratio(server):
    random = np.random.default_rng(1)
    data = {"a": visitors(random, 1100, 0.5, 40), "b": visitors(random, 1100, 0.5, 55)}
    rows = [(arm, float(y), int(x)) for arm in data for y, x in zip(*data[arm], strict=True)]
    posted, summed, filed = (create(server.api) for _ in range(3))
    posted.tell_many([{"arm": a, "reward": y, "metrics": {"orders": x}} for a, y, x in rows])
    put(summed, "all", data)
    upload(filed, "arm,reward,orders\n" + "".join(f"{a},{y},{x}\n" for a, y, x in rows))
    ratios = [revenue.sum() / orders.sum() for revenue, orders in data.values()]
    for shop in (posted, summed, filed):
        assert (aov(shop)["observations"], aov(shop)["mean"]) == (1100, pytest.approx(ratios[1]))
        assert aov(shop)["difference"]["estimate"] == pytest.approx(ratios[1] - ratios[0])
    assert 0 < aov(summed)["difference"]["low"] < 15 < aov(summed)["difference"]["high"]
    assert width(aov(posted)) == pytest.approx(width(aov(summed)), rel=0.02)
    # A file does not keep the products of its columns, so it gets the widest interval.
    assert 1.5 < width(aov(filed)) / width(aov(summed)) < 6
    assert_verified(server.database)


def test_the_visitor_is_the_unit(api):
    """Splitting each order into three equal ones adds no information."""
    random = np.random.default_rng(2)
    data = {arm: visitors(random, 5000, 0.2, 60) for arm in "ab"}
    whole, split = create(api), create(api)
    put(whole, "all", data)
    put(split, "all", {arm: (revenue, 3 * orders) for arm, (revenue, orders) in data.items()})
    assert 3 * width(aov(split)) == pytest.approx(width(aov(whole)), rel=1e-6)


def test_an_arm_gains_nothing_from_having_more_traffic_while_orders_were_large(api):
    random, shop = np.random.default_rng(3), create(api, totals="separate", min_observations=10**9)
    for key, share, rate, value in (("sale", 0.9, 0.3, 90), ("after", 0.1, 0.1, 30)):
        sizes = {"a": round(50_000 * (1 - share)), "b": round(50_000 * share)}
        data = {arm: visitors(random, size, rate, value) for arm, size in sizes.items()}
        put(shop, key, data, split={"a": 1 - share, "b": share})
    assert aov(shop)["mean"] - aov(shop, 0)["mean"] > 35
    difference = aov(shop)["difference"]
    assert -6 < difference["low"] < 0 < difference["high"] < 6
    assert abs(difference["estimate"]) < 3


def test_a_ratio_can_be_a_guardrail(server):
    random, arms = np.random.default_rng(4), ["current", "coupons", "clear"]
    shop = create(server.api, GUARDED, arms)
    worlds = zip(arms, (0.1, 0.25, 0.12), (50, 35, 50), strict=True)
    decision = put(shop, "all", {arm: visitors(random, 60_000, *world) for arm, *world in worlds})
    assert (decision["confident"], decision["recommendation"]) == (True, "clear")
    assert decision["guarantee"] == "asymptotic"
    assert "The parts of “aov” have no tail beyond the largest seen." in decision["assumes"]
    assert [aov(shop, arm)["status"] for arm in range(3)] == ["safe", "harmful", "safe"]
    assert_verified(server.database)


@pytest.mark.parametrize("orders", ["never sent", "all zero", "sent by one arm"])
def test_a_guardrail_is_not_safe_without_its_denominator(api, orders):
    random, shop = np.random.default_rng(5), create(api, GUARDED)
    a, b = visitors(random, 9000, 0.1, 50), visitors(random, 9000, 0.3, 20)
    arms = [sums(a[0]), sums(b[0])]
    if orders != "never sent":
        arms[0] = totals(a[0], a[1] * (orders != "all zero"))
        arms[1] = totals(b[0], 0 * b[1])
    decision = put_arms(shop, "all", [{"arm": n} | e for n, e in zip("ab", arms, strict=True)])
    assert not decision["stop"]
    assert (aov(shop)["mean"], aov(shop)["status"]) == (None, "open")
    assert aov(shop)["difference"]["estimate"] is None


def test_a_ratio_follows_a_units_events_and_corrections(server):
    shop = create(server.api, window={"seconds": 60, "aggregate": "sum"}, segments=["device"])
    asked = ok(shop.post("assignments", {"attributes": {"device": "pc"}}))
    arm = "ab".index(asked["arm"])
    for order, amount in enumerate((30, 50)):
        shop.tell(asked, amount, id=f"order-{order}", metrics={"orders": 1})
    query = {"by": "device", "metric": "aov", "provisional": True}
    assert ok(shop.get("results", **query))["segments"][0]["arms"][arm]["mean"] == 40
    assert aov(shop, arm)["mean"] is None
    server.advance(100)
    assert aov(shop, arm)["mean"] == 40
    shop.correct(assignment_id=asked["id"], metrics={"orders": 4})
    assert aov(shop, arm)["mean"] == 20
    assert_verified(server.database)


def test_a_ratio_has_results_by_segment(api):
    random, shop = np.random.default_rng(6), create(api, segments=["device"])
    arms = []
    for arm, values in (("a", (30, 60)), ("b", (30, 75))):
        phone, pc = (visitors(random, 20_000, 0.1, value) for value in values)
        both = map(np.concatenate, zip(phone, pc, strict=True))
        segments = {"device": {"phone": totals(*phone), "pc": totals(*pc)}}
        arms.append({"arm": arm, "segments": segments} | totals(*both))
    put_arms(shop, "all", arms)
    found = ok(shop.get("results", by="device", metric="aov"))
    lifts = {each["value"]: each["arms"][1]["lift"] for each in found["segments"]}
    assert found["differs"]
    assert lifts["phone"]["low"] < 0 < lifts["phone"]["high"] < lifts["pc"]["low"]
    assert lifts["pc"]["low"] < 0.25 < lifts["pc"]["high"]
    overall = ok(shop.get("results", metric="aov"))["segments"][0]["arms"][1]
    assert overall["difference"] == aov(shop)["difference"]
    assert 0 < overall["lift"]["low"] < 105 / 90 - 1 < overall["lift"]["high"]


@pytest.mark.parametrize(("orders", "status"), [(40, "open"), (2000, "safe")])
def test_no_refunds_show_little_until_there_are_many_orders(api, orders, status):
    returns = {"name": "returns", "ratio": ["refunds", "reward"], "direction": "minimize"}
    shop = api.create(metrics=[{"name": "refunds"}, returns | {"margin": 0.02}])
    arm = {"count": 9000, "sum": orders, "metrics": {"refunds": {"sum": 0}}}
    arm["ratios"] = {"returns": {"sum_products": 0}}
    put_arms(shop, "all", [{"arm": name} | arm for name in "ab"])
    assert shop.column("metrics")[1]["returns"]["status"] == status


def test_a_plan_does_not_guess_a_ratios_spread(api):
    design = {"arms": ["a", "b"], "metrics": [ORDERS, GUARDED]}
    body = {"design": design, "means": [0.1, 0.12], "metrics": {"aov": [50, 50]}}
    assert "needs its sds" in problem(api.post("/v1/plans", json=body), 422)["detail"]
