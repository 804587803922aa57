"""Have the arms had equal shares of their overdue units answered?"""

import numpy as np

from trackstop.kinds.comparison.checks.surprise import is_surprising
from trackstop.kinds.comparison.concern import Concern
from trackstop.stats.data.doubts import Doubt
from trackstop.stats.numerics.arrays import TINY, Array, row_sums

CONCERN = Concern(
    Doubt.UNEQUAL_RESPONSE,
    "The arms have outcomes for unequal shares of their units, so the missing ones cannot be "
    "left out",
    "Find out why they are missing, and send them. If only conversions are posted, give the "
    "experiment a window",
)


def is_unequal(answered: Array, missing: Array) -> Array:
    """For each run, from the counts of its overdue rounds, shaped (runs, rounds, arms).

    If the arms are alike, a round's missing units are a random sample of its units. The same
    holds for its answered ones, so the variance is taken from whichever are fewer.
    """
    units = answered + missing
    share, lost = units / (row_sums(units) + TINY), row_sums(missing)
    excess = (missing - lost * share).sum(axis=1)
    variance = (np.minimum(lost, row_sums(answered)) * share * (1 - share)).sum(axis=1)
    return is_surprising(np.abs(excess), variance, 1 / (2 * units.shape[2])).any(axis=1)
