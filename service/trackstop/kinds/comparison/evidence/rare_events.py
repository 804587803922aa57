"""The gate on an asymptotic test: a mean is near normal only once rare rewards have recurred."""

import numpy as np

from trackstop.stats.data.table import Shapes
from trackstop.stats.data.totals import Totals
from trackstop.stats.families.base import Family
from trackstop.stats.numerics.arrays import TINY, Array

ENOUGH_EVENTS = 30
# An arm that has shown no rare reward is allowed one this many times rarer than its rival's.
RAREST = 100
# So many equal rewards in a row rule out another that comes once in a thousand.
LONGEST_SILENCE = 3000


def variances(family: Family, totals: Totals) -> Array:
    """Each arm's variance: the family's, or the observed one if that is larger."""
    return np.maximum(family.variance(totals.means, totals.variances), totals.variances)


def events(family: Family, totals: Totals, shapes: Shapes | None) -> Array:
    """Each arm's count over its squared skewness: about the number of rare rewards behind it.

    Totals show no skewness, but rewards that cannot pass a bound lean at least about as far as
    their standard deviation exceeds their mean's distance from it.
    """
    spread, lean = variances(family, totals), np.ones(totals.counts.shape)
    for bound in filter(np.isfinite, family.support):
        lean = np.maximum(lean, spread / ((totals.means - bound) ** 2 + TINY))
    if shapes is not None:
        lean = np.maximum(lean, np.maximum(shapes.skews**2, lean_of_totals(family, totals, shapes)))
    return np.where(spread > 0, totals.counts / lean, 0)


def lean_of_totals(family: Family, totals: Totals, shapes: Shapes) -> Array:
    """Variance over squared mean, where rewards came as totals and may all share a sign."""
    signs = np.sign(totals.means)
    signed = (signs > 0).any(axis=1) & (signs < 0).any(axis=1)
    signed |= ((signs == 0) & (totals.variances > 0)).any(axis=1)
    hidden = (shapes.summed > shapes.counts) & ~signed[:, None] & family.estimates_variance
    return np.where(hidden, totals.variances / (totals.means**2 + TINY), 0)


def gate(found: Array) -> Array:
    """What a variance is multiplied by. Below enough events, only overwhelming evidence passes."""
    return np.clip(ENOUGH_EVENTS / (found + TINY), 1, 1e12) ** 2


def pair_gate(first: Totals, second: Totals, found: tuple[Array, Array]) -> Array:
    counts = first.counts, second.counts
    rate = np.maximum(*(each / (count + TINY) for each, count in zip(found, counts, strict=True)))
    # Two arms that never vary, and differ, hide no rare reward that any sample could show.
    rate = np.where((rate == 0) & (first.means != second.means), RAREST, rate)
    least = (np.maximum(each, n * rate / RAREST) for each, n in zip(found, counts, strict=True))
    return gate(np.minimum(*least))


def say_nothing(family: Family, first: Totals, second: Totals, alone: Array) -> Array:
    """Whether both arms have given one and the same reward, where no bound limits a rare other.

    A proven test is overruled only if that reward is 0, as revenue is until the first order.
    """
    if not family.estimates_variance or np.isfinite(family.support).all():
        return np.zeros(first.means.shape, dtype=bool)
    alike = (first.variances + second.variances == 0) & (first.means == second.means)
    short = np.minimum(first.counts, second.counts) < LONGEST_SILENCE
    return alike & short & (alone | (first.means == 0))
