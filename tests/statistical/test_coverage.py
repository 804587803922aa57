"""Intervals are read at every look, and must hold at all of them together."""

import numpy as np
import pytest

from benchmarks.validity import DELTA, exceeds_delta
from tests.core.parts import FAMILIES, data_of, design_of, drawn, label
from trackstop.core.data.dataset import Dataset, Rounds
from trackstop.core.data.totals import Totals
from trackstop.core.inference.intervals import arm_intervals, comparisons

SAMPLES = 150
MEAN = 0.3


def growing(family, counts):
    """The totals of SAMPLES arms with one mean, as each batch of rewards arrives."""
    random, totals = np.random.default_rng(0), Totals.empty(1, SAMPLES)
    for count in counts:
        totals = totals.merged(drawn(family, random, np.full((1, SAMPLES), count), MEAN))
        yield totals


def misses(family, delta, unit=(0.4, 0.8)):
    design, missed = design_of(SAMPLES, reward=family), np.zeros(SAMPLES, dtype=bool)
    for totals in growing(family, [1, *np.ceil(1.5 ** np.arange(22))]):
        interval = arm_intervals(design, data_of(design, totals, unit=unit), delta)
        missed |= ~((interval.low <= MEAN) & (interval.high >= MEAN))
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


@pytest.mark.parametrize("rule", ["chernoff", "betting"])
def test_differences_and_lifts_hold_at_the_stated_rate(rule):
    # With twenty treatments each interval gets a twentieth of δ, so 0.5 leaves misses to count.
    design = design_of(21, delta=0.5, stopping={"rule": rule})
    random, means = np.random.default_rng(1), np.linspace(0.3, 0.1, 21)
    missed = []
    for _ in range(12):
        counts = random.multinomial(20_000, np.full(21, 1 / 21), size=1)
        totals = drawn(design.reward, random, counts, means)
        rounds = Rounds(np.full((1, 1, 21), 1 / 21), np.full((1, 1), 0.2), totals[:, None])
        difference, lift = comparisons(design, Dataset(totals, None, rounds), 0)
        gaps = means - means[0]
        assert (difference.high - difference.low).max() < 0.2
        missed.append((difference.low > gaps) | (difference.high < gaps))
        missed.append((lift.low > gaps / means[0]) | (lift.high < gaps / means[0]))
    assert np.mean(missed) <= 0.5 / 20
