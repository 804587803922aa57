"""Differences and lifts with the winner's curse taken out.

An experiment stops when its data look best, so the gap that it saw overstates the true one. A gap
of z standard errors is therefore kept in the share |z|³/(|z|³ + pull), which is nearly all of it
once the gap is plain. The constants are fitted to simulated stops; `benchmarks/lifts.py` measures
the result. They bear on no interval and no decision.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from trackstop.design.model import Design
from trackstop.kinds.comparison.allocation.weights import shrunk
from trackstop.kinds.comparison.evidence import rare_events
from trackstop.kinds.comparison.evidence.contrast import contrast
from trackstop.kinds.comparison.evidence.judge import Judge
from trackstop.kinds.comparison.evidence.scales import Scales, fewest_per_arm
from trackstop.stats.data.totals import Totals
from trackstop.stats.numerics.arrays import TINY, Array, quiet

# The pull on any gap that draws attention by being large. Alone, it halves a gap of 2 errors.
SELECTED = 8.0
# The further pull on a gap whose standard error is a whole `effect_unit`. Only a very large effect
# could stand out from so few data, and such effects are rare.
COARSE = 60.0
# With about an arm's share of δ, luck ends a run at one of its first looks, with a gap of several
# of that look's standard errors. This is the further pull for that chance, each time over that the
# standard error has shrunk since.
EARLY_LUCK = 28.0
# The limits on that first error, in effect units, and on how many times over it counts as shrunk.
LARGEST_FIRST_ERROR, MOST_SHRINKING = 0.5, 40.0
# No gap is moved by more standard errors than this, so that it stays one that the data allow.
# Under a large δ the ranges are narrower, and so is this limit.
FURTHEST = 2.2
# What is left of a gap counts as 0 below this many errors, where its digits would mean nothing.
NEGLIGIBLE = 0.05


class Adjusted(NamedTuple):
    """Arrays over the arms of one run, with NaN where a figure is not known."""

    difference: Array
    lift: Array


@quiet
def adjusted(judge: Judge, reference: int) -> Adjusted:
    """Each arm against the `reference`."""
    design, scales = judge.design, judge.scales
    (gap, base, information), counts = contrast(scales, reference), scales.estimates.counts[0]
    pairs = _pooled_with(scales.estimates[0], reference)
    spread = _less_covariate(scales, rare_events.variances(design.reward, pairs))
    unit = _units(design, pairs)
    at_first = _counts_at_first_chance(judge)
    error = np.sqrt(spread / information)
    first_error = np.sqrt(spread * (1 / at_first + 1 / at_first[reference]))
    first_error = np.fmin(first_error, LARGEST_FIRST_ERROR * unit)
    shrinking = np.clip(first_error / error - 1, 0, MOST_SHRINKING)
    # A rule that spends δ over a budget has kept next to none of it for the first looks.
    luck = 0 if design.stopper.uses_budget else design.delta / (len(design.arms) - 1)
    pull = SELECTED + COARSE * (error / unit) ** 2 + EARLY_LUCK * luck * shrinking
    difference = np.where(gap == 0, 0, gap / (1 + pull * (error / np.abs(gap)) ** 3))
    reach = min(FURTHEST, np.sqrt(-2 * np.log(design.delta))) * error
    difference = np.clip(difference, gap - reach, gap + reach)
    difference = np.where(np.abs(difference) < NEGLIGIBLE * error, 0, difference)
    # The reference's own bad luck is its share of the gap's, and would inflate a lift twice.
    level = base + (gap - difference) * counts / (counts + counts[reference])
    return Adjusted(difference, difference / np.where((base > 0) & (level > 0), level, np.nan))


def reward_variances(scales: Scales) -> Array:
    """For one run: the variance that one reward of each arm adds to a comparison. An arm whose few
    rewards were all alike is not taken to be free of noise."""
    design = scales.design
    return _less_covariate(
        scales, rare_events.variances(design.reward, shrunk(design, scales.estimates))[0]
    )


def effect_unit(scales: Scales) -> float:
    """For one run: a difference that would be very large. It is the rewards' standard deviation,
    or their mean's distance from a bound if that is less. For conversions it is a lift of 100%."""
    return float(_units(scales.design, scales.estimates.pooled()).item())


def _pooled_with(arms: Totals, reference: int) -> Totals:
    """Each arm and the reference at their common mean, with their variance within arms. An arm's
    own variance would not do, because a lucky run of zeros also makes it look precise."""
    centred = replace(arms, means=0 * arms.means)
    within = centred.merged(centred[reference]).variances
    return replace(arms.merged(arms[reference]), variances=within)


def _units(design: Design, totals: Totals) -> Array:
    (low, high), sds = design.reward.support, np.sqrt(rare_events.variances(design.reward, totals))
    return np.maximum(np.minimum(sds, np.minimum(totals.means - low, high - totals.means)), TINY)


def _less_covariate(scales: Scales, variances: Array) -> Array:
    adjustment = scales.data.adjustment
    return variances if adjustment is None else variances / adjustment.gain[0]


def _counts_at_first_chance(judge: Judge) -> Array:
    """Each arm's observations at the first look that could have ended the experiment."""
    design, counts, times = judge.design, judge.measure.arrived[0], judge.table.rounds.times
    could_end = counts.sum(axis=1).cumsum() >= _fewest_observations(design)
    if times is not None and design.min_seconds:
        could_end &= times[0, :, 1] - np.fmin.reduce(times[0, :, 0]) >= design.min_seconds
    first = could_end.argmax() if could_end.any() else len(counts) - 1
    seen = np.arange(len(counts)) <= first
    if times is not None:
        # The days of one file are rounds of their own, but they were all seen at once.
        seen |= times[0, :, 1] <= times[0, first, 1]
    return counts[seen].sum(axis=0)


def _fewest_observations(design: Design) -> int:
    return max(design.min_observations, fewest_per_arm(design) * len(design.arms), 1)
