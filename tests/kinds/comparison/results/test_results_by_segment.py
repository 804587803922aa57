"""Results by segment, through a real server."""

import numpy as np
import pytest

from tests.support.comparisons import put_arms
from tests.support.servers import ok, problem
from trackstop.client import Client

pytestmark = pytest.mark.usefixtures("heavy_work_in_threads")
# No claim passes before this, so the experiments stay open.
OPEN = {"segments": ["device"], "min_observations": 10**9}


def put(experiment, key, totals, rest=(0, 0), **body):
    """From {arm: {device: (count, conversions)}}. Each arm has the `rest` with no device too."""
    arms = [
        {
            "arm": arm,
            "count": rest[0] + sum(count for count, _ in cells.values()),
            "sum": rest[1] + sum(total for _, total in cells.values()),
            "segments": {"device": {k: {"count": n, "sum": s} for k, (n, s) in cells.items()}},
        }
        for arm, cells in totals.items()
    ]
    return put_arms(experiment, key, arms, **body)


def results(experiment, **query):
    return ok(experiment.get("results", **{"by": "device"} | query))


def treated(found, field="difference"):
    return {each["value"]: each["arms"][1][field] for each in found["segments"]}


def codes(found):
    return [each["code"] for each in found["warnings"]]


def holds(interval, value):
    return interval["low"] < value < interval["high"]


def enrol(experiment, device, size):
    """The ids of so many new assignments on a device, by arm."""
    body = {"count": size, "attributes": [{"device": device}] * size}
    asked = ok(experiment.post("assignments/batch", body))["assignments"]
    return {arm: [each["id"] for each in asked if each["arm"] == arm] for arm in "ab"}


def outcomes(ids, rate):
    rewards = np.diff(np.floor(np.arange(len(ids) + 1) * rate)).tolist()
    return [{"assignment_id": i, "reward": r} for i, r in zip(ids, rewards, strict=True)]


def test_an_arm_that_fails_on_phones_is_found_out(server):
    shop = server.api.create(**OPEN)
    a, b = {"phone": (9000, 450), "pc": (6000, 600)}, {"phone": (9000, 0), "pc": (6000, 780)}
    put(shop, "week", {"a": a, "b": b}, rest=(50, 5))
    with Client(server.url) as client:
        found = client.experiment(shop.id).results("device")
    assert (found.differs, found.reference, found.warnings) == (True, "a", [])
    assert "“b” differs by device" in found.summary
    phone, pc, unknown = found.segments
    assert [each.value for each in found.segments] == ["phone", "pc", None]
    assert (pc.arms[0].mean, pc.arms[0].observations, pc.arms[0].lift) == (0.1, 6000, None)
    assert phone.arms[1].lift.estimate == phone.arms[1].lift.low == -1
    assert -1 < phone.arms[1].lift.high < -0.9
    assert 0 < pc.arms[1].difference.low < 0.03 < pc.arms[1].difference.high < 0.06
    assert pc.arms[1].lift.estimate == pytest.approx(0.3)
    assert (unknown.arms[1].difference.estimate, unknown.arms[1].difference.low) == (0, None)


@pytest.mark.parametrize("treated_rates", [(0.03, 0.3), (0.07, 0.25)], ids=["lift", "difference"])
def test_the_same_effect_on_either_scale_does_not_differ(api, treated_rates):
    shop, size = api.create(**OPEN), 10**6
    rates = {"a": (0.02, 0.2), "b": treated_rates}
    cells = {
        arm: {"phone": (size, round(size * phone)), "pc": (size, round(size * pc))}
        for arm, (phone, pc) in rates.items()
    }
    put(shop, "all", cells)
    assert not results(shop)["differs"]


def test_arms_and_segments_are_compared_within_rounds(api):
    """First b leads, has little traffic, and most visitors are on phones. Then it is level."""
    shop = api.create(**OPEN, totals="separate")
    early = {"a": {"phone": (81_000, 8100), "pc": (9000, 900)}}
    early["b"] = {"phone": (9000, 1350), "pc": (1000, 150)}
    late = {"a": {"phone": (1000, 20), "pc": (9000, 180)}}
    late["b"] = {"phone": (9000, 180), "pc": (81_000, 1620)}
    put(shop, "early", early, split={"a": 0.9, "b": 0.1})
    put(shop, "late", late, split={"a": 0.1, "b": 0.9})
    found = results(shop)
    plain = {
        each["value"]: each["arms"][1]["mean"] - each["arms"][0]["mean"]
        for each in found["segments"]
    }
    assert max(plain.values()) < 0
    estimates = {value: each["estimate"] for value, each in treated(found).items()}
    assert estimates == pytest.approx({"phone": 0.045, "pc": 0.005})
    assert treated(found)["phone"]["low"] > treated(found)["pc"]["high"]
    assert not found["differs"]


@pytest.mark.slow
def test_more_segments_and_more_attributes_widen_each_interval(api):
    def width(values, attributes):
        shop = api.create(**OPEN | {"segments": attributes})
        put(shop, "all", {arm: {str(n): (5000, 500) for n in range(values)} for arm in "ab"})
        return treated(results(shop))["0"]["high"]

    assert width(2, ["device"]) < width(20, ["device"]) < width(20, ["device", "plan"])


@pytest.mark.slow
def test_units_count_in_the_segment_that_they_were_enrolled_in(api):
    shop = api.create(**OPEN, sampling={"rule": "uniform"})
    ids = {device: enrol(shop, device, 1200) for device in ("phone", "pc")}
    rates = {("phone", "a"): 0.5, ("phone", "b"): 0.1, ("pc", "a"): 0.2, ("pc", "b"): 0.5}
    shop.tell_many([row for (d, arm), p in rates.items() for row in outcomes(ids[d][arm], p)])
    shop.correct(assignment_id=ids["pc"]["b"][0], void=True)
    found = results(shop)
    assert found["differs"]
    assert holds(treated(found)["phone"], -0.4)
    assert treated(found)["pc"]["low"] > 0
    assert treated(found, "observations")["pc"] == len(ids["pc"]["b"]) - 1


@pytest.mark.slow
def test_a_segment_in_which_one_arm_posts_only_purchases_claims_nothing(api):
    shop = api.create(**OPEN, sampling={"rule": "uniform"})
    pc, phone = enrol(shop, "pc", 2000), enrol(shop, "phone", 1500)
    rows = outcomes(pc["a"], 0.3) + outcomes(pc["b"], 0.3) + outcomes(phone["a"], 0.3)
    shop.tell_many(rows + [row for row in outcomes(phone["b"], 0.3) if row["reward"]])
    found = results(shop)
    assert treated(found)["phone"]["estimate"] > 0.6
    assert not found["differs"]
    assert (treated(found)["phone"]["low"] or 0) <= 0


@pytest.mark.slow
def test_running_totals_under_many_keys_count_once(api):
    shop = api.create(**OPEN)
    for day in range(1, 9):
        a = {"phone": (500 * day, 50 * day), "pc": (500 * day, 50 * day)}
        b = {"phone": (500 * day, 55 * day), "pc": (500 * day, 45 * day)}
        put(shop, f"day-{day}", {"a": a, "b": b})
    found = results(shop)
    assert (found["differs"], codes(found)) == (False, ["running_totals"])
    assert holds(treated(found)["phone"], 0)
    shop.change(**found["warnings"][0]["fixes"][0]["patch"])
    assert results(shop)["differs"]


@pytest.mark.slow
def test_a_key_whose_units_were_labelled_afresh_is_one_round(api):
    shop = api.create(**OPEN)
    put(shop, "all", {arm: {"phone": (4000, 400), "pc": (1000, 100)} for arm in "ab"})
    a, b = {"phone": (3000, 300), "pc": (3000, 300)}, {"phone": (3000, 330), "pc": (3000, 300)}
    put(shop, "all", {"a": a, "b": b})
    found = results(shop)
    assert treated(found, "observations") == {"phone": 3000, "pc": 3000}
    assert treated(found)["phone"]["estimate"] == pytest.approx(0.01)
    assert holds(treated(found)["pc"], 0)


@pytest.mark.slow
def test_arms_that_were_sent_under_keys_of_their_own_are_compared(api):
    shop = api.create(**OPEN)
    put(shop, "a", {"a": {"phone": (4000, 400)}})
    put(shop, "b", {"b": {"phone": (4000, 600)}})
    assert holds(treated(results(shop))["phone"], 0.05)


def test_an_attribute_that_the_arm_changes_gets_no_intervals(api):
    """The arm moves people who seldom buy into the app, and changes nobody's purchases."""
    shop = api.create(**OPEN)
    a, b = {"app": (2000, 600), "web": (8000, 400)}, {"app": (4000, 620), "web": (6000, 380)}
    put(shop, "all", {"a": a, "b": b})
    found = results(shop)
    assert (found["differs"], codes(found)) == (False, ["segments_uneven"])
    assert treated(found)["app"]["high"] is None


def test_a_warning_about_the_whole_withholds_the_intervals(api):
    shop = api.create(**OPEN)
    a, b = {"phone": (9000, 450), "pc": (9000, 900)}, {"phone": (6000, 0), "pc": (6000, 900)}
    put(shop, "all", {"a": a, "b": b})
    found = results(shop)
    assert (found["differs"], codes(found)) == (False, ["sample_ratio_mismatch"])
    assert treated(found)["pc"]["low"] is None


def test_without_an_attribute_they_are_the_experiments_own_figures(api):
    shop = api.create(**OPEN)
    assert results(shop)["segments"] == []
    assert ok(shop.get("results"))["segments"][0]["arms"][1]["observations"] == 0
    put(shop, "all", {"a": {"phone": (4000, 400)}, "b": {"phone": (4000, 480)}})
    (everyone,) = ok(shop.get("results"))["segments"]
    for field in ("observations", "mean", "difference", "lift"):
        assert [arm[field] for arm in everyone["arms"]] == shop.column(field)


def test_what_cannot_be_answered_is_refused(api):
    shop = api.create(**OPEN)
    assert "“device”" in problem(shop.get("results", by="plan"), 422, "unknown_segment")["detail"]
    problem(shop.get("results", metric="refund"), 422, "unknown_metric")
    trial = api.create(goal={"kind": "dose", "target": 0.3}, max_observations=30)
    problem(trial.get("results"), 409, "no_results")


def test_provisional_results_show_open_windows_and_claim_nothing(server):
    shop = server.api.create(segments=["device"], window={"seconds": 3600}, min_seconds=0)
    ids = enrol(shop, "phone", 800)
    bought = outcomes(ids["a"], 0.1) + outcomes(ids["b"], 0.5)
    shop.tell_many([row for row in bought if row["reward"]])
    assert "provisional=true" in results(shop)["summary"]
    assert treated(results(shop), "pending") == {"phone": len(ids["b"])}
    for query in ({"by": "device"}, {}):
        found = ok(shop.get("results", provisional=True, **query))
        (arm,) = (each["arms"][1] for each in found["segments"])
        assert (found["provisional"], found["differs"]) == (True, False)
        assert found["summary"].startswith("Provisional: this includes 800 open windows")
        assert arm["observations"] == arm["pending"] == len(ids["b"])
        assert arm["difference"]["estimate"] == pytest.approx(0.4, abs=0.01)
        assert arm["difference"]["low"] is arm["lift"]["high"] is None
    assert shop.decision()["observations"] == 0
    server.advance(4000)
    closed = treated(results(shop))["phone"]
    assert closed["estimate"] == pytest.approx(arm["difference"]["estimate"])
    assert closed["low"] > 0


def test_it_says_so_if_the_attribute_is_never_sent(api):
    shop = api.create(**OPEN)
    shop.feed(a=[1], b=[0])
    assert results(shop)["summary"].startswith("No unit has come with a value of device")
