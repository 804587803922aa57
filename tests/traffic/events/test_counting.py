"""How exposures and events become a unit's values."""

import random

from tests.support.comparisons import codes
from tests.support.servers import problem
from tests.support.stream import (
    DAY,
    HOUR,
    ORDER,
    REFUND,
    REVENUE,
    UNTIL_CLOSED,
    metric_totals,
    totals,
)

REFUNDS = {
    "name": "refund",
    "reward": {"event": REFUND},
    "direction": "minimize",
    "margin": 0.05,
    "window": {"seconds": 14 * DAY},
}


def test_one_purchase_counts_once_for_every_experiment_that_listens(stream):
    rewards = [{"event": ORDER}, REVENUE, {"family": "poisson", "event": ORDER}]
    rewards.append(REVENUE | {"where": {"channel": "web"}})
    experiments = [stream.create(reward=reward) for reward in rewards]
    for experiment in experiments:
        stream.expose(experiment, "ann", "bob")
    orders = [
        stream.event("ann", revenue=0.1, channel="web"),
        stream.event("ann", revenue="0.2", channel="app"),
    ]
    stream.send(*orders, orders[0], stream.event("stranger", revenue=9))
    stream.send(*orders)
    assert [each.decision()["pending"] for each in experiments] == [2] * 4
    assert totals(experiments[0]) == (0, 0)
    stream.server.advance(UNTIL_CLOSED)
    assert [totals(each) for each in experiments] == [(2, 1), (2, 0.3), (2, 2), (2, 0.1)]


def test_a_total_is_clamped_after_its_events_are_added_up(stream):
    experiment = stream.create(reward=REVENUE)
    stream.expose(experiment, "ann", "bob")
    amounts = [("ann", 900), ("ann", -600), ("bob", 400), ("bob", 400)]
    stream.send(*(stream.event(unit, revenue=amount) for unit, amount in amounts))
    stream.server.advance(UNTIL_CLOSED)
    assert totals(experiment) == (2, 800)


def test_only_events_within_the_window_count_and_each_is_explained(stream):
    experiment = stream.create(reward=REVENUE)
    stream.send(stream.event("ann", ago=1, revenue=1))
    stream.expose(experiment, "ann")
    stream.server.advance(DAY + HOUR)
    stream.send(stream.event("ann", ago=HOUR, revenue=2), stream.event("ann", revenue=4))
    stream.send(stream.event("bob", revenue=8))
    expected = ["before_exposure", "enrolled", "window_open", "outside_window", "not_enrolled"]
    assert stream.reasons(experiment) == expected
    stream.server.advance(2 * HOUR)
    stream.send(stream.event("ann", ago=5 * HOUR, revenue=16))
    assert totals(experiment) == (1, 2)
    assert stream.reasons(experiment)[2:] == ["counted", *expected[3:], "too_late"]


def test_the_order_of_arrival_does_not_matter_within_the_grace(stream):
    found = []
    for seed in range(4):
        experiment = stream.create(reward=REVENUE, segments=["device"])
        stream.server.advance(HOUR)
        ann, bob, user = (f"{name}{seed}" for name in ("ann", "bob", "user"))
        messages = [
            stream.exposure(experiment, ann, ago=50, device="phone"),
            stream.event(ann, ago=40, revenue=1),
            stream.exposure(experiment, ann, ago=30, device="laptop"),
            stream.login(ann, user, ago=25),
            stream.exposure(experiment, user, ago=20, device="laptop"),
            stream.event(None, ago=10, user=user, revenue=2),
            stream.exposure(experiment, bob, ago=5, device="phone"),
        ]
        random.Random(seed).shuffle(messages)
        for message in messages[::-1] if seed else sorted(messages, key=lambda m: m["timestamp"]):
            stream.send(message)
            experiment.decision()
        stream.server.advance(UNTIL_CLOSED)
        found.append(totals(experiment))
    assert found == [(2, 3)] * 4


def test_a_unit_counts_for_the_arm_and_round_of_its_earliest_exposure(stream):
    experiment = stream.create(arms="abc", rounds="manual")
    stream.server.advance(HOUR)
    units = [f"u{number}" for number in range(30)]
    first = [stream.exposure(experiment, unit, ago=60) for unit in units]
    experiment.change(disabled=["c"])
    experiment.change(disabled=[])
    stream.site.fetch()
    later = stream.expose(experiment, *units)
    stream.send(*map(stream.event, units))
    stream.server.advance(HOUR)
    stream.send(*first)
    stream.server.advance(UNTIL_CLOSED)
    drawn = [each["properties"]["variation_id"] for each in first]
    assert drawn != list(later.values())
    assert experiment.column("observations") == [drawn.count(arm) for arm in "abc"]
    assert totals(experiment) == (30, 30)


def test_only_a_true_draw_enrols(stream):
    experiment = stream.create(audience={"country": "DE"})
    stream.server.advance(HOUR)

    def changed(ago=0, **properties):
        message = stream.exposure(experiment, "ann", ago, country="DE")
        other = "ab".replace(message["properties"]["variation_id"], "")
        properties = {name: other if v == "other" else v for name, v in properties.items()}
        return message | {"properties": message["properties"] | properties}

    wrong = {
        "not_drawn": changed(variation_id="other"),
        "unknown_arm": changed(variation_id=0),
        "unknown_round": changed(round=7),
        "sticky": changed(sticky=True),
        "outside_audience": changed(country="FR"),
        "before_its_round": changed(ago=2 * HOUR),
    }
    stream.send(*wrong.values(), changed(experiment_id="misspelt"))
    assert experiment.decision()["pending"] == 0
    uses = [use["reason"] for message in stream.listed() for use in message["uses"]]
    assert sorted(uses) == sorted([*wrong, "unknown_experiment"])


def test_an_exposure_with_two_ids_enrols_the_one_that_was_hashed(stream):
    experiment = stream.create()
    messages = [stream.exposure(experiment, f"user{number}") for number in range(40)]
    for number, message in enumerate(messages):
        message |= {"anonymousId": f"device{number}", "userId": message["properties"].pop("id")}
    stream.send(*messages, *(stream.event(None, user=f"user{number}") for number in range(40)))
    stream.server.advance(UNTIL_CLOSED)
    assert totals(experiment) == (40, 40)
    assert "later_logins" not in codes(experiment.decision())


def test_an_app_that_was_offline_counts_with_the_events_that_follow_its_exposure(stream):
    experiment = stream.create(reward=REVENUE)
    stream.server.advance(HOUR)
    stream.expose(experiment, "online")
    offline = stream.exposure(experiment, "offline", ago=60), stream.event("offline", revenue=5)
    stream.server.advance(3 * DAY)
    for message in offline:
        stream.send(message)
        stream.server.advance(60)
    assert totals(experiment) == (2, 5)


def test_a_metric_counts_when_its_own_window_closes(stream):
    experiment = stream.create(metrics=[REFUNDS])
    stream.expose(experiment, "ann", "bob", "cy")
    stream.send(stream.event("ann"))
    stream.server.advance(10 * DAY)
    stream.send(stream.event("ann", REFUND))
    assert (totals(experiment), metric_totals(experiment, "refund")) == ((3, 1), (0, 0))
    assert codes(experiment.decision()) == []
    stream.server.advance(6 * DAY)
    assert (totals(experiment), metric_totals(experiment, "refund")) == ((3, 1), (3, 1))


def test_windows_of_both_lengths_open_again_when_the_clock_comes_back(stream):
    experiment = stream.create(metrics=[REFUNDS])
    stream.expose(experiment, "ann", "bob")
    stream.server.advance(20 * DAY)
    stream.server.advance(-20 * DAY)
    stream.send(stream.event("ann"), stream.event("ann", REFUND))
    assert totals(experiment) == (0, 0)
    stream.server.advance(20 * DAY)
    assert (totals(experiment), metric_totals(experiment, "refund")) == ((2, 1), (2, 1))


def test_a_posted_metric_has_its_own_window_too(stream):
    experiment = stream.create(
        reward={}, window={"seconds": DAY}, metrics=[REFUNDS | {"reward": {}}]
    )
    assignment = experiment.ask()
    stream.server.advance(10 * DAY)
    late = {"assignment_id": assignment["id"], "reward": 1}
    problem(experiment.post("observations", late), 409, "window_closed")
    experiment.tell(assignment, None, metrics={"refund": 1})
    stream.server.advance(6 * DAY)
    assert metric_totals(experiment, "refund") == (1, 1)


def test_a_unit_that_asks_is_fed_by_events_and_takes_no_posted_reward(stream):
    experiment = stream.create()
    assignment = experiment.ask("ann")
    posted = experiment.post("observations", {"unit": "ann", "reward": 1})
    problem(posted, 422, "made_of_events")
    assert stream.expose(experiment, "ann") == {"ann": assignment["arm"]}
    stream.send(stream.event("ann"))
    stream.server.advance(UNTIL_CLOSED)
    assert totals(experiment) == (1, 1)
    experiment.correct(assignment_id=assignment["id"], reward=0)
    stream.send(stream.event("ann", ago=UNTIL_CLOSED - 1))
    assert totals(experiment) == (1, 0)


def test_the_covariate_is_the_history_before_the_exposure_through_earlier_links(stream):
    stream.send(
        stream.event("ann", ago=29 * DAY, revenue=1),
        stream.event("ann", ago=DAY, revenue=2),
        stream.event(None, ago=DAY, user="ann@", revenue=4),
        stream.login("ann", "ann@", ago=HOUR),
        stream.event(None, ago=DAY, user="bob@", revenue=8),
    )
    experiment = stream.create(reward=REVENUE)
    stream.expose(experiment, "ann", "bob")
    stream.server.advance(HOUR)
    stream.send(stream.login("bob", "bob@"), stream.event("ann", revenue=16))
    stream.server.advance(UNTIL_CLOSED)
    rows = [row for row in experiment.exported() if row["record"] == "assignment"]
    assert {row["unit"]: row.get("covariate") for row in rows} == {"ann": 6, "bob": None}


def test_no_more_are_enrolled_than_the_budget_and_it_waits_for_its_guardrail(stream):
    experiment = stream.create(max_observations=5, metrics=[REFUNDS])
    stream.expose(experiment, *"abcdefgh")
    stream.server.advance(UNTIL_CLOSED)
    assert (totals(experiment)[0], experiment.decision()["stop"]) == (5, False)
    assert stream.reasons(experiment).count("not_enrolling") == 3
    stream.server.advance(15 * DAY)
    assert experiment.decision()["reason"] == "budget"
