"""Always-valid intervals: for each arm's mean, and for a treatment against its control."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from trackstop.design.model import Design
from trackstop.stats.claims.pairs import Claims
from trackstop.stats.data.dataset import Dataset
from trackstop.stats.goals.control import Control
from trackstop.stats.numerics.arrays import TINY, Array, quiet
from trackstop.stats.numerics.infimum import CELL_TOLERANCE, tolerance
from trackstop.stats.numerics.roots import nearest_passing
from trackstop.stats.stopping.mixture import arm_evidence

# The share of δ spent on the control's level, which turns a difference into a lift.
LEVEL_SHARE = 0.1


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


@quiet
def comparisons(design: Design, data: Dataset, control: int) -> tuple[Interval, Interval]:
    """Each arm's difference from the control, and that as a share of the control's mean.

    All the intervals hold together, at every look, with probability 1 − δ. Under a rule that
    lets the baseline move there is no one level, and so no interval for a lift.
    """
    estimates = design.stopper.estimates(design.question, data)
    means = np.where(estimates.counts[0] > 0, estimates.means[0], np.nan)
    difference = means - means[control]
    if design.stopper.inverts_differences(design.question):
        low, high = _inverted(design, data, control, difference)
        levels = arm_intervals(design, data, design.delta * LEVEL_SHARE)
    else:
        levels = arm_intervals(design, data)
        low, high = levels.low - levels.high[control], levels.high - levels.low[control]
    low[control] = high[control] = 0
    unknown = np.isnan(difference)
    low, high = np.where(unknown, np.nan, low), np.where(unknown, np.nan, high)
    found = Interval(difference, low, high)
    return found, lifts(
        design, found, means, None if design.stopper.allows_drift else levels, control
    )


def lifts(
    design: Design, difference: Interval, means: Array, levels: Interval | None, control: int
) -> Interval:
    """The differences as shares of the control's mean, which `levels` bounds if it is fixed."""
    base = np.full((2, 1), np.nan)
    if levels is not None and levels.low[control] > 0:
        base = np.array([[levels.low[control]], [levels.high[control]]])
    # Rewards that cannot be negative lose at most everything.
    worst = -1 if design.reward.support[0] >= 0 else -np.inf
    lift = difference.estimate / (means[control] if means[control] > 0 else np.nan)
    low, high = np.fmin(*(difference.low / base)), np.fmax(*(difference.high / base))
    return Interval(lift, np.maximum(low, worst), high)


def _inverted(design: Design, data: Dataset, control: int, difference: Array) -> Array:
    """The furthest differences, below and above, that the pair's bets have not excluded."""
    # Whatever the design's goal, each of these claims is about one pair, as a control's are.
    question = replace(design.question, goal=Control(control=design.names[control]))
    family, arms = design.reward, len(design.arms)
    estimates = design.stopper.estimates(question, data)
    level = np.log(2 * (arms - 1) / (design.delta * (1 - LEVEL_SHARE)))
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
