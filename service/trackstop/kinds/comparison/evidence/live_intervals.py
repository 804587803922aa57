"""Intervals that follow the data: as wide as whichever tests still hold require."""

from dataclasses import replace

import numpy as np

from trackstop.design.model import Design
from trackstop.kinds.comparison.evidence import rare_events
from trackstop.kinds.comparison.evidence.intervals import (
    LEVEL_SHARE,
    Interval,
    arm_intervals,
    comparisons,
    lifts,
)
from trackstop.kinds.comparison.evidence.scales import Scales, fewest_per_arm
from trackstop.kinds.comparison.evidence.scatter import scatter
from trackstop.kinds.comparison.evidence.within_rounds import TINY_SAMPLE, Score, evidence_of
from trackstop.stats.claims.pairs import Claims
from trackstop.stats.data.dataset import Dataset
from trackstop.stats.data.doubts import ABOUT_THE_LAW, Doubt, any_of
from trackstop.stats.families.numeric import Numeric
from trackstop.stats.numerics.arrays import Array, quiet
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
def differences(scales: Scales, reference: int) -> tuple[Interval, Interval]:
    """`comparisons` for one run, widened to what the test within rounds allows."""
    design, data, counts = scales.design, scales.data, scales.estimates.counts[0]
    if design.stopper.as_published:
        return comparisons(design, data, reference)
    low, high = _within_rounds(scales, reference)
    means = np.where(counts > 0, scales.estimates.means[0], np.nan)
    if not scales.alone[0]:
        proven, _ = comparisons(design, data, reference)
        tiny = np.maximum(counts, counts[reference]) < TINY_SAMPLE
        low = np.where(tiny, proven.low, np.minimum(low, proven.low))
        high = np.where(tiny, proven.high, np.maximum(high, proven.high))
    widest = np.ptp(design.reward.support)
    known = np.minimum(counts, counts[reference]) >= max(fewest_per_arm(design), 1)
    low, high = np.where(known, np.clip([low, high], -widest, widest), np.nan)
    levels = arm_ranges(scales, design.delta * LEVEL_SHARE)
    moving = design.stopper.allows_drift or any_of(scales.doubts, Doubt.BASELINE_MOVED)[0]
    difference = Interval(means - means[reference], low, high)
    return difference, lifts(design, difference, means, None if moving else levels, reference)


def _within_rounds(scales: Scales, reference: int) -> tuple[Array, Array]:
    design, arms = scales.design, np.arange(len(scales.design.arms))
    level = np.log(2 * (len(arms) - 1) / (design.delta * (1 - LEVEL_SHARE)))
    bounds = []
    for sign in (1.0, -1.0):
        claims = Claims(0 * arms, arms, 0 * arms + reference, True, sign, -sign, 0.0)
        found = scales.score(claims, arms[:, None])[:, 0]
        bounds.append(sign * (found.total - _passing_total(design, found, level)) / found.weight)
    return np.fmax(bounds[0], -np.inf), np.fmin(bounds[1], np.inf)


def _passing_total(design: Design, found: Score, level: float) -> Array:
    def passes(total: Array) -> Array:
        return evidence_of(design, replace(found, total=total)[:, None]) >= level

    unit = np.maximum(np.sqrt(found.variance), found.unit)
    return nearest_passing(passes, unit, np.full(len(unit), np.inf))
