"""Repeat orders, refunds, bad rows, odd units and odd times."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.support.records import assert_verified
from tests.support.servers import ok, problem
from trackstop.experiments.schemas.clock import as_datetime
from trackstop.experiments.schemas.outcomes import NewObservation

MONEY = {"family": "bounded", "low": 0, "high": 100}
IN_TURNS = {"rule": "uniform"}


def event(experiment, unit, amount, name, **more):
    return experiment.post("observations", {"unit": unit, "reward": amount, "id": name} | more)


@pytest.mark.parametrize(
    ("aggregate", "totals"), [("sum", [30.3, 100, 0, 0]), ("max", [20.2, 80, 5, 0])]
)
def test_a_units_events_make_one_clamped_reward_when_its_window_closes(server, aggregate, totals):
    window = {"seconds": 60, "aggregate": aggregate}
    experiment = server.api.create("abcd", reward=MONEY, window=window, sampling=IN_TURNS)
    by_arm = dict(zip((experiment.ask(unit)["arm"] for unit in "uvwx"), totals, strict=True))
    amounts = {"u": [10.1, 20.2, 7, -7], "v": [80, 70], "w": [-9, 5]}
    rows = [
        {"unit": unit, "reward": amount, "id": f"{unit}{n}"}
        for unit in amounts
        for n, amount in enumerate(amounts[unit])
    ]
    assert ok(event(experiment, "u", 10.1, "u0"), 201)["duplicate"] is False
    first, again = (experiment.tell_many(rows + rows[-1:]) for _ in range(2))
    assert [(each["accepted"], each["duplicates"]) for each in (first, again)] == [(7, 2), (0, 9)]
    assert ok(event(experiment, "u", 7, "u2"), 200) | {"decision": None} == {
        "id": "u2",
        "stored": True,
        "duplicate": True,
        "decision": None,
    }
    problem(event(experiment, "u", -7, "u2"), 409, "observation_conflict")
    problem(event(experiment, "v", 7, "u2"), 409, "observation_conflict")
    problem(event(experiment, "u", 7, None), 422, "id_required")
    assert experiment.decision()["observations"] == 0
    server.advance(70)
    assert experiment.column("sum") == [by_arm[arm] for arm in "abcd"]
    problem(event(experiment, "u", 1, "late"), 409, "window_closed")
    assert ok(event(experiment, "u", 7, "u2"), 200)["duplicate"]
    counted = {row["arm"]: row["reward"] for row in experiment.exported() if row["counted"]}
    assert counted == by_arm
    assert "outcomes_refused" not in experiment.warnings()
    assert_verified(server.database)


def test_a_correction_sets_the_total_and_later_events_add_to_it(server):
    experiment = server.api.create(reward=MONEY, window={"seconds": 60, "aggregate": "sum"})
    asked = experiment.ask("u")
    for name in ("one", "two"):
        ok(event(experiment, "u", 40, name))
    for body in ({"void": True}, {"reward": 4}):
        refused = experiment.post("corrections", {"observation_id": "two", "reason": "x"} | body)
        problem(refused, 422, "event_is_part")
    experiment.correct(assignment_id=asked["id"], reward=44)
    ok(event(experiment, "u", -4, "three"))
    server.advance(70)
    assert sum(experiment.column("sum")) == 40
    assert_verified(server.database)


def test_an_event_must_suit_the_family(api):
    window = {"seconds": 60, "aggregate": "sum"}
    experiment = api.create(window=window)
    experiment.ask("u")
    ok(event(experiment, "u", -1, "refund"))
    problem(event(experiment, "u", 49, "order"), 422, "invalid_reward")
    design = {"arms": ["a", "b"], "reward": {"family": "exponential"}}
    refused = api.post("/v1/experiments", json=design | {"window": window | {"default_reward": 1}})
    assert "numeric" in problem(refused, 422)["detail"]


def test_a_clipped_reward_is_exported_as_posted_and_as_counted(api):
    experiment = api.create(reward=MONEY | {"clip": True})
    experiment.tell(experiment.ask(), 250)
    experiment.feed(b=[-3, 7])
    rows = [(r["record"], r["reward"], r["counted"]) for r in experiment.exported() if r["count"]]
    assert sorted(rows) == [
        ("observation", -3, False),
        ("observation", 7, True),
        ("observation", 250, False),
        ("total", 0, True),
        ("total", 100, True),
    ]


def test_second_orders_that_could_change_the_answer_hold_the_stop(api):
    experiment = api.create(reward=MONEY, sampling=IN_TURNS, min_observations=400)
    asked = ok(experiment.post("assignments/batch", {"units": [*range(400)]}))["assignments"]
    small = [each["unit"] for each in asked if each["arm"] == "b"]
    first = [
        {"unit": each["unit"], "reward": 40 if each["arm"] == "a" else 20, "id": each["unit"]}
        for each in asked
    ]
    experiment.tell_many(first[1:])
    assert ok(event(experiment, small[-1], 20, "the same amount"), 200)["duplicate"]
    for amount, status in ((-20, 422), (25, 409)):
        refused = problem(event(experiment, small[-2], amount, f"another {amount}"), status)
        assert "aggregate" in refused["detail"]
    second = [{"unit": unit, "reward": 30, "id": f"second {unit}"} for unit in small[1:]]
    ok(experiment.post("observations/batch", {"observations": second, "on_error": "skip"}))
    experiment.tell_many(first[:1])
    decision = experiment.decision()
    assert (decision["stop"], decision["held"]) == (False, True)
    assert "aggregate" in experiment.warnings()["outcomes_refused"]
    decision = experiment.change(accept=["outcomes_refused"])["decision"]
    assert (decision["confident"], decision["guarantee"]) == (True, "heuristic")


def test_a_second_conversion_changes_nothing_and_asks_nothing(api):
    experiment = api.create(sampling=IN_TURNS, min_observations=100)
    asked = experiment.ask_many(100)
    rows = [{"assignment_id": each["id"], "reward": each["arm"] == "b"} for each in asked]
    for order in ("first", "second"):
        experiment.tell_many([row | {"id": f"{order} {n}"} for n, row in enumerate(rows[1:])])
    experiment.tell_many(rows[:1])
    assert (experiment.decision()["confident"], experiment.warnings()) == (True, {})


def test_a_batch_names_every_bad_row_or_skips_them(api):
    experiment = api.create()
    experiment.ask("u")
    rows = [
        {"unit": "nobody", "reward": 1},
        {"unit": "u", "reward": 1},
        {"arm": "b", "reward": "1"},
        {"unit": "u", "reward": 0},
        {"arm": "b"},
        7,
        {"arm": "b", "reward": 0},
    ]
    refused = problem(experiment.post("observations/batch", {"observations": rows}), 422)
    assert sorted(each["pointer"] for each in refused["errors"]) == [
        *(f"/observations/{place}" for place in ("0/unit", "2/reward", "3/reward", "4/reward", "5"))
    ]
    assert experiment.decision()["observations"] == 0
    body = {"observations": rows, "on_error": "skip"}
    answer = ok(experiment.post("observations/batch", body), 201)
    assert [(each["index"], each["code"]) for each in answer["rejected"]] == [
        (0, "unknown_unit"),
        (2, "invalid_request"),
        (3, "reward_conflict"),
        (4, "invalid_request"),
        (5, "invalid_request"),
    ]
    assert (answer["accepted"], answer["ignored"], sum(experiment.column("sum"))) == (2, 0, 1)
    many = problem(experiment.post("observations/batch", {"observations": rows[:1] * 500}), 422)
    assert (len(many["errors"]), "499 more" in many["detail"]) == (100, True)


def test_a_whole_number_is_the_unit_of_its_digits(api):
    experiment = api.create()
    assert experiment.ask(17) == experiment.ask("17") == experiment.ask(17.0)
    assert ok(event(experiment, 17, 1, 4711))["id"] == "4711"
    assert experiment.warnings() == {}


@pytest.mark.parametrize("unit", ["undefined", "NULL", "None", "[object Object]", "  ", "NaN"])
def test_a_placeholder_unit_raises_a_warning(api, unit):
    experiment = api.create()
    experiment.ask(unit)
    assert unit in experiment.warnings()["placeholder_units"]


WHEN = datetime(2026, 12, 26, 8, 42, 43, tzinfo=UTC)


@pytest.mark.parametrize(
    "given",
    [
        *("1798274563", "1798274563000", "1798274563.0", '"1798274563"'),
        *(f'"2026-12-26{rest}"' for rest in (" 08:42:43+00", " 08:42:43 UTC", "T09:42:43+0100")),
        '"2026-12-26t08:42:43.000000000z"',
    ],
)
def test_a_time_is_read_as_warehouses_and_queues_write_it(given):
    text = f'{{"arm": "a", "reward": 1, "occurred_at": {given}}}'
    assert NewObservation.model_validate_json(text).occurred_at == WHEN


@pytest.mark.parametrize(
    "given", ["20261226", 20261226, 20261226084243, "2026-12-26", "2026-12-26 08:42", 0, True, ""]
)
def test_a_time_that_could_mean_several_things_is_refused(api, given):
    body = {"arm": "a", "reward": 1, "occurred_at": given}
    assert "timezone" in problem(api.create().post("observations", body), 422)["detail"]


@pytest.mark.parametrize("hours", [-2, 2])
def test_a_misdated_reward_counts_unless_a_window_depends_on_its_time(server, hours):
    plain, windowed = server.api.create(), server.api.create(window={"seconds": 3600})
    when = (as_datetime(server.clock()) + timedelta(hours=hours)).isoformat()
    assert plain.tell(plain.ask(), 1, occurred_at=when)["decision"]["observations"] == 1
    body = {"assignment_id": windowed.ask()["id"], "reward": 1, "occurred_at": when}
    problem(windowed.post("observations", body), 409, "outside_window")


def test_an_arm_whose_posts_miss_their_window_does_not_lose_for_it(server):
    experiment = server.api.create(window={"seconds": 60}, sampling=IN_TURNS, min_observations=401)
    asked = experiment.ask_many(400)
    a, b = (
        [{"assignment_id": e["id"], "reward": 1} for e in asked if e["arm"] == arm] for arm in "ab"
    )
    experiment.tell_many(a[:100] + b[:10])
    server.advance(70)
    late = {"observations": b[10:120], "on_error": "skip"}
    assert len(ok(experiment.post("observations/batch", late), 200)["rejected"]) == 110
    experiment.ask()
    server.advance(70)
    assert (experiment.decision()["held"], [*experiment.warnings()]) == (True, ["outcomes_refused"])
