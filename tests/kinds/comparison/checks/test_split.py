"""The arms' counts must fit the split that was intended."""

import pytest

from tests.support.comparisons import (
    BETTING,
    NUMERIC,
    assert_held,
    codes,
    convert,
    decide,
    enrol,
    fixes,
    label,
    upload,
    winner,
)
from tests.support.servers import problem

BROKEN = {"a": (100_000, 3000), "b": (88_000, 3000)}
MISMATCH = "sample_ratio_mismatch"


@pytest.mark.parametrize("design", [{}, BETTING], ids=["chernoff", "betting"])
@pytest.mark.parametrize("body", [{}, {"round": 1}], ids=["no round", "round"])
def test_a_broken_split_ships_no_winner_and_no_fix_offers_the_observed_one(api, design, body):
    experiment = api.create(**design)
    assert label(decide(experiment, "k", BROKEN, **body)) == (False, True, "none", [MISMATCH])
    assert fixes(experiment, MISMATCH) == []
    assert experiment.column("low") == [None, None]
    mended = BROKEN | {"b": (100_000, 3000)}
    decision = decide(experiment, "k", mended, **body)
    assert (decision["stop"], decision["held"], MISMATCH in codes(decision)) == (
        False,
        False,
        False,
    )


def test_a_file_with_a_broken_split_ships_no_winner(api):
    experiment = api.create()
    upload(experiment, "arm,count,reward\na,100000,3000\nb,88000,3000\n")
    assert_held(experiment, MISMATCH)


def test_outcomes_by_arm_with_a_broken_split_ship_no_winner(api):
    experiment = api.create()
    experiment.feed(a=[1] * 300 + [0] * 1700, b=[1] * 300 + [0] * 900)
    assert_held(experiment, MISMATCH)


def test_an_uneven_split_stops_once_it_is_declared_and_only_if_it_fits(api):
    experiment = api.create()
    decide(experiment, "k", {"a": (90_000, 2700), "b": (10_000, 450)})
    assert experiment.change(split={"a": 0.8, "b": 0.2})["decision"]["held"]
    assert winner(experiment.change(split={"a": 0.9, "b": 0.1})["decision"]) == ("b", "proven")


@pytest.mark.parametrize("design", [{}, BETTING], ids=["chernoff", "betting"])
def test_a_slightly_wrong_split_crowns_nobody(api, design):
    totals = {"a": (49_000, 5096), "b": (51_000, 5100)}
    decision = decide(api.create(**design), "k", totals, round=1)
    assert label(decision) == (False, False, "none", [MISMATCH])


def test_voids_in_one_arm_keep_betting_from_a_stop(api):
    experiment = api.create(**BETTING)
    a, b = enrol(experiment, 2000)
    for identifier in a[:40]:
        experiment.correct(assignment_id=identifier, void=True)
    convert(experiment, a[40:], 0.2)
    convert(experiment, b, 0.1)
    assert_held(experiment, MISMATCH)
    assert "voided assignments" in experiment.warnings()[MISMATCH]


@pytest.mark.parametrize("reward", [{}, NUMERIC], ids=str)
def test_one_arms_data_and_then_the_others_stop_as_if_they_came_together(api, reward):
    apart, rewards = api.create(reward=reward), {"a": [1] + [0] * 9, "b": [1, 1] + [0] * 8}
    for arm in "ab":
        for _ in range(10):
            apart.feed(**{arm: rewards[arm] * 10})
    decision = apart.decision()
    assert (decision["confident"], decision["recommendation"], decision["warnings"]) == (
        True,
        "b",
        [],
    )


def test_a_round_takes_no_fields(api):
    problem(api.create().post("rounds", {"weights": {"a": 0.9, "b": 0.1}}), 422, "invalid_request")


@pytest.mark.parametrize("lost", [0, 0.1])
def test_three_arms_must_fit_one_mixture_of_the_rounds(api, lost):
    experiment = api.create("abc")
    decide(experiment, "first", {"a": (3000, 150), "b": (3000, 152), "c": (3000, 120)})
    weights = experiment.get("allocation").json()["weights"]
    counts = {arm: round(125_000 * (weight + 1 / 3)) for arm, weight in weights.items()}
    totals = {arm: (count, count // (30 if arm == "c" else 20)) for arm, count in counts.items()}
    totals["b"] = round(counts["b"] * (1 - lost)), totals["b"][1]
    decision = decide(experiment, "rest", totals)
    assert (decision["confident"], MISMATCH in codes(decision)) == (False, lost > 0)
