"""Whether traffic was split as it should have been."""

import numpy as np
from scipy.special import betainc

from trackstop.stats.numerics.arrays import Array

# It is checked many times in a long experiment, so the alarm is set far out.
MISMATCH_CHANCE = 1e-4


def misfit_arm(counts: Array, weights: Array) -> int | None:
    """The arm whose count fits its published weight worst, if chance cannot explain it."""
    total, chance = counts.sum(), np.clip(weights, 0, 1)
    rest = total - counts
    at_most = np.where(rest > 0, betainc(np.maximum(rest, 1), counts + 1, 1 - chance), 1)
    at_least = np.where(counts > 0, betainc(np.maximum(counts, 1), rest + 1, chance), 1)
    tails = np.minimum(at_most, at_least)
    worst = int(tails.argmin())
    return worst if 2 * len(counts) * tails[worst] < MISMATCH_CHANCE else None
