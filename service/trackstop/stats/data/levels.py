"""Arms' means with the level of each round taken out."""

import numpy as np

from trackstop.stats.data.totals import Totals
from trackstop.stats.numerics.arrays import TINY, Array


def levelled(cells: Totals, origin: Array, effects: Array) -> Array:
    """Each arm's mean at the average level, from a fit of arm effects plus round levels.

    `cells` is shaped (runs, rounds, arms). The fit starts from `effects`, and leaves them as they
    are between arms that share no round. Rewards are taken from `origin`, to keep their digits.
    """
    sums = cells.counts * (cells.means - np.reshape(origin, (-1, 1, 1)))
    counts, by_arm = np.einsum("nrk->nk", cells.counts), np.einsum("nrk->nk", sums)
    per_round, by_round = np.einsum("nrk->nr", cells.counts), np.einsum("nrk->nr", sums)
    sizes = per_round + TINY
    for _ in range(8):
        levels = (by_round - (cells.counts @ effects[..., None])[..., 0]) / sizes
        effects = (by_arm - (levels[:, None] @ cells.counts)[:, 0]) / (counts + TINY)
    return origin + (np.vecdot(per_round, levels) / sizes.sum(axis=1))[:, None] + effects
