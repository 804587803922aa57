"""Making a range agree with the claims that the decision has certified.

An interval shares δ between its two ends, and a claim spends all of it on one. So a claim passes a
little before the interval would show it. The values that the claim rules out are cut off, which
loses the truth only if the decision is wrong.
"""

import numpy as np

from trackstop.kinds.comparison.evidence.intervals import Interval
from trackstop.stats.claims.pairs import Claims
from trackstop.stats.numerics.arrays import Array


def claimed_bounds(claims: Claims, certified: Array, reference: int, arms: int) -> Array:
    """For one run: the least and the greatest difference from the reference that the `certified`
    claims leave to each arm, shaped (2, arms)."""
    bounds = np.repeat([[-np.inf], [np.inf]], arms, axis=1)
    sides = (
        (claims.first, claims.second, claims.first_sign),
        (claims.second, claims.first, claims.second_sign),
    )
    for arm, other, sign in sides:
        for end, direction in enumerate((1, -1)):
            chosen = certified & claims.needed & (other == reference) & (sign == direction)
            offsets = np.broadcast_to(claims.offset, chosen.shape)
            # Adding 0 turns a negative zero into a plain one.
            bounds[end, arm[chosen]] = direction * offsets[chosen] + 0.0
    return bounds


def bounds_on_lifts(bounds: Array) -> Array:
    """A lift has its difference's sign. A claim with a margin says nothing of a lift."""
    return np.where(bounds == 0, 0.0, [[-np.inf], [np.inf]])


def within(interval: Interval, bounds: Array) -> Interval:
    """An end is left alone if later data have carried the estimate itself past the claim."""
    estimate, low, high = interval
    least, most = np.where(np.isfinite(bounds), bounds, np.nan)
    return Interval(
        estimate,
        np.where(estimate >= least, np.fmax(low, least), low),
        np.where(estimate <= most, np.fmin(high, most), high),
    )
