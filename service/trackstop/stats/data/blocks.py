"""Blocks: stretches of traffic in which the baseline is taken as constant."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from trackstop.stats.data.totals import Totals
from trackstop.stats.numerics.arrays import TINY, Array, Bundle

# A block ends once it holds this share of all the traffic so far, and this many units an arm.
BLOCK_GROWTH = 0.1
BLOCK_PER_ARM = 25
# So that a look's cost does not grow with history. Many arms get fewer blocks.
MOST_BLOCKS = 64
FEWEST_BLOCKS = 8
MOST_CELLS = 64_000
# Of two merges that mix up the split equally, this prefers the smaller.
SIZE_PENALTY = 0.01


@dataclass(frozen=True)
class Blocks(Bundle):
    """Shaped (runs, blocks, arms), oldest first. An outcome is in the block of its assignment."""

    totals: Totals
    assigned: Array
    """The assignments that should have an outcome. 0 in a block of outcomes that had none."""

    @classmethod
    def whole(cls, totals: Totals) -> "Blocks":
        """All the data as one block."""
        return cls(totals[:, None], totals.counts[:, None])

    @classmethod
    def stacked(cls, runs: Sequence["Blocks"]) -> "Blocks":
        """Those of one run each as the runs of one, with empty blocks added to the shorter."""
        most = max(run.assigned.shape[1] for run in runs)
        whole = np.zeros((4, len(runs), most, runs[0].assigned.shape[2]))
        for position, run in enumerate(runs):
            arrays = *vars(run.totals).values(), run.assigned
            whole[:, position : position + 1, : run.assigned.shape[1]] = arrays
        return cls(Totals(*whole[:3]), whole[3])


def block_size(arms: int, before: float) -> float:
    """The units after which a block ends, if it began when there were so many `before` it."""
    return max(BLOCK_GROWTH * before, BLOCK_PER_ARM * arms)


def most_blocks(arms: int) -> int:
    return min(max(MOST_CELLS // arms, FEWEST_BLOCKS), MOST_BLOCKS)


def merging_harm(earlier: Array, later: Array) -> Array:
    """About how many units are out of proportion, for counts of two blocks shaped (..., arms).

    Blocks with the same split can be merged at no cost, whatever their baselines.
    """
    first, second = earlier.sum(axis=-1, keepdims=True), later.sum(axis=-1, keepdims=True)
    uneven = np.abs(earlier * second - later * first) / (first + second + TINY)
    return uneven.sum(axis=-1) + SIZE_PENALTY * np.minimum(first, second)[..., 0]


def levelled(cells: Totals, origin: Array, effects: Array) -> Array:
    """Each arm's mean at the average level, from a fit of arm effects plus block levels.

    `cells` is shaped (runs, blocks, arms). The fit starts from `effects`, and leaves them as they
    are between arms that share no block. Rewards are taken from `origin`, to keep their digits.
    """
    sums = cells.counts * (cells.means - np.reshape(origin, (-1, 1, 1)))
    counts, by_arm = np.einsum("nrk->nk", cells.counts), np.einsum("nrk->nk", sums)
    per_block, by_block = np.einsum("nrk->nr", cells.counts), np.einsum("nrk->nr", sums)
    sizes = per_block + TINY
    for _ in range(8):
        levels = (by_block - (cells.counts @ effects[..., None])[..., 0]) / sizes
        effects = (by_arm - (levels[:, None] @ cells.counts)[:, 0]) / (counts + TINY)
    return origin + (np.vecdot(per_block, levels) / sizes.sum(axis=1))[:, None] + effects
