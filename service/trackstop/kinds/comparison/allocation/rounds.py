"""Published rounds: their weights, their centre, and when the next is due."""

import numpy as np

from trackstop.design.model import Design
from trackstop.kinds.comparison.allocation.targets import normalized, target_weights
from trackstop.kinds.comparison.evidence.memory import Memory, open_claims
from trackstop.stats.covariates.fit import round_slope
from trackstop.stats.covariates.pairs import Pairs
from trackstop.stats.data.totals import Totals
from trackstop.stats.numerics.arrays import TINY, Array

# A round is followed by another when enrolment has grown by this share, and by this many an arm.
ROUND_GROWTH = 0.1
ROUND_PER_ARM = 25
# Every published round keeps this much of the equal split.
ROUND_EVEN_SHARE = 0.2


def round_weights(design: Design, estimates: Totals, memory: Memory) -> Array:
    """The weights to publish for a round: the target, mixed with the equal split."""
    _, active = open_claims(design, memory)
    thin = ROUND_PER_ARM * active.sum(axis=1, keepdims=True)
    even = np.maximum(thin / (thin + estimates.counts.sum(axis=1, keepdims=True)), ROUND_EVEN_SHARE)
    return (1 - even) * target_weights(design, estimates, memory) + even * normalized(active)


def round_is_due(
    design: Design, memory: Memory, weights: Array, enrolled: Array, enrolled_before: Array
) -> Array:
    """Whether a round that opened after `enrolled_before` units should give way to the next."""
    _, active = open_claims(design, memory)
    return (enrolled >= round_end(design, enrolled_before)) | (active != (weights > 0)).any(axis=1)


def round_end(design: Design, enrolled_before: Array) -> Array:
    size = np.maximum(ROUND_GROWTH * enrolled_before, ROUND_PER_ARM * len(design.arms))
    return enrolled_before + size


def round_centre(outcomes: Totals) -> Array:
    """The level of the latest outcomes, from totals shaped (runs, rounds, arms), or NaN."""
    counts = outcomes.counts.sum(axis=2)
    sums = (outcomes.counts * outcomes.means).sum(axis=2)
    later = counts[:, ::-1].cumsum(axis=1)[:, ::-1] - counts
    recent = later <= ROUND_GROWTH * counts.sum(axis=1, keepdims=True)
    known = (counts * recent).sum(axis=1)
    return np.where(known > 0, (sums * recent).sum(axis=1) / (known + TINY), np.nan)


def round_line(design: Design, pairs: Pairs) -> tuple[Array, Array]:
    """The covariate's slope, and the covariate for which a round's centre is the prediction."""
    assert design.covariate is not None
    low, high = design.reward.support
    return round_slope(design.covariate, high - low, pairs), np.nan_to_num(
        round_centre(pairs.covariates)
    )
