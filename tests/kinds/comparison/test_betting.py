import random

import pytest

from tests.support.comparisons import codes, decide, winner
from tests.support.servers import ok, problem

BETTING = {"rule": "betting"}
RATES = {"a": 0.2, "b": 0.3, "c": 0.5}
GOALS = [
    ({}, "c", None),
    ({"direction": "minimize"}, "a", None),
    ({"kind": "top", "count": 2}, "c", ["b", "c"]),
    ({"kind": "control", "control": "b", "epsilon": 0.05}, "c", ["c"]),
]


def outcomes(assignments, rates, chance):
    return [
        {"assignment_id": each["id"], "reward": chance.random() < rates[each["arm"]]}
        for each in assignments
    ]


@pytest.mark.parametrize(("goal", "recommendation", "selected"), GOALS)
def test_betting_decides_through_assignments(api, goal, recommendation, selected):
    experiment, chance = api.create(RATES, stopping=BETTING, goal=goal), random.Random(4)
    for _ in range(40):
        decision = experiment.tell_many(outcomes(experiment.ask_many(200), RATES, chance))[
            "decision"
        ]
        if decision["stop"]:
            break
    assert (decision["confident"], decision["guarantee"]) == (True, "proven")
    assert (decision["recommendation"], decision["selected"]) == (recommendation, selected)


@pytest.mark.parametrize(("goal", "recommendation", "selected"), GOALS)
def test_betting_decides_through_summaries_while_the_baseline_swings(
    api, goal, recommendation, selected
):
    experiment = api.create(RATES, stopping=BETTING, goal=goal, rounds="manual", totals="separate")
    allocation = ok(experiment.get("allocation"))
    for number in range(1, 30):
        counts = {arm: round(500 * share) for arm, share in allocation["weights"].items()}
        totals = {
            arm: (n, round(n * (RATES[arm] + 0.4 * (number % 2)))) for arm, n in counts.items()
        }
        decision = ok(experiment.put(number, totals, round=number))["decision"]
        if decision["stop"]:
            break
        allocation = ok(experiment.post("rounds"))
    assert decision["confident"]
    assert (decision["recommendation"], decision["selected"]) == (recommendation, selected)


def test_assignments_are_drawn_from_the_recorded_weights(api):
    experiment = api.create(RATES, stopping=BETTING, rounds="manual")
    ok(experiment.put(1, {"a": (500, 130), "b": (500, 150), "c": (500, 151)}, round=1))
    weights, asked = ok(experiment.post("rounds"))["weights"], experiment.ask_many(5000)
    assert {each["round"] for each in asked} == {2}
    for arm, share in weights.items():
        assert sum(each["arm"] == arm for each in asked) / 5000 == pytest.approx(share, abs=0.025)


def test_data_with_no_recorded_weights_count_but_take_the_proof_away(api):
    totals = {"a": (2000, 200), "b": (2000, 320)}
    by_arm, unnamed, named = (api.create(stopping=BETTING) for _ in range(3))
    assert winner(by_arm.feed(a=[1, 0, 0, 0] * 100, b=[1, 1, 0, 0] * 100)) == ("b", "asymptotic")
    assert winner(decide(unnamed, "k", totals)) == ("b", "asymptotic")
    assert winner(decide(named, "k", totals, round=1)) == ("b", "proven")


def test_a_round_that_lacks_an_arm_does_not_fit_its_weights(api):
    decision = decide(api.create(stopping=BETTING), "k", {"a": (500, 100)}, round=1)
    assert codes(decision) == ["sample_ratio_mismatch"]


def test_a_unit_cannot_be_moved_to_an_arm_that_it_was_not_drawn_for(api):
    experiment = api.create(stopping=BETTING)
    asked = experiment.ask()
    move = {"assignment_id": asked["id"], "arm": {"a": "b", "b": "a"}[asked["arm"]], "reason": "r"}
    problem(experiment.post("corrections", move), 422, "arm_is_fixed")


def test_outcomes_that_lag_on_one_arm_hold_the_evidence_back(api):
    """With equal arms, counting the prompt arm's outcomes alone would eliminate the other."""
    experiment, chance = api.create(stopping=BETTING), random.Random(6)
    rates, asked = {"a": 0.5, "b": 0.5}, experiment.ask_many(2000)
    batch = outcomes(asked, rates, chance)
    late = [each["arm"] == "b" and item["reward"] for each, item in zip(asked, batch, strict=True)]
    decision = experiment.tell_many(
        [item for item, lags in zip(batch, late, strict=True) if not lags]
    )["decision"]
    assert experiment.column("mean")[1] == 0
    assert not decision["stop"]
    assert "missing_outcomes" in experiment.warnings()
    experiment.tell_many(batch)
    decision = experiment.decision()
    assert (decision["stop"], decision["observations"], codes(decision)) == (False, 2000, [])


def test_one_unit_with_no_outcome_does_not_hold_the_others_back(api):
    experiment = api.create(stopping=BETTING)
    _, *rest = experiment.ask_many(200)
    decision = experiment.tell_many(outcomes(rest, {"a": 0, "b": 1}, random.Random(0)))["decision"]
    assert (winner(decision), decision["pending"]) == (("b", "proven"), 1)


def test_a_window_gives_betting_the_outcomes_that_never_came(server):
    experiment = server.api.create(stopping=BETTING, window={"seconds": 60})
    asked = experiment.ask_many(200)
    experiment.tell_many(
        [{"assignment_id": each["id"], "reward": each["arm"] == "b"} for each in asked[:150]]
    )
    server.advance(67)
    decision = experiment.decision()
    assert (decision["confident"], decision["recommendation"]) == (True, "b")
