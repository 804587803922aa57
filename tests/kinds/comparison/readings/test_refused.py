"""Outcomes that were refused must not change the answer if they are counted as they were posted."""

import pytest

from tests.support import spaces
from tests.support.comparisons import (
    MONEY,
    REFUND,
    WINDOW,
    answer,
    assert_held,
    codes,
    enrol,
    post,
    winner,
)
from tests.support.records import assert_verified
from tests.support.servers import ok, wait_for


@pytest.mark.slow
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


def test_refusals_that_are_said_not_to_count_stop(server):
    experiment = server.api.create(reward=MONEY, window=WINDOW)
    a, b = enrol(experiment, 2000)
    post(experiment, a[:200] + b[:20], reward=40)
    post(experiment, b[20:60], reward=400)
    server.advance(70)
    assert winner(answer(experiment, "outcomes_refused", "accept")) == ("a", "heuristic")


def test_buyers_who_return_and_post_a_zero_hold_nothing(server):
    experiment = server.api.create(window=WINDOW)
    a, b = enrol(experiment, 2000)
    post(experiment, a[:100] + b[:200], reward=1)
    post(experiment, a[:60] + b[:120], reward=0)
    server.advance(70)
    decision = experiment.decision()
    assert (winner(decision), codes(decision)) == (("b", "proven"), [])
    assert experiment.column("sum") == [100, 200]


@pytest.mark.parametrize(("refused", "resent"), [(9, 0), (40, 40)])
def test_a_few_refusals_or_mended_ones_hold_nothing(server, refused, resent):
    experiment = server.api.create(reward=MONEY, window=WINDOW)
    a, b = enrol(experiment, 2000)
    post(experiment, b[:refused], reward=400)
    post(experiment, a[:300] + b[:resent] + b[-1:], reward=100)
    server.advance(70)
    assert (winner(experiment.decision()), experiment.warnings()) == (("a", "proven"), {})


@pytest.mark.slow
def test_a_space_is_held_by_rewards_above_its_range(server):
    experiment = spaces.create(server.api, reward=MONEY, goal={"epsilon": 30}, window=WINDOW)
    asked = [each["id"] for each in experiment.ask_many(200)]
    post(experiment, asked[:50], reward=40)
    post(experiment, asked[50:100], reward=400)
    server.advance(70)
    wait_for(lambda: "being fitted" not in experiment.decision()["summary"])
    assert (experiment.decision()["held"], [*experiment.warnings()]) == (True, ["outcomes_refused"])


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


@pytest.mark.slow
@pytest.mark.parametrize(("late_in_a", "withdrawn"), [(0, True), (400, False)])
def test_refunds_after_the_window_withdraw_a_stop_if_one_arm_has_most(server, late_in_a, withdrawn):
    experiment = server.api.create(metrics=[REFUND], window=WINDOW)
    a, b = enrol(experiment, 6000)
    post(experiment, a[:400] + b[:900], reward=1)
    post(experiment, a[:10] + b[:10], metrics={"refund": 1})
    server.advance(70)
    assert winner(experiment.decision()) == ("b", "proven")
    post(experiment, a[10 : 10 + late_in_a] + b[10:410], metrics={"refund": 1})
    assert experiment.decision()["withdrawn"] is withdrawn
    assert_verified(server.database)


def test_a_late_refund_counts_once_however_often_it_is_retried(server):
    experiment = server.api.create(metrics=[REFUND], window=WINDOW)
    a, b = enrol(experiment, 6000)
    post(experiment, a[:400] + b[:900], reward=1)
    post(experiment, a[:10] + b[:10], metrics={"refund": 1})
    server.advance(70)
    post(experiment, b[10:12] * 50, metrics={"refund": 1})
    assert winner(experiment.decision()) == ("b", "proven")


@pytest.mark.slow
def test_late_refunds_hold_nothing_once_they_are_corrected(server):
    experiment = server.api.create(metrics=[REFUND], window=WINDOW, min_observations=7000)
    a, b = enrol(experiment, 6000)
    post(experiment, a[:400] + b[:900], reward=1)
    post(experiment, a[:10] + b[:10], metrics={"refund": 1})
    server.advance(70)
    post(experiment, b[10:110], metrics={"refund": 1})
    experiment.ask_many(1000)
    server.advance(70)
    assert_held(experiment, "outcomes_refused")
    for each in b[10:110]:
        experiment.correct(assignment_id=each, metrics={"refund": 1})
    assert "outcomes_refused" not in experiment.warnings()
    assert_verified(server.database)


def test_pulling_a_broken_arm_ends_the_hold_for_its_refusals(server):
    experiment = server.api.create("abc", reward=MONEY, window=WINDOW)
    a, b, c = enrol(experiment, 3000, "abc")
    post(experiment, a[:100] + b[:300] + c[:10], reward=40)
    post(experiment, c[10:300], reward=4000)
    server.advance(70)
    assert_held(experiment, "outcomes_refused")
    assert winner(experiment.change(disabled=["c"])["decision"]) == ("b", "proven")
