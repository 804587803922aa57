"""How far the rounds' means scatter, which shows a variance that totals without squares hide."""

from dataclasses import replace

import numpy as np

from trackstop.stats.data.dataset import Dataset
from trackstop.stats.data.levels import levelled
from trackstop.stats.families.base import Family
from trackstop.stats.numerics.arrays import TINY, Array

FEWEST_IN_CELL = 30
# With fewer degrees of freedom, scatter cannot be told from an effect that has changed.
FEWEST_FOR_SCATTER = 4


def scatter(family: Family, data: Dataset) -> tuple[Array, Array]:
    """For totals sent without squares: how many times further the rounds' means lie from a fit of
    arms and levels than the family's variance explains, and the degrees of freedom."""
    cells, totals = data.by_round, data.totals
    bare = (cells.variances <= 1e-6 * cells.means**2 + TINY) & (cells.counts >= FEWEST_IN_CELL)
    counts = cells.counts * (bare & ~np.asarray(data.drawn)[..., None])
    origin = totals.pooled().means
    effects = levelled(replace(cells, counts=counts), origin, totals.means - origin)
    apart = cells.means - effects[:, None]
    apart -= np.vecdot(counts, apart)[..., None] / (counts.sum(axis=2, keepdims=True) + TINY)
    expected = family.variance(cells.means, cells.variances) + TINY
    squares = np.where(counts > 0, counts * apart**2 / expected, 0).sum(axis=(1, 2))
    used = counts > 0
    freedom = (
        used.sum(axis=(1, 2)) - used.any(axis=2).sum(axis=1) - used.any(axis=1).sum(axis=1) + 1
    )
    return np.where(freedom >= FEWEST_FOR_SCATTER, squares / np.maximum(freedom, 1), 1), freedom
