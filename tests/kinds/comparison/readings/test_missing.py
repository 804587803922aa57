"""Units with no outcome may be like the others, or at either end of the range."""

import numpy as np
import pytest

from tests.support.comparisons import (
    DAY,
    MONEY,
    REFUND,
    WINDOW,
    answer,
    assert_held,
    assumes,
    codes,
    convert,
    decide,
    enrol,
    fixes,
    label,
    of_metric,
    post,
    put_arms,
    put_refunds,
    serve,
    winner,
)
from tests.support.records import assert_verified
from tests.support.servers import ok, problem

MISSING = "missing_outcomes"


def post_only_conversions(experiment, size):
    """At true rates of 15% and 10%."""
    a, b = enrol(experiment, size)
    post(experiment, a[: round(0.15 * len(a))] + b[: round(0.1 * len(b))], reward=1)


def test_only_conversions_stay_held_when_new_visitors_get_zeros_and_a_window_ends_it(server):
    experiment = server.api.create(goal={"epsilon": 0.005})
    for _ in range(4):
        post_only_conversions(experiment, 1000)
    assert_held(experiment, MISSING)
    for ids, rate in zip(enrol(experiment, 1000), (0.15, 0.1), strict=True):
        convert(experiment, ids, rate)
    assert_held(experiment, MISSING)
    assert experiment.column("low") == [None, None]
    answer(experiment, MISSING, "window")
    server.advance(2 * DAY)
    assert winner(experiment.decision()) == ("a", "proven")
    assert experiment.column("mean") == pytest.approx([0.15, 0.1], abs=0.002)
    assert_verified(server.database)


def only_conversions_as_totals(api, **design):
    experiment = api.create(goal={"epsilon": 0.02}, **design)
    experiment.ask_many(6000)
    return experiment, decide(experiment, "k", {"a": (1200, 1200), "b": (2400, 2400)})


def test_totals_of_only_conversions_hold_the_stop_until_an_admin_accepts(api):
    experiment, decision = only_conversions_as_totals(api)
    assert (*label(decision), decision["risk"]) == (False, True, "none", [MISSING], None)
    problem(api.patch(experiment.path, json={"accept": ["no_such_warning"]}), 422)
    changed = experiment.change(accept=[MISSING])
    assert changed["accept"] == [MISSING]
    assert label(changed["decision"]) == (True, False, "heuristic", [MISSING])
    events = [each["event"] for each in ok(experiment.get("history"))["items"]]
    assert events[-3:] == ["accept", "release", "stop"]


def test_a_design_can_accept_the_warning_and_keeps_its_proof_without_it(api):
    _, decision = only_conversions_as_totals(api, accept=[MISSING])
    assert label(decision)[:3] == (True, False, "heuristic")
    decision = decide(api.create(accept=[MISSING]), "k", {"a": (900, 90), "b": (900, 180)})
    assert label(decision) == (True, False, "proven", [])


def test_ratings_that_most_never_give_ask_once_and_then_stop_with_their_proof(api):
    random, experiment = np.random.default_rng(0), api.create(reward=MONEY | {"high": 5})

    def rating(arm, step):
        stars = 1 + int(random.binomial(4, {"a": 0.5, "b": 0.8}[arm]))
        return (stars, 0) if random.random() < 0.1 else None

    assert label(serve(experiment, rating, 8, 400)[-1]) == (False, True, "none", [MISSING])
    decision = answer(experiment, MISSING, "missing")
    assert (winner(decision), codes(decision)) == (("b", "proven"), [])
    assert assumes(decision, "does not depend on its arm")


def test_a_few_lost_outcomes_need_no_answer(api):
    experiment = api.create()
    for ids, rate in zip(enrol(experiment, 3000), (0.1, 0.2), strict=True):
        convert(experiment, ids[10:], rate)
    decision = experiment.decision()
    assert (winner(decision), codes(decision)) == (("b", "proven"), [])


def test_cheap_purchases_posted_alone_crown_nobody(api):
    experiment = api.create(reward=MONEY | {"high": 5})
    for _ in range(10):
        a, b = enrol(experiment, 250)
        post(experiment, a[::12], reward=4.9)
        post(experiment, b[::7], reward=2.9)
        assert not experiment.decision()["stop"]
    assert_held(experiment, MISSING)


@pytest.mark.slow
def test_a_slower_arm_is_compared_only_where_both_have_answered(api):
    random = np.random.default_rng(0)

    def outcome(arm, day):
        converts = random.random() < {"a": 0.1, "b": 0.13}[arm]
        return (1, {"a": 0, "b": 2}[arm]) if converts else (0, 3)

    decision = serve(api.create(), outcome, 30, 800)[-1]
    assert (decision["confident"], decision["recommendation"]) == (True, "b")


@pytest.mark.parametrize(("touched", "found"), [(60, ("b", "proven")), (2000, None)])
def test_a_serve_holds_the_stop_only_if_it_touched_enough_units(server, touched, found):
    experiment, units = server.api.create(window=WINDOW), [f"u{n}" for n in range(2000)]
    asked = ok(experiment.post("assignments/batch", {"units": units}))["assignments"]
    experiment.change(serve="a")
    ok(experiment.post("assignments/batch", {"units": units[:touched]}))
    experiment.change(serve=None)
    for arm, rate in (("a", 0.1), ("b", 0.22)):
        convert(experiment, [each["id"] for each in asked if each["arm"] == arm], rate)
    server.advance(70)
    decision = experiment.decision()
    assert winner(decision) == found
    assert assumes(decision, "alike in all arms")


def test_a_guardrail_with_values_for_half_of_an_arms_units_is_not_safe(api):
    experiment = api.create(metrics=[REFUND])
    arms = [
        {"arm": arm, "count": 6000, "sum": total, "metrics": {"refund": {"count": n, "sum": bad}}}
        for arm, total, n, bad in (("a", 600, 6000, 120), ("b", 900, 3000, 60))
    ]
    put_arms(experiment, "k", arms)
    assert_held(experiment, MISSING)
    assert of_metric(experiment, "refund", "status") == ["safe", "open"]
    assert fixes(experiment, MISSING) == []
    whole = {"a": (6000, 600, 120), "b": (6000, 900, 120)}
    assert winner(put_refunds(experiment, "k", whole)) == ("b", "proven")


@pytest.mark.parametrize(("every", "found"), [((9, 3), None), ((3, 9), ("a", "proven"))])
def test_a_guardrail_with_only_its_ones_posted_holds_any_arm_but_the_reference(api, every, found):
    experiment = api.create(metrics=[REFUND])
    for ids, each in zip(enrol(experiment, 3000), every, strict=True):
        post(experiment, ids[::2], metrics={"refund": 1})
        convert(experiment, ids, 1 / each)
    decision = experiment.decision()
    assert (winner(decision), decision["held"]) == (found, found is None)
    assert found or "for the metric “refund”" in decision["summary"]


def test_a_guardrail_that_is_never_sent_is_asked_about(api):
    experiment = api.create(metrics=[REFUND])
    assert not decide(experiment, "k", {"a": (900, 90), "b": (900, 400)})["stop"]
    assert "“refund”" in experiment.warnings()[MISSING]


def test_a_guardrail_may_come_before_the_rewards(api):
    experiment = api.create(metrics=[REFUND])
    refunds = {"count": 0, "sum": 0, "metrics": {"refund": {"count": 3000, "sum": 30}}}
    assert not put_arms(experiment, "k", [{"arm": arm} | refunds for arm in "ab"])["stop"]
    experiment.feed(a=[0, 0, 1] * 1000, b=[0, 1, 1] * 1000)
    assert winner(experiment.decision()) == ("b", "proven")


def test_an_open_question_promises_no_end(server):
    experiment = server.api.create()
    for ids, rate in zip(enrol(experiment, 2000), (0.15, 0.1), strict=True):
        convert(experiment, ids[:250], rate)
    server.advance(2 * DAY)
    experiment.feed(a=[0])
    decision = experiment.decision()
    assert (codes(decision), decision["remaining"]) == ([MISSING], None)
