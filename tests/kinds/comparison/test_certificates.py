"""A claim that has passed stands only until other data for its arms refute it."""

from tests.support.comparisons import (
    GAUSSIAN,
    decide,
    of_metric,
    put_arms,
)
from tests.support.records import assert_verified
from tests.support.servers import ok


def test_an_arm_that_was_safe_on_few_units_is_not_once_many_show_it_slow(api):
    latency = {"name": "latency", "reward": GAUSSIAN | {"sd": 10}, "direction": "minimize"}
    experiment = api.create(metrics=[latency | {"margin": 20}], totals="separate")

    def put(key, size, sums, means):
        arms = [
            {"arm": arm, "count": size, "sum": total, "metrics": {"latency": {"sum": size * mean}}}
            for arm, total, mean in zip("ab", sums, means, strict=True)
        ]
        return put_arms(experiment, key, arms)

    put("first", 40, (4, 4), (100, 100))
    assert of_metric(experiment, "latency", "status") == ["safe", "safe"]
    decision = put("second", 5000, (500, 750), (100, 198))
    assert of_metric(experiment, "latency", "status") == ["safe", "harmful"]
    assert (decision["confident"], decision["recommendation"]) == (True, "a")


def test_an_eliminated_arm_comes_back_when_later_totals_show_it_best(server):
    experiment = server.api.create("abc", totals="separate")
    decide(experiment, "first", {"a": (500, 150), "b": (500, 148), "c": (500, 70)})
    assert ok(experiment.post("rounds"))["weights"]["c"] == 0
    assert experiment.column("eliminated") == [False, False, True]
    later = {"a": (9000, 2700), "b": (9000, 2450), "c": (9000, 3600)}
    decision = decide(experiment, "second", later)
    assert decision["recommendation"] == "c"
    assert not experiment.column("eliminated")[2]
    assert_verified(server.database)


def test_the_summary_asks_for_a_manual_round_when_an_arm_with_no_weight_is_in_doubt_again(server):
    experiment = server.api.create("abc", totals="separate", rounds="manual")
    decide(experiment, "first", {"a": (500, 150), "b": (500, 135), "c": (500, 70)})
    assert ok(experiment.post("rounds"))["weights"]["c"] == 0
    decision = decide(experiment, "second", {"a": (500, 120), "b": (500, 120), "c": (500, 165)})
    assert "no traffic until a round is opened" in decision["summary"]
    assert decision["remaining"] is None
    assert_verified(server.database)
    assert ok(experiment.post("rounds"))["weights"]["c"] > 0
    assert "until a round" not in experiment.decision()["summary"]
