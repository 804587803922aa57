"""Mistakes that make the arms look alike, or that lose a part of one arm's events."""

import pytest

from tests.support.comparisons import answer, assert_held, assumes, codes, winner
from tests.support.records import differences
from tests.support.sdk import visitors
from tests.support.servers import Timeless, ok
from tests.support.stream import DAY, HOUR, REFUND, REVENUE, UNTIL_CLOSED, totals
from trackstop.cli import main
from trackstop.experiments.schemas import clock
from trackstop.storage.backup import backup

# These are about the statistics, which are the same on both databases.
pytestmark = pytest.mark.parametrize("database", ["sqlite"], indirect=True)

REFUNDS = {"name": "refund", "reward": {"event": REFUND}, "direction": "minimize", "margin": 0.2}


def enrol(stream, experiment, size, name="visitor"):
    """The new units of each arm."""
    arms = stream.expose(experiment, *visitors(size, name))
    stream.server.advance(HOUR)
    return [[unit for unit in arms if arms[unit] == arm] for arm in "ab"]


def buy(stream, *units, **more):
    if units:
        stream.send(*(stream.event(unit, **more) for unit in units))


def in_rounds(stream, experiment, rounds, size):
    """Each round's number, and its units of each arm."""
    for number in range(rounds):
        experiment.post("rounds")
        stream.site.fetch()
        yield number, *enrol(stream, experiment, size, f"round {number}")


def even(**design):
    return {"min_seconds": 0, "rounds": "manual", "sampling": {"rule": "uniform"}} | design


@pytest.mark.slow
@pytest.mark.parametrize("linked", ["before", "after", "never seen"])
def test_a_harmful_arm_is_not_safe_because_people_see_both_on_two_devices(stream, linked):
    """Refunds are 5% and 30%, and those who see both arms have the other's."""
    experiment = stream.create(min_seconds=0, metrics=[REFUNDS])
    a, b = enrol(stream, experiment, 600)
    both = {"b": a[::3], "a": b[::3]}
    for arm, units in both.items() if linked != "never seen" else ():
        laptops = (each for each in visitors(600, arm) if stream.arm(experiment, each) == arm)
        pairs = list(zip(units, laptops, strict=False))
        logins = [stream.login(device, f"{pair[0]}@") for pair in pairs for device in pair]
        if linked == "before":
            stream.send(*logins)
        stream.expose(experiment, *(laptop for _, laptop in pairs))
        stream.server.advance(60)
        stream.send(*(each | {"timestamp": stream.time()} for each in logins))
    buy(stream, *a[::20], *b[::2], *b[1::4])
    buy(stream, *a[::9], *a[1::30], *b[::60], *b[1::10], *b[2::12], name=REFUND)
    stream.server.advance(UNTIL_CLOSED)
    if linked == "never seen":
        decision = experiment.decision()
        assert winner(decision) == ("b", "proven")
        assert assumes(decision, "nothing links")
    else:
        assert_held(experiment, "units_change_arms")


def test_a_winner_with_no_margin_is_not_held_by_people_who_see_both_arms(stream):
    experiment = stream.create(min_seconds=0)
    a, b = enrol(stream, experiment, 400)
    stream.send(*(stream.login(unit, f"{unit}@") for unit in [*a, *b]))
    stream.send(*(stream.exposure(experiment, f"{u} laptop", user=f"{u}@") for u in [*a, *b]))
    buy(stream, *a[::10], *b[::2])
    stream.server.advance(UNTIL_CLOSED)
    decision = experiment.decision()
    assert (winner(decision), codes(decision)) == (("b", "proven"), [])


@pytest.mark.slow
@pytest.mark.parametrize("case", ["pulled", "pulled by a disabled arm", "far ahead"])
def test_an_arm_does_not_lose_because_its_people_go_on_to_see_a_poor_third(stream, case):
    """Four in five buy in `a` and in `b`, and next to none in `c`. The people of `a` are drawn
    again on a laptop, and buy as its arm has them do."""
    experiment = stream.create(arms=["a", "b", "c"], **even())
    a, b = enrol(stream, experiment, 1500)
    stream.send(*(stream.login(device, f"{u}@") for u in a for device in (u, f"{u} laptop")))
    second = stream.expose(experiment, *(f"{unit} laptop" for unit in a))
    served = [unit for unit in a if second[f"{unit} laptop"] != "c"]
    if case == "far ahead":
        served = served[::5]
    buy(stream, *(unit for arm in (served, b) for n, unit in enumerate(arm) if n % 5))
    (in_c, *_) = (each for each in visitors(20) if stream.arm(experiment, each) == "c")
    buy(stream, in_c)
    if case == "pulled by a disabled arm":
        experiment.change(disabled=["c"])
    stream.server.advance(UNTIL_CLOSED)
    if case == "far ahead":
        assert winner(experiment.decision()) == ("b", "proven")
        assert assumes(experiment.decision(), "A third arm")
    else:
        assert_held(experiment, "units_change_arms")


@pytest.mark.slow
def test_a_second_arm_is_noticed_while_only_a_guardrails_window_is_open(stream):
    slow = REFUNDS | {"window": {"seconds": 14 * DAY}}
    experiment = stream.create(min_seconds=0, metrics=[slow])
    a, b = enrol(stream, experiment, 400)
    stream.send(*(stream.login(unit, f"{unit}@") for unit in [*a, *b]))
    buy(stream, *a[::10], *b[::2])
    stream.server.advance(3 * DAY)
    stream.send(*(stream.exposure(experiment, f"{u} laptop", user=f"{u}@") for u in [*a, *b]))
    buy(stream, *a[::10], *b[::10], name=REFUND)
    stream.server.advance(14 * DAY)
    assert_held(experiment, "units_change_arms")
    assert winner(answer(experiment, "units_change_arms", "accept")) == ("b", "heuristic")


@pytest.mark.slow
def test_a_harmful_arm_is_not_safe_because_its_guardrails_event_was_renamed(stream):
    experiment = stream.create(**even(metrics=[REFUNDS]))
    for number, a, b in in_rounds(stream, experiment, 6, 100):
        buy(stream, *a[::10], *b[::2])
        buy(stream, *a[::10], *b[::2], name="Refunded" if number else REFUND)
    stream.server.advance(UNTIL_CLOSED)
    assert_held(experiment, "reward_never_posted")


@pytest.mark.slow
@pytest.mark.parametrize("default", [0, 100])
def test_an_arm_whose_events_stop_does_not_lose(stream, default):
    window = {"seconds": DAY, "default_reward": default}
    experiment = stream.create(**even(reward=REVENUE, window=window))
    for number, a, b in in_rounds(stream, experiment, 6, 100):
        buy(stream, *a[::2], *(b[::2] if number < 2 else b[: number == 3]), revenue=500)
    stream.server.advance(UNTIL_CLOSED)
    assert_held(experiment, "reward_never_posted")


@pytest.mark.slow
@pytest.mark.parametrize("sparser", [4, 1000])
def test_a_winner_is_not_held_by_a_quiet_spell_or_an_outage_that_has_ended(stream, sparser):
    experiment = stream.create(**even())
    for number, a, b in in_rounds(stream, experiment, 8, 100):
        buyers = [*a[::10], *b[::3], *b[1::3]]
        buy(stream, *(buyers[sparser::sparser] if number in (3, 4) else buyers))
    stream.server.advance(UNTIL_CLOSED)
    decision = experiment.decision()
    assert (winner(decision), codes(decision)) == (("b", "proven"), [])


@pytest.mark.slow
@pytest.mark.parametrize("afterwards", ["both arms sell", "only b sells"])
def test_the_calm_after_a_launch_is_no_silence_unless_one_arm_has_none(stream, afterwards):
    """Nearly everyone buys in the first round, and under a tenth as many after it."""
    experiment = stream.create(**even(min_seconds=DAY))
    for number, a, b in in_rounds(stream, experiment, 6, 1000):
        later = [*b[::20], *(a[::25] if afterwards == "both arms sell" else ())]
        buy(stream, *(later if number else [*a[:480], *b[:480]]))
    stream.server.advance(UNTIL_CLOSED)
    expected = [] if afterwards == "both arms sell" else ["reward_never_posted"]
    assert codes(experiment.decision()) == expected


@pytest.mark.slow
def test_an_arm_is_not_safe_by_a_loss_of_exposures_that_is_too_small_for_the_split(stream):
    """Nine in ten stay in `a` and eight in `b`, which loses most of the others' exposures."""
    stays = {
        "name": "stays",
        "reward": {"event": "Stayed"},
        "direction": "maximize",
        "margin": 0.07,
    }
    experiment = stream.create(min_seconds=0, metrics=[stays])
    exposures = [stream.exposure(experiment, unit) for unit in visitors(1500)]
    a, b = ([m for m in exposures if m["properties"]["variation_id"] == arm] for arm in "ab")
    size = min(len(a), len(b))
    stayed = [m for arm, nth in ((a, 10), (b, 5)) for n, m in enumerate(arm[:size]) if n % nth]
    stream.send(*stayed, *a[:size:10], *b[:size:50])
    buy(stream, *(m["anonymousId"] for m in stayed), name="Stayed")
    buy(stream, *(m["anonymousId"] for m in [*a[1:size:20], *b[1:size:5], *b[2:size:5]]))
    stream.server.advance(UNTIL_CLOSED)
    decision = experiment.decision()
    assert (decision["recommendation"], decision["stop"], codes(decision)) == ("b", False, [])
    assert decision["remaining"] is None


@pytest.mark.slow
def test_an_arm_does_not_win_by_a_loss_of_exposures_that_is_too_small_for_the_split(stream):
    """Four in five buy in both arms, and most of the others leave `b` before it reports them."""
    experiment = stream.create(min_seconds=0)
    exposures = [stream.exposure(experiment, unit) for unit in visitors(1500)]
    a, b = ([m for m in exposures if m["properties"]["variation_id"] == arm] for arm in "ab")
    size = min(len(a), len(b))
    buyers = [m for arm in (a, b) for n, m in enumerate(arm[:size]) if n % 5]
    stream.send(*buyers, *a[:size:5], *b[:size:50])
    buy(stream, *(m["anonymousId"] for m in buyers))
    stream.server.advance(UNTIL_CLOSED)
    decision = experiment.decision()
    assert (decision["recommendation"], decision["stop"], codes(decision)) == ("b", False, [])
    assert decision["remaining"] is None


@pytest.mark.slow
@pytest.mark.parametrize("gap", [60, 12 * HOUR])
def test_the_events_that_a_restore_has_lost_do_not_bring_arms_within_a_margin(
    stream, database, tmp_path, monkeypatch, gap
):
    experiment = stream.create(min_seconds=0, goal={"epsilon": 0.2})
    a, b = enrol(stream, experiment, 400)
    buy(stream, *a[::10], *b[::10])
    file, saved = str(tmp_path / "backup.db"), str(tmp_path / "saved.db")
    backup(database, file)
    monkeypatch.setattr(clock, "system_clock", lambda: stream.server.clock() + gap * clock.SECOND)
    assert main(["restore", file, "--database", saved]) == 0
    assert differences(saved) == []
    with Timeless(saved) as server:
        server.advance(2 * DAY)
        assert ok(server.api.get(f"{experiment.path}/decision"))["confident"] == (gap == 60)
    assert differences(saved) == []


def test_an_arm_that_sells_in_another_currency_does_not_win(stream):
    experiment = stream.create(min_seconds=0, reward=REVENUE)
    a, b = enrol(stream, experiment, 400)
    buy(stream, *a[::2], b[1], revenue=30, currency="EUR")
    stream.server.advance(HOUR)
    buy(stream, *b[::2], revenue=300, currency="sek")
    stream.server.advance(UNTIL_CLOSED)
    assert "currency" in stream.listed(limit=1)[0]["detail"]
    for _ in range(2):
        decision = experiment.decision()
        assert (decision["stop"], "missing_outcomes" in codes(decision)) == (False, True)
        experiment.change(missing="skip")


@pytest.mark.parametrize(
    "reward", [{"value": "euros"}, {"where": {"currency": {"$in": ["EUR", "SEK"]}}}]
)
def test_amounts_that_were_converted_or_chosen_by_currency_are_added(stream, reward):
    experiment = stream.create(reward=REVENUE | reward)
    stream.expose(experiment, "ann")
    for currency in ("EUR", "SEK"):
        buy(stream, "ann", revenue=3, euros=3, currency=currency)
    stream.server.advance(UNTIL_CLOSED)
    assert totals(experiment) == (1, 6)


@pytest.mark.parametrize("second", ["the same", "another"])
def test_an_arm_whose_orders_are_sent_twice_does_not_win(stream, second):
    experiment = stream.create(min_seconds=0, reward=REVENUE)
    a, b = enrol(stream, experiment, 400)
    buy(stream, *a, *b, revenue=200, order_id=1)
    buy(stream, *b, revenue=200, order_id="1" if second == "the same" else 2)
    stream.server.advance(UNTIL_CLOSED)
    if second == "the same":
        assert_held(experiment, "outcomes_refused")
    else:
        assert winner(experiment.decision()) == ("b", "proven")


@pytest.mark.slow
@pytest.mark.parametrize("seconds_apart", [1, 60])
def test_an_arm_whose_handler_runs_twice_does_not_win(stream, seconds_apart):
    experiment = stream.create(min_seconds=0, reward=REVENUE)
    a, b = enrol(stream, experiment, 400)
    buy(stream, *a, *b, revenue=200, ago=seconds_apart)
    buy(stream, *b, revenue=200)
    stream.server.advance(UNTIL_CLOSED)
    if seconds_apart == 1:
        assert_held(experiment, "outcomes_refused")
    else:
        assert winner(experiment.decision()) == ("b", "proven")


@pytest.mark.slow
def test_a_winner_is_not_held_by_orders_that_are_paid_in_parts(stream):
    experiment = stream.create(min_seconds=0, reward=REVENUE)
    a, b = enrol(stream, experiment, 400)
    for _ in range(2):
        buy(stream, *a[::10], *b[::2], revenue=200, order_id=1)
    stream.server.advance(UNTIL_CLOSED)
    decision = experiment.decision()
    assert (winner(decision), codes(decision)) == (("b", "proven"), [])


@pytest.mark.slow
def test_a_shop_with_two_currencies_is_told_the_way_out(stream):
    experiment = stream.create(min_seconds=0, reward=REVENUE)

    def sell(name):
        a, b = enrol(stream, experiment, 400, name)
        buy(stream, *a[::10], *b[::10], revenue=200, currency="EUR")
        buy(stream, *a[1::10], *b[1::2], revenue=200, currency="USD")
        stream.server.advance(UNTIL_CLOSED)
        return experiment.decision()

    assert "second currency" in sell("first")["warnings"][0]["message"]
    both = REVENUE | {"where": {"currency": {"$in": ["EUR", "USD"]}}}
    ok(experiment.post("phases", {"design": {"reward": both}}), 201)
    stream.site.fetch()
    assert winner(sell("second")) == ("b", "proven")


def test_an_id_that_is_created_again_enrols_nobody_from_the_old_flags(stream):
    old = stream.create(id="again")
    stream.expose(old, "ann")
    stale = stream.site
    stream.api.delete(old.path)
    experiment = stream.create(id="again")
    stream.site, fresh = stale, stream.site
    stream.expose(experiment, *visitors(20))
    assert set(stream.reasons(experiment)) == {"unknown_round"}
    stream.site = fresh
    stream.expose(experiment, *visitors(20))
    assert experiment.decision()["pending"] == 20
    ok(experiment.post("phases", {}), 201)
    assert experiment.get("allocation").json()["round"] == 3


def test_a_null_covariate_turns_the_history_off_in_later_phases_too(stream):
    assert stream.create().read()["design"]["covariate"]["history_seconds"] == 28 * DAY
    experiment = stream.create(covariate=None)
    assert ok(experiment.post("phases", {}), 201)["design"]["covariate"] is None
