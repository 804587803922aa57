"""Always-valid intervals: for each arm's mean, and for a treatment against its control."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from trackstop.design.model import Design
from trackstop.kinds.comparison.evidence.ratio_bets import has_ratio_bets, ratio_bounds
from trackstop.stats.claims.pairs import Claims
from trackstop.stats.data.dataset import Dataset
from trackstop.stats.data.totals import Totals
from trackstop.stats.goals.control import Control
from trackstop.stats.numerics.arrays import TINY, Array, quiet
from trackstop.stats.numerics.infimum import CELL_TOLERANCE, tolerance
from trackstop.stats.numerics.roots import nearest_passing
from trackstop.stats.question.question import Question
from trackstop.stats.stopping.mixture import arm_evidence


class Interval(NamedTuple):
    """Arrays over the arms of one run. A bound that is not known is infinite or NaN."""

    estimate: Array
    low: Array
    high: Array


@quiet
def arm_intervals(design: Design, data: Dataset, delta: float | None = None) -> Interval:
    """Intervals that hold every arm's mean, at every look, with probability 1 − δ.

    Given a `delta`, each interval alone has that error probability.
    """
    question, family, arms = design.question, design.reward, len(design.arms)
    level = -np.log(design.delta / (2 * arms) if delta is None else delta / 2)
    index = np.zeros(2 * arms, dtype=int), np.tile(np.arange(arms), 2)
    outward, totals = np.repeat([-1.0, 1.0], arms), family.estimates(data.totals)[index]
    room = family.room(totals.means, outward)
    stride = np.sqrt(family.variance(totals.means, totals.variances) / totals.counts)

    def against(distance: Array, *, certify: bool) -> Array:
        point = totals.means + outward * distance
        return arm_evidence(question, data, index, point, -outward, certify=certify)

    # A bound that must be certified afterwards leaves room for the certificate's tolerance.
    goal = level + 2 * tolerance(CELL_TOLERANCE, level) * family.needs_pilot
    stride = np.where(stride > 0, stride, 1 / totals.counts)
    distance = nearest_passing(lambda far: against(far, certify=False) >= goal, stride, room)
    if family.needs_pilot:
        holds = against(np.where(np.isfinite(distance), distance, 0), certify=True) >= level
        distance = np.where(holds, distance, room)
    bounds = np.clip(totals.means + outward * distance, *family.support).reshape(2, arms)
    bounds = np.where(data.totals.counts > 0, bounds, np.nan)
    return Interval(np.where(data.totals.counts[0] > 0, totals.means[:arms], np.nan), *bounds)


def comparisons(design: Design, data: Dataset, control: int) -> tuple[Interval, Interval]:
    """Each arm's difference from the control, and that as a share of the control's mean."""
    return difference_intervals(design, data, control), lift_intervals(design, data, control)


@quiet
def difference_intervals(design: Design, data: Dataset, control: int) -> Interval:
    """They hold together, at every look, with probability 1 − δ."""
    means = means_of(design.stopper.estimates(design.question, data))
    difference = means - means[control]
    if design.stopper.inverts_differences(design.question):
        low, high = _inverted(design, data, control, difference)
    else:
        levels = arm_intervals(design, data)
        low, high = levels.low - levels.high[control], levels.high - levels.low[control]
    low[control] = high[control] = 0
    return Interval(difference, *np.where(np.isnan(difference), np.nan, [low, high]))


@quiet
def lift_intervals(design: Design, data: Dataset, control: int) -> Interval:
    """They hold together, at every look, with probability 1 − δ, if the control's mean is above 0.
    Under any rule but `betting` they share that chance with the differences."""
    means = means_of(design.stopper.estimates(design.question, data))
    ratios = np.full((2, len(means)), np.nan)
    if not design.stopper.inverts_differences(design.question):
        levels = arm_intervals(design, data)
        if levels.low[control] > 0:
            base = np.array([[levels.low[control]], [levels.high[control]]])
            ratios = np.array([np.fmin(*(levels.low / base)), np.fmax(*(levels.high / base))])
    elif means[control] > 0 and has_ratio_bets(design):
        ratios = ratio_bounds(design, _pairwise(design, control), data, control, pair_level(design))
    ratios[:, control] = 1
    lift = (means - means[control]) / (means[control] if means[control] > 0 else np.nan)
    return as_lifts(design, lift, ratios - 1)


def as_lifts(design: Design, lift: Array, bounds: Array) -> Interval:
    """These lifts with their lows and highs. One that does not exist has no bounds either."""
    low, high = np.where(np.isnan(lift), np.nan, bounds)
    # Rewards that cannot be negative lose at most everything.
    return Interval(lift, np.maximum(low, -1 if design.reward.support[0] >= 0 else -np.inf), high)


def means_of(estimates: Totals) -> Array:
    """One run's means, with NaN for an arm that has no data."""
    return np.where(estimates.counts[0] > 0, estimates.means[0], np.nan)


def pair_level(design: Design) -> float:
    """The log evidence that excludes a value, when both bounds of every treatment share δ."""
    return float(np.log(2 * (len(design.arms) - 1) / design.delta))


def _pairwise(design: Design, control: int) -> Question:
    """Whatever the design's goal, an interval's claims are about one pair, as a control's are.
    Either arm may have more data or the higher mean, so the bets favour neither."""
    goal = Control(control=design.names[control])
    return replace(design.question, goal=goal, prior=design.prior.either_way)


def _inverted(design: Design, data: Dataset, control: int, difference: Array) -> Array:
    """The furthest differences, below and above, that the pair's bets have not excluded."""
    question, family, arms = _pairwise(design, control), design.reward, len(design.arms)
    estimates, level = design.stopper.estimates(question, data), pair_level(design)
    outward, centre = np.repeat([-1.0, 1.0], arms), np.tile(np.nan_to_num(difference), 2)
    others = np.tile(np.arange(arms), 2)
    claims = Claims(0 * others, 0 * others + control, others, True, outward, -outward, 0.0)
    errors = family.variance(estimates.means, estimates.variances) / (estimates.counts + TINY)
    stride = np.sqrt(errors[0, others] + errors[0, control])
    low, high = family.support

    def excluded(distance: Array) -> Array:
        # Below the estimate the claim is μ − μ_control > D, and above it the reverse.
        shifted = replace(claims, offset=-outward * centre - distance)
        return design.stopper.weigh_pairs(question, data, estimates, shifted, level) >= level

    stride = np.where(stride > 0, stride, 1 / (estimates.counts.sum() + 1))
    distance = nearest_passing(excluded, stride, high - low - outward * centre)
    return (centre + outward * distance).reshape(2, arms)
