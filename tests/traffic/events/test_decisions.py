"""What a test that is fed by events concludes, above all after an honest mistake."""

import pytest

from tests.support.comparisons import answer, assert_held, assumes, codes, winner
from tests.support.sdk import Site, visitors
from tests.support.stream import DAY, HOUR, REFUND, REVENUE, UNTIL_CLOSED, totals

# These are about the statistics, which are the same on both databases.
pytestmark = pytest.mark.parametrize("database", ["sqlite"], indirect=True)


def enrol(stream, size=400, **design):
    """An experiment, and the units of each of its arms."""
    experiment = stream.create(**{"min_seconds": 0} | design)
    arms = stream.expose(experiment, *visitors(size))
    stream.server.advance(HOUR)
    return experiment, *([unit for unit in arms if arms[unit] == arm] for arm in "ab")


def buy(stream, *units, **more):
    stream.send(*(stream.event(unit, **more) for unit in units))


def test_a_better_arm_is_proven_and_then_served(stream):
    experiment, a, b = enrol(stream)
    buy(stream, *a[::10], *b[::2])
    stream.server.advance(UNTIL_CLOSED)
    decision = experiment.decision()
    assert (winner(decision), codes(decision)) == (("b", "proven"), [])
    assert assumes(decision, "first exposure")
    assert stream.site.fetch().show(experiment.id, a[0]) == "b"


def test_an_arm_that_only_makes_people_log_in_does_not_win_until_someone_vouches(stream):
    experiment, a, b = enrol(stream)
    stream.send(*(stream.login(unit, f"{unit}@") for unit in [*a[::8], *b]))
    stream.send(*(stream.event(None, user=f"{unit}@") for unit in [*a[::2], *b[::2]]))
    stream.server.advance(UNTIL_CLOSED)
    assert_held(experiment, "later_logins")
    decision = answer(experiment, "later_logins", "links")
    assert winner(decision) == ("b", "proven")
    assert assumes(decision, "log in")
    assert experiment.change(links=None)["decision"]["withdrawn"]


def test_logins_from_before_the_exposure_raise_no_question(stream):
    stream.send(*(stream.login(unit, f"{unit}@", ago=DAY) for unit in visitors(400)))
    experiment, a, b = enrol(stream)
    stream.send(*(stream.event(None, user=f"{unit}@") for unit in [*a[::10], *b[::2]]))
    stream.server.advance(UNTIL_CLOSED)
    assert winner(experiment.decision()) == ("b", "proven")


@pytest.mark.parametrize("even", [False, True])
def test_exclusions_that_fall_on_one_arm_are_read_both_ways(stream, even):
    experiment, a, b = enrol(stream, 600)
    buy(stream, *a[:: 10 if even else 2], *b[::2])
    bots = [*a[1::6], *b[1::6]] if even else a[::2][20:]
    stream.api.post("/v1/exclusions", json={"units": bots, "reason": "They buy too fast."})
    stream.server.advance(UNTIL_CLOSED)
    if even:
        assert winner(experiment.decision()) == ("b", "proven")
    else:
        assert_held(experiment, "uneven_exclusions")


def test_an_arm_whose_orders_come_after_the_grace_does_not_lose(stream):
    experiment, a, b = enrol(stream, min_seconds=DAY)
    buy(stream, *a[::20], *b[::2])
    late = [stream.event(unit) for unit in a[1::2]]
    stream.server.advance(UNTIL_CLOSED)
    stream.send(*late)
    stream.expose(experiment, "a day later")
    stream.server.advance(UNTIL_CLOSED)
    assert_held(experiment, "outcomes_refused")


def test_late_orders_withdraw_a_stop_that_they_leave_without_evidence(stream):
    experiment, a, b = enrol(stream)
    buy(stream, *a[::20], *b[::2])
    late = [stream.event(unit) for unit in a[1::2]]
    stream.server.advance(UNTIL_CLOSED)
    assert winner(experiment.decision()) == ("b", "proven")
    stream.send(*late)
    assert experiment.decision()["withdrawn"]


@pytest.mark.parametrize("mistake", [{"properties": {"total": 400}}, {"timestamp": "yesterday"}])
def test_an_arm_whose_orders_cannot_be_read_does_not_lose(stream, mistake):
    experiment, a, b = enrol(stream, reward=REVENUE)
    buy(stream, *a[::20], *b[::2], revenue=400)
    stream.send(*(stream.event(unit, revenue=400) | mistake for unit in a[1::2]))
    stream.server.advance(UNTIL_CLOSED)
    decision = experiment.decision()
    assert (decision["stop"], "missing_outcomes" in codes(decision)) == (False, True)


def test_a_refund_after_ten_days_still_vetoes_the_winner(stream):
    refund = {"name": "refund", "reward": {"event": REFUND}, "direction": "minimize"}
    refund |= {"margin": 0.05, "window": {"seconds": 14 * DAY}}
    experiment, a, b = enrol(stream, 600, metrics=[refund])
    buy(stream, *a[::10], *b[::2])
    stream.server.advance(10 * DAY)
    decision = experiment.decision()
    assert (decision["recommendation"], decision["stop"], codes(decision)) == ("b", False, [])
    buy(stream, *a[::50], *b[::2], name=REFUND)
    stream.server.advance(6 * DAY)
    assert winner(experiment.decision()) == ("a", "proven")


def test_the_weights_stand_still_while_many_units_change_arms(stream):
    experiment, units = stream.create(arms="abc"), visitors(600)
    arms = stream.expose(experiment, *units)
    buy(stream, *(unit for unit in units[::3] if arms[unit] != "c"), units[1])
    stream.server.advance(UNTIL_CLOSED)
    experiment.decision()
    before = stream.expose(experiment, *(again := visitors(300, "returning")))
    experiment.decision()
    stream.site.fetch()
    stream.server.advance(60)
    after = stream.expose(experiment, *again)
    crossed = sum(before[unit] != after[unit] for unit in again)
    assert experiment.warnings()["units_change_arms"].startswith(f"{crossed} of 900 ")
    held = experiment.get("allocation").json()
    stream.expose(experiment, *visitors(150, "new"))
    experiment.decision()
    later = experiment.get("allocation").json()
    assert later["round"] > held["round"]
    assert later["weights"] == pytest.approx(held["weights"], abs=2e-4)


def test_open_windows_hear_of_their_events_before_they_close(stream):
    experiment, _, b = enrol(stream, 40)
    buy(stream, *b)
    stream.server.advance(HOUR)
    stream.expose(experiment, "next visitor")
    experiment.decision()
    rows = [row for row in experiment.exported() if row["record"] == "observation"]
    assert sorted(row["unit"] for row in rows) == sorted(b)
    assert not any(row["counted"] for row in rows)


def test_an_arm_that_loses_the_exposures_of_those_who_leave_does_not_win(stream):
    experiment, units = stream.create(min_seconds=0), visitors(600)
    buyers, exposures = units[::3], [stream.exposure(experiment, unit) for unit in units]
    stream.send(
        *(m for m in exposures if m["properties"]["variation_id"] == "a"),
        *exposures[::3],
        *exposures[1::6],
    )
    buy(stream, *buyers)
    stream.server.advance(UNTIL_CLOSED)
    assert_held(experiment, "sample_ratio_mismatch")
    assert "redirects" in experiment.warnings()["sample_ratio_mismatch"]
    assert experiment.post("phases", {}).json()["code"] == "redraw_required"
    assert experiment.post("phases", {"redraw": True}).status_code == 201


def test_excluding_the_bots_that_crowd_one_arm_mends_the_split(stream):
    experiment, a, b = enrol(stream)
    bots = [bot for bot in visitors(500, "bot") if stream.arm(experiment, bot) == "a"]
    stream.expose(experiment, *bots)
    buy(stream, *a[::10], *b[::2])
    stream.server.advance(HOUR)
    stream.server.advance(UNTIL_CLOSED)
    assert_held(experiment, "sample_ratio_mismatch")
    stream.api.post("/v1/exclusions", json={"units": bots, "reason": "A crawler."})
    assert winner(experiment.decision()) == ("b", "proven")


def test_refunds_sent_as_negative_amounts_do_not_pass_for_none(stream):
    refund = {"name": "refund", "reward": REVENUE | {"event": REFUND}, "direction": "minimize"}
    experiment, a, b = enrol(stream, metrics=[refund | {"margin": 50}])
    buy(stream, *a[::10], *b[::2])
    buy(stream, *a[::50], *b[::2], name=REFUND, revenue=-400)
    stream.server.advance(UNTIL_CLOSED)
    assert_held(experiment, "outcomes_refused")


def test_an_arm_that_sends_people_on_to_a_second_enrolment_does_not_lose(stream):
    """The site hashes the login once it has one, and the link comes just after that exposure."""
    experiment, a, b = enrol(stream)
    movers = {*a[::20], *b[::2]}
    stream.expose(experiment, *(f"{unit}@" for unit in movers))
    stream.server.advance(1)
    stream.send(*(stream.login(unit, f"{unit}@") for unit in movers))
    stream.send(*(stream.event(None, user=f"{unit}@") for unit in movers))
    buy(stream, *{*a[::2]} - movers)
    stream.server.advance(UNTIL_CLOSED)
    assert totals(experiment) == (400 + len(movers), len(a[::2]) + len(b[::2]))
    assert_held(experiment, "outcomes_refused")


def test_a_slow_clock_does_not_make_the_quicker_arm_lose(stream):
    """Exposures have the backend's time, and clicks that of a browser four seconds behind it."""
    experiment = stream.create(min_seconds=0)
    arms = stream.expose(experiment, *(units := visitors(400)))
    for wait, arm, others in ((2, "b", []), (8, "a", units[::20])):
        stream.server.advance(wait)
        clicking = [unit for unit in units[::2] if arms[unit] == arm] + others
        clicks = [stream.event(unit, ago=4) for unit in clicking]
        stream.api.post("/v1/batch", json={"batch": clicks, "sentAt": stream.time(ago=4)})
    assert "at_exposure" in stream.reasons(experiment, limit=200)
    stream.server.advance(UNTIL_CLOSED)
    assert_held(experiment, "outcomes_refused")


def test_an_order_that_is_known_to_be_just_before_the_exposure_raises_no_question(stream):
    experiment, units = stream.create(min_seconds=0), visitors(400)
    orders = [stream.event(unit, ago=0.2) for unit in units]
    stream.api.post("/v1/batch", json={"batch": orders, "sentAt": stream.time(ago=0.05)})
    arms = stream.expose(experiment, *units)
    stream.server.advance(HOUR)
    buy(stream, *units[::20], *(unit for unit in units[::2] if arms[unit] == "b"))
    stream.server.advance(UNTIL_CLOSED)
    assert winner(experiment.decision()) == ("b", "proven")


def test_a_guardrail_whose_event_never_comes_holds_the_winner_until_it_is_vouched_for(stream):
    refund = {"name": "refund", "reward": {"event": REFUND}, "direction": "minimize"}
    experiment, a, b = enrol(stream, metrics=[refund | {"margin": 0.1}])
    buy(stream, *a[::10], *b[::2])
    stream.server.advance(UNTIL_CLOSED)
    assert_held(experiment, "reward_never_posted")
    for unit in (a[0], b[0]):
        experiment.correct(assignment_id=experiment.ask(unit)["id"], metrics={"refund": 0})
    decision = experiment.decision()
    assert winner(decision) == ("b", "proven")
    assert assumes(decision, "second arm")


def test_a_guardrail_does_not_pass_on_units_that_were_moved_off_their_arm(stream):
    """Their reward has counted. The harm that `b` would have done them had yet to come."""
    churn = {"name": "churn", "reward": {"event": "Cancelled"}, "direction": "minimize"}
    churn |= {"margin": 0.1, "window": {"seconds": 14 * DAY}}
    experiment = stream.create(min_seconds=0, metrics=[churn])
    stream.site = Site(stream.api)
    arms = stream.expose(experiment, *visitors(400))
    a, b = ([unit for unit in arms if arms[unit] == arm] for arm in "ab")
    buy(stream, *a[::10], *b[::2])
    stream.server.advance(2 * DAY)
    experiment.change(serve="a")
    stream.site.fetch()
    stream.expose(experiment, *b)
    buy(stream, a[0], b[0], name="Cancelled")
    stream.server.advance(14 * DAY)
    experiment.change(serve=None)
    decision = experiment.decision()
    assert (winner(decision), "missing_outcomes" in codes(decision)) == (None, True)


@pytest.mark.parametrize("oddity", ["late", "login"])
def test_one_odd_event_does_not_take_away_what_the_history_saves(stream, oddity):
    regulars = visitors(1500)[::2]
    stream.send(*(stream.event(unit, ago=DAY) for unit in regulars))
    experiment = stream.create(min_seconds=0, rounds="manual")
    for first, last in ((0, 300), (300, 1500)):
        experiment.post("rounds")
        stream.site.fetch()
        arms = stream.expose(experiment, *visitors(1500)[first:last])
        stream.server.advance(HOUR)
        others = [unit for unit in arms if unit not in regulars]
        won = [unit for unit in others if arms[unit] == "b"][::9] if first else []
        buy(stream, *(unit for unit in arms if unit in regulars), *won)
        if not first and oddity == "login":
            stream.send(stream.login(others[0], "odd@"), stream.event(None, user="odd@"))
        stream.server.advance(UNTIL_CLOSED)
        if not first and oddity == "late":
            stream.send(stream.event(others[0], ago=UNTIL_CLOSED))
        experiment.decision()
    assert winner(experiment.decision()) == ("b", "proven")
