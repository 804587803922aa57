import random
import statistics

import pytest

from tests.support.servers import ok, problem

BOUNDED = {"family": "bounded", "low": 0, "high": 10}


def test_keys_add_up_and_a_put_replaces_its_key(api):
    experiment = api.create()
    for _ in range(2):
        ok(experiment.put("2026/03/02", {"a": (100, 10), "b": (100, 12)}), 200)
    ok(experiment.put("tuesday", {"a": (50.0, 5.0), "b": (60, 6)}))
    assert experiment.column("observations") == [150, 160]
    ok(experiment.put("tuesday", {"a": (70, 9)}))
    assert (experiment.column("observations"), experiment.column("sum")) == ([170, 100], [19, 12])


def test_an_elimination_lasts_only_while_the_totals_support_it(api):
    experiment = api.create("abc")
    ok(experiment.put("all", {"a": (100, 50), "b": (100, 51), "c": (100, 5)}))
    assert experiment.column("eliminated") == [False, False, True]
    ok(experiment.put("all", {"a": (190, 95), "b": (190, 96), "c": (190, 95)}))
    assert experiment.column("eliminated") == [False, False, False]
    assert ok(experiment.get("history"))["items"][-1]["event"] == "look"
    ok(experiment.put("all", {"a": (190, 95), "b": (190, 96), "c": (191, 9)}))
    assert experiment.column("eliminated") == [False, False, True]
    assert ok(experiment.get("history"))["items"][-1]["event"] == "correction"


@pytest.mark.parametrize(
    ("reward", "totals", "cause"),
    [
        ({}, (8, 10), "impossible for a count of 8"),
        ({}, (8, 2.5), "whole number"),
        ({}, (0, 1), "impossible"),
        ({}, (-1, 0), "greater than or equal to 0"),
        ({"family": "poisson"}, (5, -1), "impossible"),
        ({"family": "gaussian"}, (4, 8, 15), "negative variance"),
        ({"family": "gaussian"}, (4, 8), "sum_squares"),
        ({"family": "gaussian", "sd": 1}, (4, 1e308), "at most"),
        (BOUNDED, (2, 21, 300), "between 0 and 10"),
        (BOUNDED, (2, 10, 150), "variance is larger"),
    ],
)
def test_impossible_totals_are_refused_by_name(api, reward, totals, cause):
    experiment = api.create(reward=reward)
    (error,) = problem(experiment.put("k", {"a": (1, 1, 1), "b": totals}), 422)["errors"]
    assert error["pointer"].startswith("/arms/1")
    assert cause in error["detail"]
    assert experiment.column("observations") == [0, 0]


@pytest.mark.parametrize("reward", [{}, BOUNDED, {"family": "gaussian"}], ids=str)
def test_singles_a_batch_and_a_summary_give_the_same_totals(api, reward):
    chance = random.Random(3)

    def draw(rate):
        return round(chance.uniform(0, 20 * rate), 2) if reward else int(chance.random() < rate)

    data = {"a": [draw(0.2) for _ in range(25)], "b": [draw(0.5) for _ in range(21)]}
    singles, batch, summary = (api.create(reward=reward, min_observations=46) for _ in range(3))
    for arm, rewards in data.items():
        for each in rewards:
            singles.feed(**{arm: [each]})
    batch.feed(**data)
    arms = [
        {
            "arm": arm,
            "count": len(x),
            "mean": statistics.mean(x),
            "variance": statistics.variance(x),
        }
        for arm, x in data.items()
    ]
    ok(api.put(f"{summary.path}/summaries/k", json={"arms": arms}))
    assert singles.column("sum") == batch.column("sum") == pytest.approx(summary.column("sum"))
    looks = [
        (each.decision()["statistic"], each.decision()["threshold"])
        for each in (singles, batch, summary)
    ]
    assert looks[0] == pytest.approx(looks[1], rel=1e-12)
    if reward.get("family") != "gaussian":
        assert looks[2] == pytest.approx(looks[0])


def test_manual_rounds_change_only_when_opened(api):
    experiment = api.create("abc", rounds="manual")
    first = ok(experiment.get("allocation"))
    assert (first["round"], set(first["weights"].values())) == (1, {1 / 3})
    ok(experiment.put("r1", {"a": (1000, 100), "b": (1000, 105), "c": (1000, 20)}, round=1))
    assert ok(experiment.get("allocation")) == first
    second = ok(experiment.post("rounds"), 201)
    assert (second["round"], second["weights"]["c"]) == (2, 0)
    assert sum(second["weights"].values()) == pytest.approx(1)
    assert ok(experiment.get("allocation", round=1)) == first
    problem(experiment.get("allocation", round=3), 404, "unknown_round")
    problem(experiment.put("r3", {"a": (1, 1)}, round=3), 422, "unknown_round")


def test_after_the_stop_the_allocation_is_the_winner(api):
    experiment = api.create(rounds="manual")
    ok(experiment.put("r1", {"a": (1000, 100), "b": (1000, 200)}, round=1))
    allocation = ok(experiment.get("allocation"))
    assert (allocation["weights"], allocation["state"]) == ({"a": 0, "b": 1}, "stopped")
    assert ok(experiment.get("allocation", round=1))["weights"] == {"a": 0.5, "b": 0.5}
    assert experiment.column("weight") == [0, 1]
    assert experiment.column("optimal_weight") == pytest.approx([0.524, 0.476], abs=0.005)


def test_automatic_rounds_follow_the_data(api):
    experiment = api.create("abc")
    ok(experiment.put("day", {"a": (1000, 100), "b": (1000, 105), "c": (1000, 80)}))
    allocation = ok(experiment.get("allocation"))
    assert allocation["round"] == 2
    assert allocation["weights"]["c"] < 0.25 < allocation["weights"]["a"]


def test_counts_that_miss_the_weights_are_warned_of_and_a_requested_skew_is_not(api):
    experiment = api.create("abc", rounds="manual")
    ok(experiment.put("r1", {"a": (1010, 100), "b": (990, 101), "c": (1000, 75)}, round=1))
    weights = ok(experiment.post("rounds"))["weights"]
    asked = {arm: (round(3000 * share), round(290 * share)) for arm, share in weights.items()}
    assert asked["c"][0] < 700
    ok(experiment.put("r2", asked, round=2))
    assert "sample_ratio_mismatch" not in experiment.warnings()
    ok(experiment.put("r2", asked | {"c": (0, 0)}, round=2))
    assert "“r2”" in experiment.warnings()["sample_ratio_mismatch"]
    ok(experiment.put("r2", asked, round=2))
    assert "sample_ratio_mismatch" not in experiment.warnings()


def test_a_moving_baseline_points_to_betting(api):
    experiment = api.create()
    for day, conversions in enumerate((200, 210, 190)):
        ok(experiment.put(day, {"a": (2000, conversions), "b": (2000, conversions + 3)}))
    assert "baseline_moved" not in experiment.warnings()
    ok(experiment.put("sale", {"a": (2000, 400), "b": (2000, 404)}))
    assert "betting" in experiment.warnings()["baseline_moved"]
