"""Units keep their arms, and whatever is sent about them goes to the phase that enrolled them."""

import time

import pytest

from tests.support.phases import earlier, start, verified
from tests.support.servers import ok, problem

UNITS = [f"u{number}" for number in range(40)]


def arms_of(experiment):
    asked = ok(experiment.post("assignments/batch", {"units": UNITS}))["assignments"]
    return [(each["arm"], each["id"]) for each in asked]


def flag(experiment, unit):
    answer = experiment.api.post(
        "/ofrep/v1/evaluate/flags", json={"context": {"targetingKey": unit}}
    )
    (found,) = [each for each in ok(answer)["flags"] if each["key"].startswith(experiment.id)]
    return found["variant"], found["metadata"].get("assignment_id")


def counts(experiment):
    return sum(experiment.column("observations")), sum(experiment.column("sum"))


def test_units_keep_their_arms_through_many_phases_even_a_retired_one_until_it_is_disabled(api):
    experiment = api.create("abc")
    before = arms_of(experiment)
    start(experiment, design={"arms": ["a", "b", "d"]})
    start(experiment, add_arms=["e"])
    assert arms_of(experiment) == before
    assert experiment.decision()["pending"] == 0
    unit, held = next((u, held) for u, held in zip(UNITS, before, strict=True) if held[0] == "c")
    assert flag(experiment, unit) == flag(experiment, unit) == held
    assert [each["id"] for each in ok(experiment.get("assignments", unit=unit))["items"]] == [
        held[1]
    ]
    experiment.change(disabled=["c"])
    assert experiment.ask(unit)["arm"] == flag(experiment, unit)[0] == "a"


def test_late_outcomes_and_corrections_land_in_the_old_phase_and_never_in_the_new(server):
    experiment = server.api.create()
    old = [experiment.ask(unit) for unit in UNITS[:3]]
    experiment.tell(old[2], 1, id="order-1")
    start(experiment, add_arms=["c"])
    new = experiment.ask("newcomer")
    answer = experiment.tell(old[0], 1)
    assert (answer["stored"], answer["decision"]["phase"]) == (True, 2)
    batch = [{"unit": unit, "reward": 1} for unit in ("u0", "u1", "newcomer")]
    answer = experiment.tell_many([*batch, {"unit": "u2", "reward": 1, "id": "order-1"}])
    assert (answer["accepted"], answer["duplicates"]) == (2, 2)
    assert (counts(earlier(experiment)), counts(experiment)) == ((3, 3), (1, 1))
    corrected = experiment.correct(assignment_id=old[0]["id"], reward=0)
    assert (corrected["earlier_phase"], corrected["decision"]["state"]) == (1, "running")
    experiment.correct(observation_id="order-1", void=True)
    assert "earlier_phase" not in experiment.correct(assignment_id=new["id"], reward=0)
    assert (counts(earlier(experiment)), counts(experiment)) == ((2, 1), (1, 0))
    verified(server, experiment)


def test_a_batch_across_phases_is_stored_whole_or_not_at_all(server):
    experiment = server.api.create()
    experiment.tell(experiment.ask("paid"), 1)
    experiment.ask("old")
    start(experiment)
    experiment.ask("new")
    rows = [{"unit": unit, "reward": 0} for unit in ("old", "new", "paid")]
    refusal = problem(experiment.post("observations/batch", {"observations": rows}), 409)
    assert refusal["errors"][0]["pointer"] == "/observations/2/reward"
    assert (counts(earlier(experiment)), counts(experiment)) == ((1, 1), (0, 0))
    ok(experiment.post("observations/batch", {"observations": rows, "on_error": "skip"}))
    assert (counts(earlier(experiment)), counts(experiment)) == ((2, 1), (1, 0))
    verified(server, experiment)


def test_an_old_window_closes_by_its_own_length(server):
    experiment = server.api.create(window={"seconds": 100})
    experiment.ask("buyer")
    experiment.ask("slow")
    start(experiment, design={"window": {"seconds": 1000}})
    experiment.ask("new")
    ok(experiment.post("observations", {"unit": "buyer", "reward": 1}), 201)
    server.advance(200)
    assert (counts(earlier(experiment)), experiment.decision()["pending"]) == ((2, 1), 1)
    problem(experiment.post("observations", {"unit": "slow", "reward": 1}), 409, "window_closed")
    ok(experiment.post("observations", {"unit": "new", "reward": 1}), 201)
    server.advance(1000)
    assert counts(experiment) == (1, 1)
    verified(server, experiment)


def test_values_that_only_the_mended_design_takes_do_not_refuse_a_batch(api):
    experiment = api.create()
    arms_of(experiment)
    reward = {"family": "bounded", "low": 0, "high": 100}
    start(experiment, design={"reward": reward, "metrics": [{"name": "refund"}]})
    experiment.ask("new")
    rows = [{"unit": u, "reward": r, "metrics": {"refund": 0}} for u, r in (("u0", 49), ("u1", 0))]
    answer = experiment.tell_many([*rows, {"unit": "new", "reward": 49}])
    assert (answer["accepted"], answer["ignored"]) == (2, 1)
    assert (counts(earlier(experiment)), counts(experiment)) == ((1, 0), (1, 49))
    problem(experiment.post("observations", {"unit": "u2", "reward": 101}), 422, "invalid_reward")


def test_a_redraw_enrols_everyone_again_and_sorts_their_outcomes_by_id_and_time(server):
    experiment = server.api.create()
    before = arms_of(experiment)
    ok(experiment.post("observations", {"unit": "u0", "reward": 1, "id": "order-1"}), 201)
    meanwhile = server.clock() / 1e6
    time.sleep(0.002)
    assert start(experiment, redraw=True)["design"]["seed"] != 1
    assert flag(experiment, "u0") == ("a", None)
    ok(experiment.post("observations", {"unit": "u1", "reward": 1}), 201)
    after = arms_of(experiment)
    assert 5 < sum(old[0] != new[0] for old, new in zip(before, after, strict=True)) < 35
    late = [
        {"unit": "u0", "reward": 1, "id": "order-1"},
        {"unit": "u2", "reward": 1, "occurred_at": meanwhile},
        {"assignment_id": before[3][1], "reward": 1},
        {"unit": "u4", "reward": 0},
    ]
    assert experiment.tell_many(late)["duplicates"] == 1
    assert (counts(earlier(experiment)), counts(experiment)) == ((4, 4), (1, 0))
    start(experiment)
    assert arms_of(experiment) == after
    verified(server, experiment)


def test_an_outcome_by_arm_that_is_sent_again_or_dated_earlier_is_not_new_evidence(server):
    experiment, then = server.api.create(), server.clock() / 1e6
    row = {"arm": "a", "reward": 1, "id": "order-1"}
    experiment.tell_many([row])
    start(experiment, add_arms=["c"])
    experiment.ask("new")
    dated = [{"arm": arm, "reward": 1, "occurred_at": then} for arm in "bc"]
    assert experiment.tell_many([row, *dated, {"arm": "a", "reward": 0}])["duplicates"] == 1
    assert earlier(experiment).column("sum") == [1, 1]
    assert experiment.column("sum") == [0, 0, 1]
    reused = {"unit": "new", "reward": 1, "id": "order-1"}
    problem(experiment.post("observations", reused), 409, "observation_conflict")


def test_totals_stay_with_the_phase_of_their_key_or_their_round(server):
    experiment = server.api.create()
    ok(experiment.put("monday", {"a": (10, 1), "b": (10, 2)}))
    start(experiment, add_arms=["c"])
    assert ok(experiment.put("monday", {"a": (20, 2), "b": (20, 4)}))["earlier_phase"] == 1
    assert ok(experiment.put("tuesday", {"a": (5, 1), "b": (5, 1)}, round=1))["earlier_phase"] == 1
    assert "new keys" in problem(experiment.put("monday", {"c": (5, 1)}), 422)["detail"]
    ok(experiment.put("friday", {"a": (3, 1), "b": (3, 1), "c": (3, 1)}, round=2))
    assert (counts(earlier(experiment)), counts(experiment)) == ((50, 8), (9, 3))
    verified(server, experiment)


@pytest.mark.slow
def test_a_file_with_an_earlier_phases_data_is_refused(api):
    def upload(text):
        options = {"count_column": "visitors", "period_column": "date"} if "date" in text else {}
        return api.post(f"{experiment.path}/imports", content=text, params=options)

    def log(first, last):
        rows = (f"visitor{n},{'ab'[n % 2]},{n % 3 // 2}\n" for n in range(first, last))
        return "unit,arm,reward\n" + "".join(rows)

    def days(*numbers):
        rows = (f"2026-03-0{n},{arm},{900 - 50 * n},{n}\n" for n in numbers for arm in "ab")
        return "date,arm,visitors,reward\n" + "".join(rows)

    experiment = api.create()
    imported = ok(upload(log(0, 100)))
    ok(upload(days(1, 2)))
    experiment.ask("visitor500")
    start(experiment)
    for text in (log(0, 100), log(0, 200), log(500, 600), days(1, 2, 3, 4)):
        problem(upload(text), 409, "in_earlier_phase")
    assert ok(upload(log(100, 200)))["accepted"] == 100
    assert experiment.correct(observation_id=imported["id"], void=True)["earlier_phase"] == 1
    assert counts(experiment)[0] == 100


def test_an_outcome_of_someone_who_was_served_after_the_stop_is_not_an_error(api):
    experiment = api.create()
    ok(experiment.post("stop"))
    served = experiment.ask("visitor")
    start(experiment)
    assert not experiment.tell(served, 1)["stored"]
