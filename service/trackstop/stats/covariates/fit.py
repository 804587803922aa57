"""The line that predicts a reward from its covariate. It is always fitted to earlier traffic."""

from dataclasses import replace
from functools import partial

import numpy as np

from trackstop.stats.covariates.pairs import Covariate, Pairs
from trackstop.stats.data.dataset import Adjustment, Rounds
from trackstop.stats.data.totals import Totals
from trackstop.stats.numerics.arrays import TINY, Array, quiet, row_sums

# A slope within this many standard errors of 0 is taken as 0, so a useless covariate is left out.
SLOPE_ERRORS = 2.5
FEWEST_FOR_FIT = 30
IMBALANCE_ERRORS = 4.75
# A bet must survive the furthest prediction, so none lies beyond this many ranges of the rewards.
FURTHEST = 2


@quiet
def adjustment(blocks: Totals, pairs: Pairs) -> Adjustment:
    """Each block's rewards, less what the line of the blocks before it predicts."""
    unbalanced = _imbalance(pairs.covariates)
    # Where an arm is alone in its block, nothing would show that it has changed the covariate.
    shared = (pairs.covariates.counts > 0).sum(axis=2) > 1
    slopes = _slopes(pairs)[:, :-1] * shared * ~unbalanced[:, None]
    pivots = _so_far(pairs, pairs.covariates.means) / (_so_far(pairs, 1.0) + TINY)
    adjusted = pairs.residuals(blocks, slopes[..., None], pivots[:, :-1, None])
    counts = blocks.counts
    shifts = (counts * (adjusted.means - blocks.means)).sum(axis=1) / (counts.sum(axis=1) + TINY)
    before, after = ((counts * each.variances).sum(axis=(1, 2)) for each in (blocks, adjusted))
    return Adjustment(
        adjusted, shifts, np.clip((before + TINY) / (after + TINY), 0.5, 1e3), unbalanced
    )


@quiet
def round_slope(covariate: Covariate, width: float, pairs: Pairs) -> Array:
    """The slope to fix for the next round, whose rewards have a range of this width."""
    steepest = FURTHEST * width / (covariate.high - covariate.low)
    return np.clip(_slopes(pairs)[:, -1], -steepest, steepest)


def adjusted_rounds(
    covariate: Covariate, rounds: Rounds, pairs: Pairs, slopes: Array, pivots: Array
) -> Rounds:
    """With the line that each round fixed when it opened, shaped (runs, rounds)."""
    slopes, pivots = slopes[..., None], pivots[..., None]
    ends = np.sort(slopes * (np.array([covariate.low, covariate.high]) - pivots), axis=-1)
    reach = np.maximum(ends * [-1, 1], 0)
    return replace(rounds, totals=pairs.residuals(rounds.totals, slopes, pivots), reach=reach)


def _slopes(pairs: Pairs) -> Array:
    """The slope within cells, from none of the blocks, from the first, and so on up to all."""
    so_far = partial(_so_far, pairs)
    counts = pairs.rewards.counts
    freedom = so_far(np.maximum(counts - 1, 0) / np.maximum(counts, 1))
    joint, spread = so_far(pairs.covariances), so_far(pairs.covariates.variances)
    explained = joint / spread * joint / so_far(pairs.rewards.variances)
    # Once the slope is plain, it is used nearly whole.
    trust = np.maximum(1 - (SLOPE_ERRORS**2 / (freedom * explained)) ** 2, 0)
    return np.where((freedom >= FEWEST_FOR_FIT) & (explained > 0), trust * joint / spread, 0)


def _so_far(pairs: Pairs, values: Array) -> Array:
    sums = row_sums(pairs.rewards.counts * values)[..., 0]
    return np.pad(sums.cumsum(axis=1), ((0, 0), (1, 0)))


def _imbalance(cells: Totals) -> Array:
    """Whether an arm's covariates differ from those of its blocks by more than chance explains."""
    block = cells.pooled()
    apart = (cells.counts * (cells.means - block.means)).sum(axis=1)
    noise = (cells.counts * (1 - cells.counts / np.maximum(block.counts, 1)) * block.variances).sum(
        axis=1
    )
    alarm = IMBALANCE_ERRORS**2 + 2 * np.log(apart.shape[1] - 1)
    enough = (cells.counts.sum(axis=1) >= FEWEST_FOR_FIT) & (noise > 0)
    return (enough & (apart**2 > alarm * noise)).any(axis=1)
