"""Intervals that follow the data: as wide as whichever tests still hold require."""

from dataclasses import replace

import numpy as np

from trackstop.design.model import Design
from trackstop.kinds.comparison.checks import events
from trackstop.kinds.comparison.checks.conditions import Conditions
from trackstop.kinds.comparison.checks.scatter import scatter
from trackstop.kinds.comparison.checks.within_blocks import TINY_SAMPLE, Score, evidence_of, score
from trackstop.kinds.comparison.evidence.intervals import (
    LEVEL_SHARE,
    Interval,
    arm_intervals,
    comparisons,
    lifts,
)
from trackstop.stats.claims.pairs import Claims
from trackstop.stats.data.dataset import Dataset
from trackstop.stats.data.doubts import ABOUT_THE_LAW, Doubt, any_of
from trackstop.stats.data.totals import Totals
from trackstop.stats.families.numeric import Numeric
from trackstop.stats.numerics.arrays import Array, quiet
from trackstop.stats.numerics.roots import nearest_passing


@quiet
def arm_ranges(
    design: Design, data: Dataset, conditions: Conditions, delta: float | None = None
) -> Interval:
    """`arm_intervals` for one run; normal ones, behind the gate, where no family holds."""
    family, totals = design.reward, data.totals
    if conditions.held[0]:
        return Interval(totals.means[0], *np.full((2, len(design.arms)), np.nan))
    if family.guarantee == "proven" and not any_of(conditions.doubts, ABOUT_THE_LAW)[0]:
        return arm_intervals(design, data, delta)
    found = events.events(family, totals, data.shapes)
    spread = events.variances(family, family.estimates(totals))
    if any_of(conditions.doubts, Doubt.EXCESS_VARIANCE)[0]:
        times, _ = scatter(family, totals, data.blocks(np.zeros(1, dtype=int)))
        spread = np.maximum(spread, times * family.variance(totals.means, totals.variances))
    normal = Design(arms=design.arms, reward=Numeric(), delta=design.delta, seed=0)
    means, *bounds = arm_intervals(normal, Dataset(replace(totals, variances=spread)), delta)
    known = found[0] >= events.ENOUGH_EVENTS
    return Interval(means, *np.where(known, np.clip(bounds, *family.support), np.nan))


@quiet
def differences(
    design: Design, data: Dataset, estimates: Totals, conditions: Conditions, reference: int
) -> tuple[Interval, Interval]:
    """`comparisons` for one run, widened to what the within-block test allows."""
    if not design.tests_in_blocks:
        return comparisons(design, data, reference)
    low, high = _within_blocks(design, data, conditions, reference)
    means = np.where(estimates.counts[0] > 0, estimates.means[0], np.nan)
    if not conditions.alone[0]:
        proven, _ = comparisons(design, data, reference)
        tiny = np.maximum(estimates.counts[0], estimates.counts[0, reference]) < TINY_SAMPLE
        low = np.where(tiny, proven.low, np.minimum(low, proven.low))
        high = np.where(tiny, proven.high, np.maximum(high, proven.high))
    widest = np.ptp(design.reward.support)
    known = ~np.isnan(means - means[reference]) & ~conditions.held[0]
    low, high = np.where(known, np.clip([low, high], -widest, widest), np.nan)
    levels = arm_ranges(design, data, conditions, design.delta * LEVEL_SHARE)
    moving = design.stopper.allows_drift or any_of(conditions.doubts, Doubt.BASELINE_MOVED)[0]
    difference = Interval(means - means[reference], low, high)
    return difference, lifts(design, difference, means, None if moving else levels, reference)


def _within_blocks(
    design: Design, data: Dataset, conditions: Conditions, reference: int
) -> tuple[Array, Array]:
    question, arms = design.question, np.arange(len(design.arms))
    level = np.log(2 * (len(arms) - 1) / (design.delta * (1 - LEVEL_SHARE)))
    bounds = []
    for sign in (1.0, -1.0):
        claims = Claims(0 * arms, arms, 0 * arms + reference, True, sign, -sign, 0.0)
        found = score(question, data, claims, arms[:, None], conditions[claims.run])[:, 0]
        bounds.append(sign * (found.total - _passing_total(design, found, level)) / found.weight)
    return np.fmax(bounds[0], -np.inf), np.fmin(bounds[1], np.inf)


def _passing_total(design: Design, found: Score, level: float) -> Array:
    def passes(total: Array) -> Array:
        return evidence_of(design, replace(found, total=total)[:, None]) >= level

    unit = np.maximum(np.sqrt(found.variance), found.unit)
    return nearest_passing(passes, unit, np.full(len(unit), np.inf))
