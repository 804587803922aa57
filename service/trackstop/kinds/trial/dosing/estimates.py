"""Estimates and intervals for the toxicity rates of a trial."""

import numpy as np
from scipy.special import betainc, betaincinv

from trackstop.stats.numerics.arrays import Array

FEWEST_TO_ELIMINATE = 3


def exact_interval(patients: Array, toxicities: Array, delta: float) -> tuple[Array, Array]:
    """Each dose's Clopper–Pearson interval. It ignores that the doses were chosen adaptively."""
    spared = patients - toxicities
    low = np.where(toxicities > 0, betaincinv(np.maximum(toxicities, 1), spared + 1, delta / 2), 0)
    high = np.where(spared > 0, betaincinv(toxicities + 1, np.maximum(spared, 1), 1 - delta / 2), 1)
    return np.where(patients > 0, low, np.nan), np.where(patients > 0, high, np.nan)


def chance_above(limit: float, events: Array, patients: Array) -> Array:
    """The probability that a rate exceeds the limit, under a uniform prior."""
    return np.asarray(1 - betainc(1 + events, 1 + patients - events, limit))


def is_too_toxic(
    limit: float,
    cutoff: float,
    toxicities: Array,
    patients: Array,
    fewest: int = FEWEST_TO_ELIMINATE,
) -> Array:
    """BOIN's elimination rule: enough patients, and a rate that is very likely above the limit."""
    return np.asarray((patients >= fewest) & (chance_above(limit, toxicities, patients) > cutoff))


def isotonic(rates: Array, weights: Array) -> Array:
    """The rising rates nearest to these in each row, and NaN where the weight is 0.

    Pooling adjacent violators gives each dose the largest, over first doses, of the smallest,
    over last doses, of a stretch's mean. In that form it takes all runs at once.
    """
    fitted = np.full(rates.shape, -np.inf)
    for first in range(rates.shape[1]):
        weight = weights[:, first:].cumsum(axis=1)
        means = (rates * weights)[:, first:].cumsum(axis=1) / np.where(weight > 0, weight, 1)
        smallest = np.minimum.accumulate(means[:, ::-1], axis=1)[:, ::-1]
        fitted[:, first:] = np.maximum(fitted[:, first:], smallest)
    return np.where(weights > 0, fitted, np.nan)
