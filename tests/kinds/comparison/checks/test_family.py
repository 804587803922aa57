"""Where the rewards do not fit their family, the test within rounds decides alone."""

from random import Random

import numpy as np
import pytest

from tests.support.comparisons import (
    GAUSSIAN,
    NUMERIC,
    assumes,
    decide,
    label,
    put_means,
    put_rewards,
    revenue,
)


@pytest.mark.parametrize(
    "reward", [{"family": "poisson"}, {"family": "exponential"}, GAUSSIAN | {"sd": 1}], ids=str
)
@pytest.mark.parametrize(("mean", "stops"), [(1.02, False), (1.1, True)])
def test_too_much_variance_is_allowed_for(api, reward, mean, stops):
    means = {"a": (100_000, 1, 12), "b": (100_000, mean, 12)}
    decision = put_means(api.create(reward=reward), "k", means)
    assert label(decision) == (stops, False, "asymptotic", ["excess_variance"])


def test_too_much_variance_shows_in_the_scatter_of_totals_without_squares(api):
    experiment, random = (
        api.create(reward={"family": "poisson"}, min_observations=10**6),
        np.random.default_rng(1),
    )
    for day in range(20):
        sums = random.negative_binomial(5000 / 11, 1 / 12, 2).tolist()
        decide(experiment, day, {"a": (5000, sums[0]), "b": (5000, sums[1])})
    assert "excess_variance" in experiment.warnings()


def test_skewed_gaussian_rewards_point_to_bounded(api):
    chance = Random(8)
    draws = {
        lambda: chance.gauss(5, 2): False,
        lambda: chance.lognormvariate(0, 1): True,
        lambda: (chance.random() < 0.1) * 40: True,
    }
    for draw, warned in draws.items():
        experiment = api.create(reward={"family": "gaussian"})
        experiment.feed(a=[draw() for _ in range(150)], b=[draw() for _ in range(150)])
        assert ("bounded" in experiment.warnings().get("skewed_rewards", "")) == warned


def test_a_correction_leaves_the_warnings_that_still_hold(api):
    random = np.random.default_rng(0)
    experiment = api.create(reward=GAUSSIAN, min_observations=10**6)
    for level in (0, 5):
        experiment.feed(**{arm: (level + random.lognormal(0, 1.5, 400)).tolist() for arm in "ab"})
    experiment.tell_many([{"arm": "a", "reward": 1, "id": "x"}])
    decision = experiment.correct(observation_id="x", reward=2)["decision"]
    assert label(decision)[3] == ["baseline_moved", "skewed_rewards"]


@pytest.mark.parametrize(("reward", "warned"), [(GAUSSIAN, ["skewed_rewards"]), (NUMERIC, [])])
def test_revenue_waits_for_its_rare_orders_and_then_stops_as_asymptotic(api, reward, warned):
    experiment, random = api.create(reward=reward, totals="separate"), np.random.default_rng(0)
    early = decide(experiment, "early", {"a": (1000, 1000, 10_000), "b": (1000, 0, 0)})
    assert label(early) == (False, False, "asymptotic", warned)
    later = {"a": revenue(random, 10**6, 0.1, 10), "b": revenue(random, 10**6, 0.005, 220)}
    decision = put_rewards(experiment, "later", later)
    assert (*label(decision), decision["recommendation"]) == (
        True,
        False,
        "asymptotic",
        warned,
        "b",
    )
    lift = experiment.column("lift")[1]
    assert 0 < lift["low"] < 0.1 < lift["high"]


def test_a_tiny_sample_with_a_declared_sd_stops_with_its_proof(api):
    decision = api.create(reward=GAUSSIAN | {"sd": 1}).feed(a=[0.3, -1.9], b=[4.2, 5.1])
    assert label(decision) == (True, False, "proven", [])
    assert assumes(decision, "normal")
