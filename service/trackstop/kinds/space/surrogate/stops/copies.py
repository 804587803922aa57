"""Repeats that are exactly equal. They show that there is no noise, unless they are copies.

An assignment is answered once, so only the outcomes beyond a point's `answered` can be copies.
"""

import numpy as np

from trackstop.stats.data.totals import Totals
from trackstop.stats.numerics.arrays import Array

# Rewards with few possible values tie by chance, but not on this many different ones.
FEWEST_VALUES = 5
# Repeats that differ by less than this share of ε show no noise that matters.
NEGLIGIBLE = 0.1
# This many equal rewards that nobody asked for are not repeats of a deterministic function.
MANY_ALIKE = 100


def spare(totals: Totals, answered: Array) -> Array:
    """How many of each point's outcomes may be copies of another."""
    return np.where(totals.variances == 0, totals.counts - np.maximum(answered, 1), 0)


def show_noise(totals: Totals, epsilon: float) -> bool:
    return bool(totals.variances.max() > (NEGLIGIBLE * epsilon) ** 2)


def are_common(totals: Totals, answered: Array) -> bool:
    """Whether most points with repeats may have copies. Where a point has given only zeros, the
    rewards are amounts such as a price, which tie whenever everyone buys."""
    suspects = spare(totals, answered) > 0
    most = 2 * suspects.sum() >= (totals.counts > np.maximum(answered, 1)).sum()
    many = len(np.unique(totals.means[suspects])) >= FEWEST_VALUES
    return bool(most and many and totals.means.all())


def only_conversions(totals: Totals, answered: Array, *, amounts: bool) -> bool:
    """Whether the zeros seem to be missing: every reward is one positive value or, if the rewards
    are `amounts`, each point's own, as its price is."""
    alike = not totals.variances.any() and (amounts or np.ptp(totals.means) == 0)
    return bool(alike and totals.means.min() > 0 and spare(totals, answered).sum() >= MANY_ALIKE)
