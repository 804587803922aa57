"""When the level of all arms moves, they are compared within rounds."""

import numpy as np
import pytest

from tests.support.comparisons import (
    BETTING,
    assumes,
    codes,
    coins,
    decide,
    label,
    serve,
    winner,
)

RAMP = {
    "mon": {"a": (90_000, 2700), "b": (10_000, 300)},
    "tue": dict.fromkeys("ab", (50_000, 2000)),
}
SPLITS = {"mon": {"a": 0.9, "b": 0.1}, "tue": {"a": 0.5, "b": 0.5}}


@pytest.mark.parametrize(("design", "warned"), [({}, ["baseline_moved"]), (BETTING, [])])
def test_a_declared_ramp_crowns_nobody_and_a_real_gain_still_wins(api, design, warned):
    experiment = api.create(totals="separate", **design)
    for key, totals in RAMP.items():
        decision = decide(experiment, key, totals, split=SPLITS[key])
    assert label(decision) == (False, False, "asymptotic", warned)
    difference = experiment.column("difference")[1]
    assert difference["low"] < 0 < difference["high"]
    assert difference["estimate"] == pytest.approx(0, abs=1e-5)
    decision = decide(experiment, "wed", {"a": (50_000, 2500), "b": (50_000, 2000)})
    assert (winner(decision), codes(decision)) == (("a", "asymptotic"), warned)
    assert "approximation" in decision["summary"]


def test_a_ramp_that_was_not_declared_crowns_nobody(api):
    experiment = api.create()
    for key, totals in RAMP.items():
        decision = decide(experiment, key, totals)
    assert label(decision) == (False, False, "none", ["sample_ratio_mismatch", "baseline_moved"])


def test_a_published_threshold_pools_the_rounds_and_promises_nothing(api):
    experiment = api.create(stopping={"threshold": "informational"}, totals="separate")
    for key, totals in RAMP.items():
        decision = decide(experiment, key, totals, split=SPLITS[key])
    assert (*label(decision)[2:], decision["risk"]) == ("heuristic", ["baseline_moved"], None)
    assert "%" not in decision["summary"]


def test_a_moving_baseline_is_seen_in_a_growing_key_also_after_a_correction(api):
    experiment, totals = api.create(), np.zeros(2, dtype=int)
    for day in range(30):
        totals += [3000, 90 if day < 15 else 130]
        decide(experiment, "all", dict.fromkeys("ab", totals.tolist()))
    decision = decide(experiment, "all", dict.fromkeys("ab", (totals - 1).tolist()))
    assert label(decision) == (False, False, "asymptotic", ["baseline_moved"])
    assert decision["risk"] == 1


def test_a_ramp_whose_arms_never_share_a_key_is_held_and_says_what_it_assumes(api):
    experiment = api.create(min_observations=200_000, totals="separate")
    for day, totals in RAMP.items():
        for arm in "ab":
            decision = decide(experiment, f"{day}-{arm}", {arm: totals[arm]})
    assert label(decision) == (False, True, "none", ["sample_ratio_mismatch", "baseline_moved"])
    assert assumes(decision, "ran at the same times")


@pytest.mark.slow
def test_many_arms_at_constant_rates_raise_no_alarm(api):
    rates = {str(n): rate for n, rate in enumerate(np.random.default_rng(0).uniform(0.2, 0.5, 200))}
    assert not any(map(codes, serve(api.create(rates), coins(rates, 1), 40, 200)))
