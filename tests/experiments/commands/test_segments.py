"""How units and totals are divided into segments, and how a ratio's parts are kept."""

import pytest

from tests.support.records import assert_verified, differences, execute
from tests.support.servers import Threaded, ok, problem
from trackstop.design.segments import MOST_VALUES
from trackstop.experiments.records.segments import value_of

SHOP = {
    "reward": {"family": "bounded", "low": 0, "high": 500},
    "metrics": [
        {"name": "orders", "reward": {"family": "poisson"}, "default_reward": 0},
        {"name": "aov", "ratio": ["reward", "orders"]},
    ],
    "segments": ["device", "country"],
}


def group(count, orders, **more):
    """So many units, of whom some made one order of 10."""
    return {
        "count": count,
        "sum": 10 * orders,
        "sum_squares": 100 * orders,
        "metrics": {"orders": {"sum": orders, "sum_squares": orders}},
        "ratios": {"aov": {"sum_products": 10 * orders}},
    } | more


def put(experiment, key="day", **arm):
    return experiment.api.put(
        f"{experiment.path}/summaries/{key}", json={"arms": [{"arm": "a"} | arm]}
    )


def records(experiment, kind):
    return [each for each in experiment.exported() if each["record"] == kind]


@pytest.mark.parametrize(
    ("sent", "value"),
    [(2, "2"), (2.0, "2"), ("2", "2"), (True, "true"), (0.5, "0.5"), ("", None), (["a"], None)],
)
def test_a_value_is_read_as_text(sent, value):
    assert value_of({"plan": sent}, "plan") == value
    assert value_of({"user": {"plan": sent}}, "user.plan") == value


def test_a_unit_keeps_the_values_that_it_was_enrolled_with(server):
    shop = server.api.create(**SHOP, window={"seconds": 60, "aggregate": "sum"})
    first = {"unit": "u", "attributes": {"device": "mobile", "email": "u@example.com"}}
    ok(shop.post("assignments", first), 201)
    ok(shop.post("assignments", {"unit": "u", "attributes": {"device": "desktop"}}))
    ok(shop.post("assignments", {"unit": "v"}), 201)
    order = {"unit": "u", "id": "o", "reward": 30, "metrics": {"orders": 1}}
    ok(shop.post("observations", order), 201)
    assert_verified(server.database)
    server.advance(100)
    assert shop.decision()["observations"] == 2
    kept = [each.get("segments") for each in records(shop, "assignment")]
    assert kept == [{"device": "mobile"}, None]
    assert_verified(server.database)


def test_values_beyond_the_limit_share_a_segment(api):
    shop = api.create(segments=["country"])
    for values in (["x" * 101, *range(MOST_VALUES + 2)], [0, "late"]):
        attributes = [{"country": value} for value in values]
        ok(shop.post("assignments/batch", {"count": len(values), "attributes": attributes}), 201)
    kept = [each["segments"]["country"] for each in records(shop, "assignment")]
    assert kept == ["(other)", *map(str, range(MOST_VALUES)), "(other)", "(other)", "0", "(other)"]


def test_totals_by_segment_are_replaced_with_their_key(server):
    shop = server.api.create(**SHOP)
    for mobile in (group(40, 4), group(50, 3), group(30, 6)):
        ok(put(shop, **group(100, 10), segments={"device": {"mobile": mobile}}))
        assert_verified(server.database)
    assert shop.decision()["observations"] == 100
    last = records(shop, "segment")[-1]
    assert (last["segments"], last["count"], last["counted"]) == ({"device": "mobile"}, 30, False)
    assert last["metrics"]["aov"]["sum_products"] == 60


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"segments": {"plan": {"pro": group(5, 1)}}}, "unknown_segment"),
        ({"segments": {"device": {"all": group(100, 10), "pc": group(5, 1)}}}, "impossible_totals"),
        ({"segments": {"device": {"pc": group(50, 11)}}}, "impossible_totals"),
        ({"segments": {"device": {"pc": group(100, 5)}}}, "impossible_totals"),
        ({"ratios": {"aov": {"sum_products": 500}}}, "impossible_totals"),
        ({"ratios": {"orders": {"sum_products": 5}}}, "unknown_metric"),
        ({"metrics": {}}, "impossible_totals"),
        ({"metrics": {"orders": {"sum": 10}}}, "impossible_totals"),
        ({"metrics": {"orders": {"count": 90, "sum": 10, "sum_squares": 10}}}, "impossible_totals"),
        ({"metrics": {"aov": {"mean": 10, "variance": 1}}}, "invalid_request"),
    ],
)
def test_impossible_totals_are_refused(api, change, code):
    shop = api.create(**SHOP)
    problem(put(shop, **group(100, 10) | change), 422, code)
    assert shop.decision()["observations"] == 0


@pytest.mark.parametrize(
    "design",
    [
        {"segments": ["device", "device"]},
        {"segments": ["id"]},
        {"segments": ["a=b"]},
        {"segments": ["device"], "arms": [str(n) for n in range(101)]},
        {"segments": ["device"], "goal": {"kind": "dose", "target": 0.3}, "max_observations": 30},
        {"metrics": [{"name": "r", "ratio": ["reward", "orders"]}]},
        {"metrics": [{"name": "r", "ratio": ["reward", "reward"]}]},
        {"metrics": [{"name": "r", "ratio": ["reward", "r"]}]},
        {"metrics": [{"name": "m"}, {"name": "r", "ratio": ["m", "reward"], "default_reward": 0}]},
    ],
)
def test_a_design_that_cannot_be_honoured_is_refused(api, design):
    refused = problem(api.post("/v1/experiments", json={"arms": ["a", "b"]} | design), 422)
    assert refused["errors"][0]["pointer"].startswith(f"/{next(iter(design))}")


def test_a_ratio_takes_no_values_of_its_own(api):
    sent = {"arm": "a", "reward": 1, "metrics": {"aov": 3}}
    assert "is a ratio" in problem(api.create(**SHOP).post("observations", sent), 422)["detail"]


def test_verify_notices_a_unit_in_the_wrong_segment(tmp_path):
    with Threaded(str(tmp_path / "t.db")) as server:
        shop = server.api.create(segments=["device"])
        ok(shop.post("assignments", {"attributes": {"device": "mobile"}}), 201)
    execute(server.database, "UPDATE assignments SET segments = replace(segments, 'mobile', 'pc')")
    assert "segment 'device=pc'" in str(differences(server.database))
