"""The figures that people quote agree with their ranges, and the ranges with what is known."""

import re

import pytest

from tests.support.comparisons import (
    DAY,
    MONEY,
    REFUND,
    codes,
    decide,
    enrol,
    of_metric,
    put_arms,
    put_means,
    put_refunds,
)
from tests.support.servers import ok

pytestmark = [
    pytest.mark.slow,
    pytest.mark.usefixtures("heavy_work_in_threads"),
    pytest.mark.parametrize("server", ["sqlite"], indirect=True),
]
RULES = pytest.mark.parametrize("rule", ["chernoff", "betting"])


def unending(server, rule):
    return server.api.create(totals="separate", stopping={"rule": rule}, min_observations=10**6)


def report(experiment):
    return experiment.get("report", format="markdown").text


@RULES
def test_an_arm_that_is_worse_in_every_round_does_not_lead_after_a_ramp(server, rule):
    ramp = unending(server, rule)
    decide(ramp, "1", {"a": (99_000, 4950), "b": (1000, 30)}, split={"a": 0.99, "b": 0.01})
    last = decide(
        ramp, "2", {"a": (1000, 200), "b": (99_000, 17_820)}, split={"a": 0.01, "b": 0.99}
    )
    assert last["recommendation"] == "a"
    assert ramp.column("difference")[1]["estimate"] == pytest.approx(-0.02)
    assert "plain rates can tell another story" in report(ramp)


@RULES
def test_a_lift_is_not_inflated_when_the_baseline_falls_as_the_reference_loses_traffic(
    server, rule
):
    story = unending(server, rule)
    decide(story, "1", {"a": (10_000, 1000), "b": (10_000, 1500)})
    decide(story, "2", {"a": (2000, 40), "b": (198_000, 5940)}, split={"a": 0.01, "b": 0.99})
    lift = story.column("lift")[1]
    assert lift["low"] < 0.49 < lift["adjusted"] < lift["estimate"] == pytest.approx(0.5)


@pytest.mark.parametrize("delta", [0.05, 0.2])
def test_a_fixed_budget_is_not_adjusted_for_early_luck_and_out_of_its_range(server, delta):
    budgeted = {"stopping": {"rule": "group_sequential"}, "max_observations": 400_000}
    experiment = server.api.create(delta=delta, **budgeted)
    decide(experiment, "k", {"a": (30, 3), "b": (30, 3)})
    server.advance(10)
    summary = decide(experiment, "k", {"a": (200_000, 20_000), "b": (200_000, 20_650)})["summary"]
    lift = experiment.column("lift")[1]
    assert lift["low"] < 0.025 < lift["adjusted"] < lift["estimate"]
    assert f"an estimated {100 * lift['adjusted']:.2g}% above" in summary


def test_a_gap_that_is_all_noise_is_quoted_as_none(server):
    experiment = server.api.create(goal={"epsilon": 0.01})
    decision = decide(experiment, "k", {"a": (15_000, 1500), "b": (15_000, 1510)})
    assert decision["confident"]
    assert "estimated" not in decision["summary"]
    assert experiment.column("lift")[1]["adjusted"] == 0


def test_a_correction_after_a_stop_by_hand_takes_back_what_a_treatment_had_shown(server):
    experiment = server.api.create("abc", goal={"kind": "control", "control": "a"})
    totals = {"a": (5000, 500), "b": (5000, 640), "c": (5000, 505)}
    assert decide(experiment, "k", totals)["selected"] == ["b"]
    assert not codes(ok(experiment.post("stop", {})) and experiment.decision())
    assert codes(decide(experiment, "k", totals | {"b": (5000, 510)})) == ["no_longer_supported"]
    assert experiment.column("lift")[1]["low"] < -0.1
    assert not codes(decide(experiment, "k", totals))


def test_a_verdict_with_no_bound_on_its_error_cuts_no_range(server):
    experiment = server.api.create(stopping={"threshold": "heuristic"})
    assert decide(experiment, "k", {"a": (500_000, 50_000), "b": (500_000, 51_100)})["confident"]
    assert experiment.column("lift")[1]["low"] < 0


def test_a_warning_withholds_the_adjusted_lift_and_the_ranges_of_metrics(server):
    experiment = server.api.create(metrics=[REFUND])
    decision = put_refunds(experiment, "k", {"a": (9000, 500, 100), "b": (5000, 500, 50)})
    assert codes(decision) == ["sample_ratio_mismatch"]
    arm = experiment.read()["arms"][1]
    result = ok(experiment.get("results", metric="refund"))["segments"][0]["arms"][1]
    for each in (arm["lift"], arm["metrics"]["refund"]["difference"], result["lift"]):
        assert each["estimate"] is not None
        assert each["low"] is each["high"] is each["adjusted"] is None


def test_ranges_cover_refused_outcomes_that_cannot_change_the_answer(server):
    orders = {"name": "orders", "reward": {"family": "poisson"}}
    shop = server.api.create(
        reward=MONEY, metrics=[orders, {"name": "aov", "ratio": ["reward", "orders"]}]
    )
    large = [{"arm": "a", "reward": 150, "metrics": {"orders": 1}}] * 40
    assert shop.post("observations/batch", {"observations": large}).status_code == 422
    rows = [
        {
            "arm": arm,
            "reward": (45 + n % 11) * (n % every == 0),
            "metrics": {"orders": int(n % every == 0)},
        }
        for n in range(1200)
        for arm, every in (("a", 6), ("b", 2))
    ]
    assert shop.tell_many(rows)["decision"]["confident"]

    def lows():
        arm = shop.read()["arms"][1]
        return arm["lift"]["low"], arm["metrics"]["aov"]["difference"]["low"]

    # With the large orders, the lift is 93% and not 200%, and the order value falls by 17.
    assert lows()[0] < 0.93
    assert lows()[1] < -17
    assert codes(ok(shop.get("results", metric="aov"))) == ["outcomes_refused"]
    shop.change(resent=True)
    assert lows()[0] > 1.2
    assert lows()[1] > -3
    assert not codes(ok(shop.get("results", metric="aov")))


def test_a_reference_whose_mean_may_be_zero_gives_a_report_no_percentage(server):
    signed = server.api.create(reward={"family": "gaussian", "sd": 1})
    assert put_means(signed, "k", {"a": (500, 0.010001), "b": (500, 0.310001)})["confident"]
    assert signed.column("lift")[1]["low"] is None
    assert "**+0.2" in report(signed)
    rare = server.api.create()
    assert decide(rare, "k", {"a": (500, 1), "b": (500, 20)})["confident"]
    assert "points for “b” against “a”" in report(rare)


def test_results_say_when_totals_are_to_date(server):
    experiment = server.api.create()
    decide(experiment, "k", {"a": (5000, 500), "b": (5000, 700)}, final=False)
    assert "outcomes are still to come" in ok(experiment.get("results"))["summary"]


def test_a_metric_whose_zeros_one_arm_drops_is_not_shown_to_differ(server):
    experiment = server.api.create(metrics=[{"name": "shared"}])
    rows = []
    for arm, ids in zip("ab", enrol(experiment, 2000), strict=True):
        for number, each in enumerate(ids):
            is_dropped = arm == "b" and number % 3 == 1
            metrics = {} if is_dropped else {"shared": int(number % 3 == 0)}
            rows.append({"assignment_id": each, "reward": number % 2, "metrics": metrics})
    experiment.tell_many(rows)
    server.advance(2 * DAY)
    difference = of_metric(experiment, "shared", "difference")[1]
    assert difference["low"] < 0 < 0.15 < difference["estimate"]
    assert codes(ok(experiment.get("results", metric="shared"))) == ["missing_outcomes"]


def test_segments_below_zero_are_not_said_to_differ_as_a_lift(server):
    experiment = server.api.create(reward={"family": "gaussian", "sd": 1}, segments=["plan"])
    arms = []
    for arm, free in (("a", -1000), ("b", -1500)):
        plans = {"free": {"count": 1000, "sum": free}, "paid": {"count": 1000, "sum": -10}}
        arms.append({"arm": arm, "count": 2000, "sum": free - 10, "segments": {"plan": plans}})
    put_arms(experiment, "k", arms)
    assert ok(experiment.get("results", by="plan"))["summary"].endswith("plan, as a difference.")


def test_a_report_puts_a_disabled_arm_last_and_a_near_budget_in_one_figure(server):
    experiment = server.api.create("abc", max_observations=10_000)
    experiment.change(disabled=["c"])
    decide(
        experiment,
        "k",
        {"a": (3000, 300), "b": (3000, 305), "c": (3000, 450)},
        split=dict.fromkeys("abc", 1 / 3),
    )
    text = report(experiment)
    assert text.index("| b |") < text.index("| c |")
    assert re.search(r"end after about [\d,]+ more observations", text)
