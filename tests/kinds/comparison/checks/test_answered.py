"""The arms must have equal shares of their overdue units answered."""

import numpy as np
import pytest

from tests.support.comparisons import (
    DAY,
    MONEY,
    NUMERIC,
    REFUND,
    WINDOW,
    assert_held,
    fixes,
    label,
    serve,
)


def purchases(seed=0):
    """Only orders are posted. Those of “a” are larger, but “b” earns more from each visitor."""
    random = np.random.default_rng(seed)

    def outcome(arm, step):
        rate, basket = {"a": (0.08, 70), "b": (0.15, 50)}[arm]
        return (basket, 0) if random.random() < rate else None

    return outcome


@pytest.mark.parametrize("by", ["assignment_id", "arm"])
def test_only_purchases_crown_nobody_even_if_the_missing_are_said_not_to_matter(api, by):
    experiment = api.create(reward=MONEY, missing="skip", min_observations=600)
    decision = serve(experiment, purchases(), 16, 400, by)[-1]
    assert label(decision) == (False, True, "none", ["missing_outcomes", "unequal_response"])
    assert experiment.column("eliminated") == [False, False]


def test_skipping_is_not_offered_once_the_shares_have_refuted_it(api):
    experiment = api.create(reward=MONEY)
    serve(experiment, purchases(), 12, 400)
    assert fixes(experiment, "missing_outcomes") == [{"window": {"seconds": DAY}}]


def test_latencies_that_one_arm_mostly_lacks_hold_the_stop_and_zeros_are_not_offered(server):
    latency = REFUND | {"name": "latency", "reward": NUMERIC, "margin": 50, "default_reward": None}
    experiment = server.api.create(metrics=[latency], window=WINDOW, min_observations=100)
    experiment.tell_many(
        [
            {"assignment_id": each["id"], "reward": n % (9 if each["arm"] == "a" else 2) == 0}
            | ({"metrics": {"latency": 200 + n % 7}} if each["arm"] == "a" or n % 3 == 0 else {})
            for n, each in enumerate(experiment.ask_many(2000))
        ]
    )
    server.advance(70)
    assert_held(experiment, "unequal_response")
    assert not any(each["fixes"] for each in experiment.decision()["warnings"])
