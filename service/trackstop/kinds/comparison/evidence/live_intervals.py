"""Intervals that follow the data: as wide as whichever tests still hold require."""

from collections.abc import Iterator
from copy import copy
from dataclasses import replace

import numpy as np

from trackstop.design.model import Design
from trackstop.kinds.comparison.evidence import rare_events
from trackstop.kinds.comparison.evidence.contrast import contrast
from trackstop.kinds.comparison.evidence.intervals import (
    Interval,
    arm_intervals,
    as_lifts,
    difference_intervals,
    lift_intervals,
    pair_level,
)
from trackstop.kinds.comparison.evidence.ratio_bets import has_ratio_bets
from trackstop.kinds.comparison.evidence.scales import Scales, fewest_per_arm
from trackstop.kinds.comparison.evidence.scatter import scatter
from trackstop.kinds.comparison.evidence.within_rounds import (
    TINY_SAMPLE,
    Score,
    evidence_of,
    terms_of,
)
from trackstop.stats.claims.pairs import Claims
from trackstop.stats.data.dataset import Dataset
from trackstop.stats.data.doubts import ABOUT_THE_LAW, Doubt, any_of
from trackstop.stats.families.numeric import Numeric
from trackstop.stats.numerics.arrays import TINY, Array, quiet
from trackstop.stats.numerics.roots import nearest_passing


@quiet
def arm_ranges(scales: Scales, delta: float | None = None) -> Interval:
    """`arm_intervals` for one run. Where no family holds they are normal intervals, and are known
    only once an arm has enough observations and rare rewards."""
    design, data = scales.design, scales.data
    family, totals = design.reward, data.totals
    if family.guarantee == "proven" and not any_of(scales.doubts, ABOUT_THE_LAW)[0]:
        return arm_intervals(design, data, delta)
    found = rare_events.events(family, totals, data.shapes)
    spread = rare_events.variances(family, family.estimates(totals))
    if any_of(scales.doubts, Doubt.EXCESS_VARIANCE)[0]:
        times, _ = scatter(family, data)
        spread = np.maximum(spread, times * family.variance(totals.means, totals.variances))
    normal = Design(arms=design.arms, reward=Numeric(), delta=design.delta, seed=0)
    means, *bounds = arm_intervals(normal, Dataset(replace(totals, variances=spread)), delta)
    known = (found[0] >= rare_events.ENOUGH_EVENTS) & (totals.counts[0] >= fewest_per_arm(design))
    return Interval(means, *np.where(known, np.clip(bounds, *family.support), np.nan))


@quiet
def difference_ranges(scales: Scales, reference: int) -> Interval:
    """`difference_intervals` for one run, widened to what the test within rounds allows."""
    design, data = scales.design, scales.data
    if design.stopper.as_published:
        return difference_intervals(design, data, reference)
    bounds = [
        sign * (found.total - passing) / found.weight
        for sign, found, passing in _within_rounds(scales, reference)
    ]
    proven = None if scales.alone[0] else difference_intervals(design, data, reference)
    widest = np.ptp(design.reward.support)
    low, high = np.clip(_widened(scales, reference, bounds, proven), -widest, widest)
    return Interval(contrast(scales, reference).difference, low, high)


@quiet
def lift_ranges(scales: Scales, reference: int) -> Interval:
    """`lift_intervals` for one run, widened to what the test within rounds allows."""
    design, data = scales.design, scales.data
    if design.stopper.as_published:
        return lift_intervals(design, data, reference)
    if not has_ratio_bets(design):
        scales = copy(scales)
        scales.alone = np.ones(1, dtype=bool)
    proven = None if scales.alone[0] else lift_intervals(design, data, reference)
    bounds = _widened(scales, reference, _lifts_within_rounds(scales, reference), proven)
    return as_lifts(design, contrast(scales, reference).lift, bounds)


def _widened(scales: Scales, reference: int, bounds: list[Array], proven: Interval | None) -> Array:
    """The lows and the highs that both tests allow, and NaN where an arm has too few values."""
    counts = scales.estimates.counts[0]
    low, high = np.fmax(bounds[0], -np.inf), np.fmin(bounds[1], np.inf)
    if proven is not None:
        tiny = np.maximum(counts, counts[reference]) < TINY_SAMPLE
        low = np.where(tiny, proven.low, np.minimum(low, proven.low))
        high = np.where(tiny, proven.high, np.maximum(high, proven.high))
    known = np.minimum(counts, counts[reference]) >= max(fewest_per_arm(scales.design), 1)
    return np.where(known, [low, high], np.nan)


def _within_rounds(scales: Scales, reference: int) -> Iterator[tuple[float, Score, Array]]:
    """For the low bounds and then the high: the claims' sign, their score, and the total at which
    that score would pass."""
    design, arms = scales.design, np.arange(len(scales.design.arms))
    for sign in (1.0, -1.0):
        claims = Claims(0 * arms, arms, 0 * arms + reference, True, sign, -sign, 0.0)
        found = scales.score(claims, arms[:, None])[:, 0]
        yield sign, found, _passing_total(design, found, pair_level(design))


def _lifts_within_rounds(scales: Scales, reference: int) -> list[Array]:
    """Fieller's bounds. With U the weighted difference and B the reference's weighted level, a lift
    L stands while U − L·B is within as many of its standard errors as a difference would be."""
    design, data, arms = scales.design, scales.data, np.arange(len(scales.design.arms))
    level_only = Claims(0 * arms, arms, 0 * arms + reference, True, 0.0, 1.0, 0.0)
    terms = terms_of(design.reward, replace(data, adjustment=None), level_only, arms[:, None])
    spread = rare_events.variances(design.reward, scales.estimates)[0]
    own = terms.second_lever.sum(axis=(1, 2)) * spread[reference]
    share = own / (own + terms.first_lever.sum(axis=(1, 2)) * spread + TINY)
    # A covariate takes noise out of the difference, and none out of the reference's level.
    gain = 1.0 if data.adjustment is None else max(data.adjustment.gain[0], 1.0)
    level, bounds = terms.total.sum(axis=(1, 2)), []
    for sign, found, passing in _within_rounds(scales, reference):
        # The bound solves (U − L·B)² = passing²·(1 + 2·L·share + L²·share·gain).
        total, reach = sign * found.total / level, (passing / level) ** 2
        square, linear = 1 - reach * share * gain, total + reach * share
        root = np.sqrt(linear**2 - square * (total**2 - reach))
        # While the reference's level may be 0, only rewards that are never negative have a bound.
        exists = (square > 0) | (sign > 0 and design.reward.support[0] >= 0)
        bounds.append(np.where(exists & (level > 0), (linear - sign * root) / square, np.nan))
    return bounds


def _passing_total(design: Design, found: Score, level: float) -> Array:
    def passes(total: Array) -> Array:
        return evidence_of(design, replace(found, total=total)[:, None]) >= level

    unit = np.maximum(np.sqrt(found.variance), found.unit)
    return nearest_passing(passes, unit, np.full(len(unit), np.inf))
