"""Every arm is drawn at random, so no order of the visitors can pass for an effect."""

import numpy as np
import pytest

from tests.support.comparisons import (
    BETTING,
    winner,
)

RULES = {
    "tracking": {},
    "uniform": {"sampling": {"rule": "uniform"}},
    "racing": {"sampling": {"rule": "racing"}},
    "betting": BETTING,
}
every_rule = pytest.mark.parametrize("design", RULES.values(), ids=RULES)


def arms_of(experiment, size):
    return np.array([each["arm"] == "b" for each in experiment.ask_many(size)])


@every_rule
def test_two_experiments_with_one_seed_draw_independently(api, design):
    first, second = (arms_of(api.create(seed=7, **design), 1000) for _ in range(2))
    assert (first == second).mean() == pytest.approx(0.5, abs=0.08)


@every_rule
def test_a_visitors_place_in_the_list_says_nothing_of_their_arm(api, design):
    arms = arms_of(api.create(**design), 2000)
    assert (arms[::2].mean(), arms[1::2].mean()) == pytest.approx((0.5, 0.5), abs=0.06)
    assert (arms[2::2] == arms[1:-1:2]).mean() == pytest.approx(0.5, abs=0.06)


def test_an_idle_test_is_not_proven_by_the_effect_of_another_on_the_same_visitors(api):
    real, idle, random = api.create(), api.create(), np.random.default_rng(0)
    for _ in range(4):
        asked = real.ask_many(400), idle.ask_many(400)
        rates = [0.4 if each["arm"] == "b" else 0.1 for each in asked[0]]
        rewards = random.binomial(1, rates).tolist()
        for experiment, units in zip((real, idle), asked, strict=True):
            both = zip(units, rewards, strict=True)
            experiment.tell_many(
                [{"assignment_id": u["id"], "reward": x} for u, x in both if u["id"]]
            )
    assert (winner(real.decision()), winner(idle.decision())) == (("b", "proven"), None)


def test_a_list_with_two_rows_for_each_household_crowns_nobody(api):
    experiment = api.create()
    for _ in range(4):
        rows = enumerate(experiment.ask_many(400))
        experiment.tell_many([{"assignment_id": each["id"], "reward": n % 2} for n, each in rows])
    assert not experiment.decision()["stop"]
    assert experiment.column("mean") == pytest.approx([0.5, 0.5], abs=0.06)


def test_only_the_published_thresholds_keep_the_papers_fixed_order(api):
    experiment = api.create(stopping={"threshold": "informational"})
    assert arms_of(experiment, 8).tolist() == [False, True] * 4
