"""Intervals are read at every look, and must hold at all of them together."""

from functools import cache

import numpy as np
import pytest

from benchmarks.validity import DELTA, exceeds_delta
from tests.stats.parts import FAMILIES, data_of, design_of, drawn, label, table_of
from trackstop.kinds.comparison.evidence.intervals import comparisons
from trackstop.kinds.comparison.evidence.live_intervals import arm_ranges
from trackstop.kinds.comparison.evidence.scales import Scales
from trackstop.stats.data.dataset import Dataset, Draws
from trackstop.stats.data.totals import Totals

SAMPLES = 150
MEAN = 0.3
RUNS = 40
MEANS = np.linspace(0.3, 0.1, 21)
pytestmark = pytest.mark.slow
TRUTH = {"difference": MEANS - MEANS[0], "lift": MEANS / MEANS[0] - 1}


def growing(family, counts):
    """The totals of SAMPLES arms with one mean, as each batch of rewards arrives."""
    random, totals = np.random.default_rng(0), Totals.empty(1, SAMPLES)
    for count in counts:
        totals = totals.merged(drawn(family, random, np.full((1, SAMPLES), count), MEAN))
        yield totals


def misses(family, delta, unit=(0.4, 0.8)):
    design, missed = design_of(SAMPLES, reward=family), np.zeros(SAMPLES, dtype=bool)
    undoubted = np.zeros(1, dtype=int), np.zeros(1, dtype=bool)
    for totals in growing(family, [1, *np.ceil(1.5 ** np.arange(22))]):
        table, data = table_of(design, totals), data_of(design, totals, unit=unit)
        interval = arm_ranges(Scales(design, table, table.measures[0], data, *undoubted), delta)
        # Only an asymptotic interval may be unknown, and then only while the sample is small.
        assert family.guarantee != "proven" or not np.isnan([interval.low, interval.high]).any()
        missed |= (interval.low > MEAN) | (interval.high < MEAN)
    assert (interval.high - interval.low).max() < 0.1
    return missed.sum()


@pytest.mark.parametrize("family", FAMILIES, ids=label)
def test_an_arm_interval_ever_misses_its_mean_in_at_most_delta_of_runs(family):
    assert not exceeds_delta(misses(family, DELTA), SAMPLES)


def test_intervals_hold_for_gaussian_totals_that_came_with_no_pilot():
    family = next(family for family in FAMILIES if family.needs_pilot)
    assert not exceeds_delta(misses(family, DELTA, unit=None), SAMPLES)


def test_intervals_with_ten_times_the_error_are_caught():
    assert exceeds_delta(misses(FAMILIES[0], 9.9 * DELTA), SAMPLES)


@cache
def compared(rule):
    """By measure: the estimates, the lows and the highs, each shaped (runs, looks, arms)."""
    arms, random, found = len(MEANS), np.random.default_rng(1), []
    design, even = design_of(arms, delta=DELTA, stopping={"rule": rule}), np.full(arms, 1 / arms)
    for _ in range(RUNS):
        totals = Totals.empty(1, arms)
        for size in (5_000, 15_000, 60_000, 240_000):
            counts = random.multinomial(size, even, size=1)
            totals = totals.merged(drawn(design.reward, random, counts, MEANS))
            rounds = Draws(even[None, None], np.full((1, 1), 0.2), totals[:, None])
            found.append(comparisons(design, Dataset(totals, None, rounds), 0))
    by_measure = np.reshape(found, (RUNS, -1, 2, 3, arms)).transpose(2, 3, 0, 1, 4)
    return dict(zip(("difference", "lift"), by_measure, strict=True))


def runs_with_a_miss(rule, measure, width=1.0):
    """An unknown bound counts as a miss."""
    estimate, *bounds = compared(rule)[measure]
    low, high = (estimate + width * (bound - estimate) for bound in bounds)
    holds = (low <= TRUTH[measure]) & (high >= TRUTH[measure])
    return (~holds).any(axis=(1, 2)).sum()


every_rule = pytest.mark.parametrize("rule", ["chernoff", "betting"])


@every_rule
@pytest.mark.parametrize(("measure", "widest"), [("difference", 0.05), ("lift", 0.17)])
def test_comparisons_with_a_control_hold_together_at_every_look(rule, measure, widest):
    _, low, high = compared(rule)[measure]
    assert (high - low)[:, -1].max() < widest
    assert not exceeds_delta(runs_with_a_miss(rule, measure), RUNS)


@every_rule
@pytest.mark.parametrize("measure", ["difference", "lift"])
def test_comparisons_that_are_too_narrow_are_caught(rule, measure):
    assert exceeds_delta(runs_with_a_miss(rule, measure, 0.6), RUNS)
