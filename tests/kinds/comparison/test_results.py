"""How much better an arm is, when the experiment will end, and what it has cost."""

import re

import numpy as np
import pytest

from tests.support.comparisons import DAY, REFUND, decide, of_metric, put_means, put_refunds
from tests.support.records import assert_verified

CONTROL = {"kind": "control", "control": "a"}
# Just enough for the claim that “b” is better, and too little for a two-sided interval.
BARELY = {"a": (5000, 500), "b": (5000, 593)}


@pytest.mark.parametrize("goal", [{}, CONTROL], ids=["best", "control"])
def test_a_winner_has_a_smaller_adjusted_lift_and_a_range_that_agrees(api, goal):
    experiment = api.create(goal=goal)
    decision = decide(experiment, "k", BARELY)
    winner = experiment.read()["arms"][1]
    lift, difference = winner["lift"], winner["difference"]
    assert (decision["confident"], lift["low"], difference["low"]) == (True, 0, 0)
    for each in (lift, difference):
        assert 0.6 * each["estimate"] < each["adjusted"] < 0.85 * each["estimate"] < each["high"]
    said = f"(“b” is an estimated {lift['adjusted']:.0%} above “a”), after 10,000 observations"
    assert said in decision["summary"]


def test_the_same_data_with_no_verdict_leave_the_range_whole(api):
    experiment = api.create(min_observations=20_000)
    assert "estimated" not in decide(experiment, "k", BARELY)["summary"]
    assert -0.02 < experiment.column("lift")[1]["low"] < 0


@pytest.mark.parametrize("direction", ["maximize", "minimize"])
def test_when_the_reference_wins_the_other_arm_is_bounded_on_the_far_side(api, direction):
    low_wins = direction == "minimize"
    experiment = api.create(goal={"direction": direction}, fallback_arm="a" if low_wins else "b")
    summary = decide(experiment, "k", BARELY)["summary"]
    lift = experiment.column("lift")[low_wins]
    assert lift["low" if low_wins else "high"] == 0
    assert re.search(r"is an estimated \d\d% " + ("above" if low_wins else "below"), summary)


def test_a_margin_bounds_the_difference_and_a_safe_guardrail_its_own(api):
    tolerant = api.create(goal={"epsilon": 0.0165})
    assert decide(tolerant, "k", {"a": (5000, 500), "b": (5000, 502)})["confident"]
    assert tolerant.column("difference")[1]["low"] == -0.0165
    guarded = api.create("abcdefgh", metrics=[REFUND])
    put_refunds(guarded, "k", {arm: (3000, 300, 300 + 3 * n) for n, arm in enumerate("abcdefgh")})
    both = zip(
        *(of_metric(guarded, "refund", name)[1:] for name in ("status", "difference")), strict=True
    )
    assert max(each["high"] for status, each in both if status == "safe") == REFUND["margin"]


def test_a_plain_gap_is_hardly_adjusted_and_a_level_near_zero_gives_no_percentage(api):
    experiment = api.create(reward={"family": "gaussian", "sd": 1})
    decision = put_means(experiment, "k", {"a": (1000, 0.010001), "b": (1000, 2.010001)})
    assert experiment.column("difference")[1]["adjusted"] == pytest.approx(2, rel=0.001)
    assert "(“b” is an estimated 2 above “a”)" in decision["summary"]


def test_a_gap_that_dwarfs_the_noise_is_kept_however_few_the_observations(api):
    experiment = api.create(reward={"family": "gaussian", "sd": 1})
    experiment.feed(a=[10, 11], b=[110, 111])
    assert experiment.column("difference")[1]["adjusted"] == pytest.approx(100, rel=0.001)


def test_a_gap_that_was_watched_for_long_is_adjusted_more(api):
    once, often = api.create(), api.create()
    decide(once, "k", BARELY)
    for totals in ({"a": (50, 5), "b": (50, 5)}, BARELY):
        decide(often, "k", totals)
    assert often.column("lift")[1]["adjusted"] < 0.9 * once.column("lift")[1]["adjusted"]


def test_the_adjusted_lift_stays_within_its_range_when_delta_is_large(api):
    experiment = api.create(delta=0.3)
    for totals in ({"a": (50, 5), "b": (50, 5)}, {"a": (10**6, 100_000), "b": (10**6, 102_500)}):
        decide(experiment, "k", totals)
    lift = experiment.column("lift")[1]
    assert lift["low"] < lift["adjusted"] < lift["estimate"]


def test_a_correction_that_leaves_the_stop_standing_restates_its_gain(api):
    experiment = api.create()
    assert "100% above" in decide(experiment, "k", {"a": (9000, 900), "b": (9000, 1800)})["summary"]
    assert "50% above" in decide(experiment, "k", {"a": (9000, 900), "b": (9000, 1350)})["summary"]


@pytest.mark.slow
def test_the_range_of_what_remains_holds_the_end_at_the_present_rates(server):
    experiment = server.api.create()
    decision = decide(experiment, "k", {"a": (1000, 100), "b": (1000, 130)})
    left = decision["remaining_range"]
    assert left["low"] < decision["remaining"] < left["high"]
    assert (left["low_days"], left["high_days"]) == (None, None)
    assert re.search(r"and [\d,]+ to [\d,]+ more will probably end it", decision["summary"])
    assert_verified(server.database)
    for end, stops in (("low", False), ("high", True)):
        count = 1000 + left[end] // 2
        decision = decide(
            experiment, "k", {"a": (count, count // 10), "b": (count, count * 13 // 100)}
        )
        assert decision["stop"] == stops
    assert (decision["remaining"], decision["remaining_range"]) == (0, None)


@pytest.mark.parametrize(
    ("design", "totals"),
    [
        ({}, {"a": (1000, 100), "b": (1000, 110)}),
        ({}, {"a": (30, 2), "b": (30, 7)}),
        ({"min_seconds": DAY}, {"a": (1000, 100), "b": (1000, 130)}),
        ({"sampling": {"rule": "thompson"}}, {"a": (1000, 100), "b": (1000, 130)}),
    ],
    ids=["lost in noise", "too few conversions", "no pace for the wait", "thompson"],
)
def test_nothing_is_said_of_the_end_while_nobody_can_tell(api, design, totals):
    decision = decide(api.create(**design), "k", totals)
    assert (decision["stop"], decision["remaining"], decision["remaining_range"]) == (
        False,
        None,
        None,
    )


def test_the_budget_and_the_minimum_bound_the_range(api):
    experiment = api.create(min_observations=5000, max_observations=6000)
    left = decide(experiment, "k", {"a": (1000, 100), "b": (1000, 120)})["remaining_range"]
    assert (left["low"], left["high"]) == (3000, 4000)


def daily(server, experiment, conversions):
    for day in range(1, 4):
        totals = {"a": (1000 * day, 100 * day), "b": (1000 * day, conversions * day)}
        decision = decide(experiment, "k", totals)
        server.advance(DAY)
    return decision


def test_days_follow_the_recent_pace_and_vanish_in_a_pause(server):
    experiment = server.api.create()
    decision = daily(server, experiment, 118)
    left = decision["remaining_range"]
    days = np.array([left["low_days"], left["high_days"]])
    assert days * 2000 == pytest.approx([left["low"], left["high"]], rel=0.01)
    assert " days) will probably end it" in decision["summary"]
    experiment.pause()
    assert experiment.decision()["remaining_range"] == left | {"low_days": None, "high_days": None}


def test_a_plain_winner_waits_only_for_the_rest_of_the_week(server):
    left = daily(server, server.api.create(min_seconds=7 * DAY), 200)["remaining_range"]
    assert (left["low_days"], left["low"] < 5 * 2000 < left["high"]) == (5, True)


@pytest.mark.parametrize(
    ("direction", "leader", "costs"),
    [("maximize", "b", (200, -300)), ("minimize", "a", (800, 300))],
)
def test_the_cost_is_what_the_units_gave_up(api, direction, leader, costs):
    experiment = api.create(goal={"direction": direction}, split={"a": 0.2, "b": 0.8})
    assert experiment.read()["cost"] is None
    decide(experiment, "k", {"a": (2000, 200), "b": (8000, 1600)})
    cost = experiment.read()["cost"]
    assert cost["leader"] == leader
    assert (cost["against_leader"], cost["against_equal_split"]) == pytest.approx(costs, rel=0.02)


def test_a_disabled_arm_still_cost_its_units_and_cannot_lead(api):
    experiment = api.create("abcd", min_observations=10**6)
    sums = {"a": 1000, "b": 2000, "c": 500, "d": 3000}
    decide(experiment, "k", {arm: (10_000, total) for arm, total in sums.items()})
    cost = experiment.change(disabled=["c", "d"])["cost"]
    assert (cost["leader"], cost["against_equal_split"]) == ("b", 0)
    assert cost["against_leader"] == pytest.approx(1000 + 1500 - 1000, rel=0.01)
