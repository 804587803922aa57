"""Anytime-valid tests of whether a sum is larger than chance allows."""

import numpy as np

from trackstop.stats.numerics.arrays import Array

FALSE_ALARMS = 0.001
"""The chance that one check ever fails in an experiment that meets its assumption."""
STAKES = 2.0 ** np.arange(-14, 3)
VARIANCE_RATIOS = 1 + 2.0 ** np.arange(-12, 5)
UNITS_FOR_A_FULL_STAKE = 100
# Evidence of a thousand to one takes more than this many standard errors.
FEWEST_ERRORS = 3


def is_surprising(excess: Array, variance: Array, share: Array) -> Array:
    """Whether a sum of steps, each at most 1 above its mean, lies too far above its mean.

    By Bennett's inequality, exp(λ·excess − (e^λ − 1 − λ)·variance) is a supermartingale for each
    stake λ, and so is their average. The test is given this `share` of the false alarms.
    """
    excess, variance, share = np.broadcast_arrays(excess, variance, share)
    found = excess > FEWEST_ERRORS * np.sqrt(variance)
    if found.any():
        gains = excess[found, None] * STAKES - variance[found, None] * (np.expm1(STAKES) - STAKES)
        evidence = np.logaddexp.reduce(gains, axis=1) - np.log(len(STAKES))
        found[found] = evidence >= -np.log(FALSE_ALARMS * share[found])
    return found


def is_too_spread(squares: Array, freedom: Array, share: float) -> Array:
    """Whether a sum of squared standard normal errors lies too far above its degrees of freedom.

    The likelihood ratio of each larger variance is a martingale, and so is their average.
    """
    squares, freedom = np.broadcast_arrays(squares, freedom)
    found = squares - freedom > FEWEST_ERRORS * np.sqrt(2 * freedom)
    if found.any():
        gains = squares[found, None] * (1 - 1 / VARIANCE_RATIOS)
        gains = (gains - freedom[found, None] * np.log(VARIANCE_RATIOS)) / 2
        evidence = np.logaddexp.reduce(gains, axis=1) - np.log(len(VARIANCE_RATIOS))
        found[found] = evidence >= -np.log(FALSE_ALARMS * share)
    return found


def is_too_far(distance: float, freedom: int, units: float, share: float) -> bool:
    """Whether counts lie too far from their expectation, in any direction. The distance is the
    sum of their squared standard errors.

    The evidence is the average over normal stakes in all directions, which has a closed form.
    """
    growth = units / UNITS_FOR_A_FULL_STAKE
    evidence = (distance * growth / (1 + growth) - freedom * np.log1p(growth)) / 2
    return bool(evidence >= -np.log(FALSE_ALARMS * share))


def shares_in_turn(count: int) -> Array:
    """Shares for the first so many of an endless series of tests. All of them add up to 1."""
    place = np.arange(count)
    return 20 / ((place + 20) * (place + 21))
