"""The plain estimate of each arm against the reference."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from trackstop.kinds.comparison.evidence.intervals import means_of
from trackstop.kinds.comparison.evidence.scales import Scales
from trackstop.kinds.comparison.evidence.within_rounds import terms_of
from trackstop.stats.claims.pairs import Claims
from trackstop.stats.data.doubts import Doubt, any_of
from trackstop.stats.numerics.arrays import Array, quiet


class Contrast(NamedTuple):
    """Arrays over the arms of one run."""

    difference: Array
    base: Array
    """The reference's mean at the times when the arm was compared with it."""
    information: Array
    """The variance of one reward over that of the difference."""

    @property
    def lift(self) -> Array:
        return self.difference / np.where(self.base > 0, self.base, np.nan)


@quiet
def contrast(scales: Scales, reference: int) -> Contrast:
    """Where the baseline may move, a pair is compared in the rounds that it shared.

    The arms' means at the average level would not do. A reference that got little traffic after
    the baseline fell has such a mean near 0, and every lift over it would be vast.
    """
    design, data = scales.design, scales.data
    means, counts = means_of(scales.estimates), scales.estimates.counts[0]
    base, arms = np.full(len(means), means[reference]), np.arange(len(means))
    plain = Contrast(means - base, base, 1 / (1 / counts + 1 / counts[reference]))
    if not (design.stopper.allows_drift or any_of(scales.doubts, Doubt.BASELINE_MOVED)[0]):
        return plain
    pairs = Claims(0 * arms, arms, 0 * arms + reference, True, 1.0, -1.0, 0.0)
    gaps = terms_of(design.reward, data, pairs, arms[:, None])
    level_only = replace(pairs, first_sign=0.0, second_sign=1.0)
    levels = terms_of(design.reward, replace(data, adjustment=None), level_only, arms[:, None])
    gap, level, weight = (each.sum(axis=(1, 2)) for each in (gaps.total, levels.total, gaps.weight))
    return Contrast(*np.where(weight > 0, [gap / weight, level / weight, weight], plain))
