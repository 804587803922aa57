"""Outcomes that never came, were refused or were clipped must not end in a proven answer."""

import pytest

from tests.support import spaces
from tests.support.records import assert_verified
from tests.support.servers import ok

REFUND = {"name": "refund", "direction": "minimize", "margin": 0.03}
MONEY = {"family": "bounded", "low": 0, "high": 100}
WINDOW = {"seconds": 60}


def enrol(experiment, count):
    asked = experiment.ask_many(count)
    return [[each["id"] for each in asked if each["arm"] == arm] for arm in "ab"]


def post(experiment, ids, **values):
    """Whatever is refused is skipped, as by a sender who does not read the answer."""
    rows = [{"assignment_id": each} | values for each in ids]
    body = {"observations": rows, "on_error": "skip"}
    return ok(experiment.post("observations/batch", body))["decision"]


def assert_held(experiment, code):
    decision = experiment.decision()
    assert (decision["stop"], decision["held"], decision["guarantee"]) == (False, True, "none")
    assert code in experiment.warnings()


@pytest.mark.parametrize("goal", [{}, {"kind": "move", "tree": {"a": "a", "b": "b"}}])
def test_arms_are_not_proven_equal_when_no_reward_was_ever_posted(server, goal):
    experiment = server.api.create(window=WINDOW, goal={"epsilon": 0.05} | goal)
    experiment.ask_many(3000)
    server.advance(70)
    assert_held(experiment, "reward_never_posted")
    experiment.tell(experiment.ask(), 1)
    server.advance(70)
    assert experiment.decision()["guarantee"] == "proven"
    assert_verified(server.database)


def test_a_space_is_not_flat_because_no_reward_was_ever_posted(server):
    experiment = spaces.create(server.api, window=WINDOW)
    for _ in range(3):
        experiment.ask_many(100)
        server.advance(70)
    assert_held(experiment, "reward_never_posted")


def test_orders_above_the_range_hold_the_stop_until_they_are_corrected(server):
    experiment = server.api.create(reward=MONEY, window=WINDOW)
    a, b = enrol(experiment, 2000)
    post(experiment, a[:200] + b[:20], reward=40)
    post(experiment, b[20:60], reward=400)
    server.advance(70)
    assert_held(experiment, "outcomes_refused")
    for each in b[20:60]:
        experiment.correct(assignment_id=each, void=True)
    assert "outcomes_refused" not in experiment.warnings()
    assert_verified(server.database)


@pytest.mark.parametrize(("refused", "resent"), [(9, 0), (40, 40)])
def test_a_few_refusals_or_mended_ones_hold_nothing(server, refused, resent):
    experiment = server.api.create(reward=MONEY, window=WINDOW)
    a, b = enrol(experiment, 2000)
    post(experiment, b[:refused], reward=400)
    post(experiment, a[:300] + b[:resent], reward=100)
    server.advance(70)
    assert (experiment.decision()["guarantee"], experiment.warnings()) == ("proven", {})


def test_a_space_is_held_by_rewards_above_its_range(server):
    experiment = spaces.create(server.api, reward=MONEY, goal={"epsilon": 1}, window=WINDOW)
    asked = [each["id"] for each in experiment.ask_many(200)]
    post(experiment, asked[:50], reward=40)
    post(experiment, asked[50:100], reward=400)
    server.advance(70)
    assert_held(experiment, "outcomes_refused")


@pytest.mark.parametrize("refund_at_order", [True, False])
def test_refunds_that_were_refused_as_contradictions_hold_the_stop(server, refund_at_order):
    experiment = server.api.create(metrics=[REFUND], window=WINDOW)
    a, b = enrol(experiment, 4000)
    orders = [{"assignment_id": each, "id": f"order-{each}"} for each in a[:100] + b[:600]]
    at_order = {"metrics": {"refund": 0}} if refund_at_order else {}
    experiment.tell_many([each | {"reward": 1} | at_order for each in orders])
    post(experiment, [a[-1], b[-1]], metrics={"refund": 1})
    refunds = [each | {"metrics": {"refund": 1}} for each in orders[100:500]]
    ok(experiment.post("observations/batch", {"observations": refunds, "on_error": "skip"}))
    server.advance(70)
    assert_held(experiment, "outcomes_refused")


@pytest.mark.parametrize(("late_in_a", "withdrawn"), [(0, True), (400, False)])
def test_refunds_after_the_window_withdraw_a_stop_if_one_arm_has_most(server, late_in_a, withdrawn):
    experiment = server.api.create(metrics=[REFUND], window=WINDOW)
    a, b = enrol(experiment, 6000)
    post(experiment, a[:400] + b[:900], reward=1)
    post(experiment, a[:10] + b[:10], metrics={"refund": 1})
    server.advance(70)
    assert experiment.decision()["guarantee"] == "proven"
    decision = post(experiment, a[10 : 10 + late_in_a] + b[10:410], metrics={"refund": 1})
    assert decision["withdrawn"] is withdrawn
    assert_verified(server.database)


def test_a_guardrail_that_one_arm_never_sends_holds_the_stop(server):
    experiment = server.api.create(metrics=[REFUND], window=WINDOW)
    a, b = enrol(experiment, 4000)
    post(experiment, a[:100] + b[:600], reward=1)
    post(experiment, a[:50], metrics={"refund": 1})
    server.advance(70)
    assert_held(experiment, "metric_never_posted")


@pytest.mark.parametrize(
    ("metric", "default"),
    [
        ({"name": "latency"}, None),
        ({"name": "load_ms"}, None),
        ({"name": "latency", "default_reward": 0}, 0),
        ({"name": "downloads"}, 0),
    ],
)
def test_a_time_that_was_not_measured_is_not_taken_for_zero(api, metric, default):
    metric = metric | {"reward": {"family": "numeric"}, "direction": "minimize"}
    experiment = api.create(metrics=[metric], window=WINDOW)
    for each in (experiment.read(), ok(experiment.post("clone"))):
        assert each["design"]["metrics"][0]["default_reward"] == default


def test_amounts_in_cents_are_not_clipped_into_a_count_of_orders(api):
    cents, dollars = (api.create(reward=MONEY | {"clip": True}) for _ in range(2))
    cents.feed(a=[0, 2000] * 300, b=[0, 0, 0, 9000] * 150)
    assert_held(cents, "mostly_clipped")
    assert dollars.feed(a=[0, 20] * 300, b=[0, 40, 60, 120] * 150)["guarantee"] == "proven"


def test_a_guardrail_cannot_count_more_units_than_its_arm(api):
    experiment = api.create(metrics=[REFUND])
    arms = [
        {"arm": arm, "count": 900, "sum": total, "metrics": {"refund": {"count": 9000, "sum": bad}}}
        for arm, total, bad in (("a", 90, 20), ("b", 400, 120))
    ]
    ok(api.put(f"{experiment.path}/summaries/k", json={"arms": arms}))
    assert_held(experiment, "metric_overcounted")


def test_a_guardrail_may_come_before_the_rewards(api):
    experiment = api.create(metrics=[REFUND])
    refunds = {"count": 0, "sum": 0, "metrics": {"refund": {"count": 3000, "sum": 30}}}
    arms = [{"arm": arm} | refunds for arm in "ab"]
    ok(api.put(f"{experiment.path}/summaries/k", json={"arms": arms}))
    assert_held(experiment, "metric_overcounted")
    assert experiment.feed(a=[0, 0, 1] * 1000, b=[0, 1, 1] * 1000)["guarantee"] == "proven"


def test_a_file_in_cents_is_not_clipped_into_a_count_of_orders(api):
    experiment = api.create(reward=MONEY | {"clip": True})
    rows = "arm,reward\n" + "a,0\na,2000\na,0\na,2000\nb,0\nb,0\nb,0\nb,9000\n" * 150
    ok(api.post(f"{experiment.path}/imports", content=rows), 201)
    assert_held(experiment, "mostly_clipped")


def test_scores_near_the_top_of_their_range_are_not_mostly_clipped(api):
    experiment = api.create(reward=MONEY | {"clip": True})
    decision = experiment.feed(a=[80, 90] * 500, b=([90, 98] * 24 + [94, 101]) * 20)
    assert (decision["confident"], decision["guarantee"]) == (True, "proven")


def test_a_late_refund_counts_once_however_often_it_is_retried(server):
    experiment = server.api.create(metrics=[REFUND], window=WINDOW)
    a, b = enrol(experiment, 6000)
    post(experiment, a[:400] + b[:900], reward=1)
    post(experiment, a[:10] + b[:10], metrics={"refund": 1})
    server.advance(70)
    decision = post(experiment, b[10:12] * 50, metrics={"refund": 1})
    assert (decision["withdrawn"], decision["guarantee"]) == (False, "proven")


def test_late_refunds_hold_nothing_once_they_are_corrected(server):
    experiment = server.api.create(metrics=[REFUND], window=WINDOW, min_observations=7000)
    a, b = enrol(experiment, 6000)
    post(experiment, a[:400] + b[:900], reward=1)
    post(experiment, a[:10] + b[:10], metrics={"refund": 1})
    server.advance(70)
    post(experiment, b[10:40], metrics={"refund": 1})
    experiment.ask_many(1000)
    server.advance(70)
    assert_held(experiment, "outcomes_refused")
    for each in b[10:40]:
        experiment.correct(assignment_id=each, metrics={"refund": 1})
    assert "outcomes_refused" not in experiment.warnings()
    assert_verified(server.database)


@pytest.mark.parametrize("code", ["outcomes_refused", "metric_never_posted"])
def test_pulling_a_broken_arm_ends_the_hold_for_its_losses(server, code):
    experiment = server.api.create("abc", reward=MONEY, metrics=[REFUND], window=WINDOW)
    asked = experiment.ask_many(6000)
    a, b, c = ([each["id"] for each in asked if each["arm"] == arm] for arm in "abc")
    post(experiment, a[:200] + b[:600], reward=40)
    post(experiment, a[:20] + b[:20], metrics={"refund": 1})
    if code == "outcomes_refused":
        post(experiment, c[:600], reward=4000)
        post(experiment, c[:20], metrics={"refund": 1})
    server.advance(70)
    assert_held(experiment, code)
    experiment.change(disabled=["c"])
    decision = experiment.decision()
    assert (decision["recommendation"], decision["guarantee"]) == ("b", "proven")
