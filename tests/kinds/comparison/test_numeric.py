"""Rewards with no bound wait for their tail, and the decision says what it assumes of it."""

import numpy as np
import pytest

from tests.support.comparisons import (
    BETTING,
    NUMERIC,
    assumes,
    decide,
    enrol,
    serve,
    winner,
)
from tests.support.servers import ok, problem


def test_rare_time_outs_are_waited_for_before_the_arm_that_mostly_looks_quick_can_win(api):
    """The true means are 149 ms for “a”, of which 49 are its time-outs, and 120 ms for “b”."""
    experiment = api.create(reward=NUMERIC, goal={"direction": "minimize"})
    random = np.random.default_rng(0)

    def latency(arm, step):
        timed_out = arm == "a" and step > 0 and random.random() < 0.01
        return 5000 if timed_out else random.normal({"a": 100, "b": 120}[arm], 10), 0

    first, *later = serve(experiment, latency, 6, 200)
    assert (first["stop"], first["recommendation"], first["risk"]) == (False, "a", None)
    assert "1,000 observations of each arm" in first["summary"]
    assert not any(each["stop"] for each in later)
    usual = {"a": [100.0] * 99 + [5000.0], "b": [115.0, 125.0] * 50}
    for ids, arm in zip(enrol(experiment, 1000), "ab", strict=True):
        rows = zip(ids, usual[arm] * 10, strict=False)
        experiment.tell_many([{"assignment_id": each, "reward": x} for each, x in rows])
    decision = experiment.decision()
    assert decision["recommendation"] == "b"
    assert assumes(decision, "the largest seen, 5,000")


def test_a_design_that_sets_its_own_minimum_may_stop_sooner(api):
    rewards = {"a": [90, 100, 110] * 20, "b": [110, 120, 130] * 20}
    assert not api.create(reward=NUMERIC).feed(**rewards)["stop"]
    decision = api.create(reward=NUMERIC, min_observations=100).feed(**rewards)
    assert winner(decision) == ("b", "asymptotic")


def test_an_arm_that_never_sells_loses_in_the_end(api):
    totals = {"a": (20_000, 20_000, 200_000), "b": (20_000, 0, 0)}
    assert decide(api.create(reward=NUMERIC), "k", totals)["confident"]


@pytest.mark.parametrize(
    "design",
    [
        BETTING,
        {"stopping": {"threshold": "heuristic"}},
        {"stopping": {"rule": "intervals"}},
    ],
)
def test_numeric_is_refused_without_the_second_test(api, design):
    problem(api.post("/v1/experiments", json={"arms": ["a", "b"], "reward": NUMERIC} | design), 422)


def test_zeros_alone_are_weighed_at_the_rate_that_would_make_the_claim_false(api):
    design = {"goal": {"epsilon": 0.005}, "stopping": {"rule": "group_sequential"}}
    for size, confident in ((200, False), (200_000, True)):
        experiment = api.create(**design, max_observations=2 * size)
        decision = ok(experiment.put("k", {"a": (size, 0), "b": (size, 0)}))["decision"]
        assert decision["confident"] == confident
