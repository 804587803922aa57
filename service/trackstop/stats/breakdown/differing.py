"""Does an arm's effect differ between segments?

"The same effect" can mean the same difference or the same lift. Where segments have different
baselines at most one of the two can hold, so the effect is said to differ only if both are refuted.
Each segment is set against the others in the same rounds. An effect that fades with time then
cannot pass for one that belongs to the segment which came early. Only the rounds that hold a single
segment are set against each other, or segments that came apart could never be compared.
"""

from dataclasses import replace

import numpy as np

from trackstop.stats.breakdown.boundary import log_evidence
from trackstop.stats.breakdown.matched import Matched
from trackstop.stats.numerics.arrays import TINY, Array, quiet

SEGMENTS, ROUNDS = -3, -2


@quiet
def evidence_of_differing(pairs: Matched) -> Array:
    """The log evidence, for each arm, that its effect is not the same in all the segments. It is
    the average of each segment's evidence against the rest, which allows for their number."""
    pairs = replace(pairs, weights=pairs.weights * pairs.is_enough)
    takes_part = pairs.information > 0
    levels = [np.where(takes_part, pairs.level(side), 0) for side in (pairs.arm, pairs.reference)]
    sums = [(pairs.information * each).sum(axis=SEGMENTS, keepdims=True) for each in levels]
    scale = np.where(takes_part, (levels[0] + levels[1]) / 2, 1)
    # Each side is multiplied by the other's share of the two levels, so that a common lift cancels.
    shares = [each / (sums[0] + sums[1]) for each in reversed(sums)]
    by_lift = _evidence(pairs, shares[0] / scale, shares[1] / scale)
    has_lifts = scale.min(axis=(SEGMENTS, ROUNDS)) > 0
    by_difference = _evidence(pairs, 1.0, 1.0)
    return np.where(has_lifts, np.minimum(by_difference, by_lift), by_difference)


def differing_arms(evidence: Array, delta: float) -> Array:
    """Which arms' effects differ. With probability 1 − δ, none is ever named wrongly."""
    return evidence >= np.log((evidence.shape[-1] - 1) / delta)


def _evidence(pairs: Matched, first: Array, second: Array) -> Array:
    """Against one value of first·arm − second·reference in all the segments of each round."""
    arm, base = pairs.arm, pairs.reference
    gaps = first * arm.means - second * base.means
    variances = first**2 * arm.errors + second**2 * base.errors
    skews = first**3 * arm.errors * (arm.up - arm.down) / np.maximum(arm.counts, 1)
    skews -= second**3 * base.errors * (base.up - base.down) / np.maximum(base.counts, 1)
    alone = pairs.weights * ((pairs.weights > 0).sum(axis=SEGMENTS, keepdims=True) == 1)
    size = alone.sum(axis=ROUNDS, keepdims=True)
    weights = np.concatenate([pairs.weights - alone, size], axis=ROUNDS)
    gaps, variances, skews = (
        _with_pooled(each, (alone / (size + TINY)) ** power)
        for power, each in enumerate((gaps, variances, skews), 1)
    )
    # A segment's precision rests on both sides' spread, so that one silent arm cannot inflate it.
    spread = (arm.spread + base.spread) * (first**2 + second**2)
    precisions = np.where((weights > 0) & (spread > 0), weights / spread, 0)
    precisions /= precisions.max(axis=(SEGMENTS, ROUNDS), keepdims=True) + TINY
    shares = precisions / (precisions.sum(axis=SEGMENTS, keepdims=True) + TINY)

    def cumulant(of_gaps: Array, power: int) -> Array:
        """Of the sum over rounds of precision × (own gap − the round's average gap)."""
        own = precisions**power * of_gaps
        others = own.sum(axis=SEGMENTS, keepdims=True) - own
        return ((1 - shares) ** power * own + (-shares) ** power * others).sum(axis=ROUNDS)

    total, variance = cumulant(gaps, 1), cumulant(variances, 2)
    # As in Bernstein's inequality, skew adds to the variance in proportion to the distance.
    variance = variance + np.abs(cumulant(skews, 3) * total) / variance
    information = (weights * (1 - shares)).sum(axis=ROUNDS)
    found = log_evidence(total**2 / variance, information)
    found = np.where((information > 0) & np.isfinite(found), found, -np.inf)
    return np.logaddexp.reduce(found, axis=-2) - np.log(found.shape[-2])


def _with_pooled(values: Array, factors: Array) -> Array:
    """With one more round, which is a weighted sum of the others."""
    return np.concatenate([values, (factors * values).sum(axis=ROUNDS, keepdims=True)], ROUNDS)
