"""A ratio of two totals as the mean of one number for each unit, by the delta method.

Near a ratio R and a mean denominator B, a unit with parts y and x moves the ratio as the number
R + (y − R·x)/B would move a mean. So every test of means applies to those numbers, and the visitor
stays the unit however many orders they place.
"""

from dataclasses import dataclass, replace

import numpy as np

from trackstop.stats.covariates.pairs import Pairs
from trackstop.stats.data.totals import Totals
from trackstop.stats.numerics.arrays import TINY, Array, Bundle, quiet

# A ratio that never varies leaves only the rounding of floats, which is far below this share of
# its parts' variance.
ROUNDING = 1e-12
# Where no arm has any denominator there is no ratio, and this variance lets no claim pass.
UNKNOWN_VARIANCE = 1e60
# With the variance of this many, no refund in n orders bounds the rate at about 6/n.
UNSEEN_UNITS = 4


@dataclass(frozen=True)
class Tangent(Bundle):
    """Where each arm's ratio is made linear. Its arrays are shaped (runs, 1, arms)."""

    ratio: Array
    base: Array
    """The mean denominator, or 0 if no arm has any."""
    shift: Array = 0.0

    def value(self, numerator: Array, denominator: Array) -> Array:
        step = (numerator - self.ratio * denominator) / np.where(self.base > 0, self.base, np.inf)
        return self.ratio + self.shift + step

    @quiet
    def cells(self, parts: Pairs) -> Totals:
        """The `rewards` of the pairs are the numerator, and the `covariates` the denominator. A
        covariance that is NaN is taken to be the one that makes the variance largest."""
        above, below = parts.rewards, parts.covariates
        apart = above.variances + self.ratio**2 * below.variances
        worst = -np.abs(self.ratio) * np.sqrt(above.variances * below.variances)
        together = np.where(np.isnan(parts.covariances), worst, self.ratio * parts.covariances)
        variances = np.maximum(apart - 2 * together, ROUNDING * (apart + above.means**2))
        variances = np.where(self.base > 0, variances / self.base**2, UNKNOWN_VARIANCE)
        found = Totals(above.counts, self.value(above.means, below.means), variances)
        return found.mapped(lambda values: np.where(above.counts > 0, values, 0.0))


@quiet
def observed_ratios(parts: Pairs) -> Array:
    """Each arm's total over its total, shaped (runs, arms). NaN unless the second is above 0."""
    above, below = parts.rewards.over_rounds().means, parts.covariates.over_rounds().means
    return np.where(below > 0, above / below, np.nan)


@quiet
def linearised(parts: Pairs, reference: int, step: float = 0.0) -> tuple[Totals, Tangent]:
    """Cells whose difference within rounds is exactly the difference of two arms' ratios, once both
    arms' rounds have the weights that this comparison gives them.

    Raw totals would favour an arm that had more traffic while orders were large. `step` is
    the size of a numerator that may not have been seen yet.
    """
    counts, own = parts.rewards.counts, np.s_[..., reference, None]
    weights = counts * counts[own] / (counts + counts[own] + TINY)
    weights[own] = 0
    weights[own] = weights.sum(axis=-1, keepdims=True)
    is_compared = weights.any(axis=-2, keepdims=True)
    tangent = _tangent(parts, np.where(is_compared, weights, counts))
    # The reference has one tangent, but each of its rivals meets it in other rounds. What that
    # tangent gets wrong for one rival, in level and in variance, is put on that rival's side.
    theirs = parts[own].mapped(lambda values: values + 0 * counts)
    exact, shared = _tangent(theirs, weights), tangent[own].cells(parts[own])
    is_compared &= (exact.base > 0) & (np.arange(counts.shape[-1]) != reference)
    shift = np.where(is_compared, _average(shared.means, weights) - exact.ratio, 0)
    lacking = np.where(
        is_compared, np.maximum(exact.cells(theirs).variances - shared.variances, 0), 0
    )
    tangent = replace(tangent, shift=shift)
    cells = tangent.cells(parts)
    lacking = lacking * counts / np.maximum(counts[own], 1) + _unseen_variance(cells, tangent, step)
    return replace(cells, variances=cells.variances + lacking * (counts > 0)), tangent


def _unseen_variance(cells: Totals, tangent: Tangent, step: float) -> Array:
    """What is added to each arm's variance for the rare values that it has yet to show.

    An arm that has had no large order yet has both a low ratio and a low variance, and adaptive
    weights then give it little chance to mend either. So it gets at least the variance that all the
    arms show for as much denominator, and at least that of a few units with another numerator.
    """
    arms, base = cells.over_rounds()[..., None, :], tangent.base
    amounts = arms.counts * base
    pooled = np.vecdot(amounts, arms.variances * base) / amounts.sum(axis=-1)
    few = UNSEEN_UNITS * np.maximum(np.abs(tangent.ratio), step) ** 2 / amounts
    least = np.maximum(pooled[..., None], few) / base
    return np.where(amounts > 0, np.maximum(least - arms.variances, 0), 0)


def _tangent(parts: Pairs, weights: Array) -> Tangent:
    """An arm with no denominator of its own borrows the tangent of all the arms together."""
    above, below = (_average(each.means, weights) for each in (parts.rewards, parts.covariates))
    sizes = weights.sum(axis=-2, keepdims=True)
    shares = sizes / (sizes.sum(axis=-1, keepdims=True) + TINY)
    above, below = (
        np.where(below > 0, each, np.vecdot(shares, each)[..., None]) for each in (above, below)
    )
    return Tangent(np.where(below > 0, above / below, 0), np.maximum(below, 0))


def _average(values: Array, weights: Array) -> Array:
    total = weights.sum(axis=-2, keepdims=True)
    return (weights * values).sum(axis=-2, keepdims=True) / (total + TINY)
