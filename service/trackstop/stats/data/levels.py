"""Arms' means with the level of each round taken out."""

import numpy as np

from trackstop.stats.data.totals import Totals
from trackstop.stats.numerics.arrays import TINY, Array

# The fit is exact after one step fewer than there are arms, and among many it is close by now.
MOST_STEPS = 8
# A contrast with less than this share of its units in common rounds is only the floats' rounding.
LEAST_OVERLAP = 1e-8


def levelled(cells: Totals, origin: Array, effects: Array) -> Array:
    """Each arm's mean at the average level, from a fit of arm effects plus round levels.

    `cells` is shaped (runs, rounds, arms). The fit starts from `effects`, and leaves them as they
    are between arms that share no round. Rewards are taken from `origin`, to keep their digits.

    It is solved by conjugate gradients. Fitting levels and effects in turn would take hundreds of
    steps once the weights have moved far, which is when the plain means mislead most.
    """
    sums = cells.counts * (cells.means - np.reshape(origin, (-1, 1, 1)))
    counts, by_arm = np.einsum("nrk->nk", cells.counts), np.einsum("nrk->nk", sums)
    per_round, by_round = np.einsum("nrk->nr", cells.counts), np.einsum("nrk->nr", sums)
    sizes = per_round + TINY

    def over_arms(values: Array) -> Array:
        return (cells.counts @ values[..., None])[..., 0]

    def unexplained(values: Array, round_sums: Array) -> Array:
        """What arms with these means add up to, beyond the average of the rounds they were in."""
        return counts * values - ((round_sums / sizes)[:, None] @ cells.counts)[:, 0]

    left = by_arm - unexplained(effects, over_arms(effects) - by_round)
    direction, before = 0 * left, np.ones((len(left), 1))
    for _ in range(min(counts.shape[1] - 1, MOST_STEPS)):
        pull = left / (counts + TINY)
        misfit = np.vecdot(left, pull)[:, None]
        direction, before = pull + misfit / (before + TINY) * direction, misfit
        change = unexplained(direction, over_arms(direction))
        overlap = np.vecdot(direction, change)[:, None]
        is_seen = overlap > LEAST_OVERLAP * np.vecdot(counts, direction**2)[:, None]
        step = misfit / np.where(is_seen, overlap, np.inf)
        effects, left = effects + step * direction, left - step * change
    effects = effects * (counts > 0)
    levels = (by_round - over_arms(effects)) / sizes
    return origin + (np.vecdot(per_round, levels) / sizes.sum(axis=1))[:, None] + effects
