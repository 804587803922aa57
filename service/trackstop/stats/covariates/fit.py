"""The line that predicts a reward from its covariate. It is always fitted to earlier traffic."""

from dataclasses import replace
from functools import partial

import numpy as np

from trackstop.stats.covariates.pairs import Covariate, Pairs
from trackstop.stats.data.dataset import Adjustment, Draws, Prediction
from trackstop.stats.data.totals import Totals
from trackstop.stats.numerics.arrays import TINY, Array, quiet, row_sums

# A slope within this many standard errors of 0 is taken as 0, so a useless covariate is left out.
SLOPE_ERRORS = 2.5
FEWEST_FOR_FIT = 30
# A bet must survive the furthest prediction, so none lies beyond this many ranges of the rewards.
FURTHEST = 2


@quiet
def adjustment(cells: Totals, pairs: Pairs) -> Adjustment:
    """Each round's rewards, less what the line of the rounds before it predicts."""
    # A prediction cancels only between arms that share a round, so a lone arm is left as it is.
    shared = (pairs.covariates.counts > 0).sum(axis=2) > 1
    slopes = _slopes(pairs)[:, :-1] * shared
    pivots = _so_far(pairs, pairs.covariates.means) / (_so_far(pairs, 1.0) + TINY)
    adjusted = pairs.residuals(cells, slopes[..., None], pivots[:, :-1, None])
    counts = cells.counts
    shifts = (counts * (adjusted.means - cells.means)).sum(axis=1) / (counts.sum(axis=1) + TINY)
    before, after = ((counts * each.variances).sum(axis=(1, 2)) for each in (cells, adjusted))
    return Adjustment(adjusted, shifts, np.clip((before + TINY) / (after + TINY), 0.5, 1e3))


@quiet
def round_slope(covariate: Covariate, width: float, pairs: Pairs) -> Array:
    """The slope to fix for the next round, whose rewards have a range of this width."""
    steepest = FURTHEST * width / (covariate.high - covariate.low)
    return np.clip(_slopes(pairs)[:, -1], -steepest, steepest)


def adjusted_draws(
    covariate: Covariate, draws: Draws, pairs: Pairs, slopes: Array, pivots: Array
) -> Draws:
    """With the line that each round fixed when it opened, shaped (runs, rounds)."""
    slopes, pivots = slopes[..., None], pivots[..., None]
    ends = np.sort(slopes * (np.array([covariate.low, covariate.high]) - pivots), axis=-1)
    reach = np.maximum(ends * [-1, 1], 0)
    totals, made = pairs.residuals(draws.totals, slopes, pivots), (pairs, slopes, pivots)
    return replace(draws, totals=totals, reach=reach, prediction=Prediction(draws.totals, *made))


def _slopes(pairs: Pairs) -> Array:
    """The slope within cells, from none of the rounds, from the first, and so on up to all."""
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
