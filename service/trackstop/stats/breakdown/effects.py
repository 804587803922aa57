"""Always-valid intervals for each arm's difference from the reference, and for its lift.

Each side's level gets a margin below and above, which allows for a variance that grows with the
level, as Wilson's interval does. The two sides' margins then add in squares.
"""

from typing import NamedTuple

import numpy as np

from trackstop.stats.breakdown.boundary import critical_errors
from trackstop.stats.breakdown.matched import Law, Matched, Side
from trackstop.stats.numerics.arrays import TINY, Array, quiet


class Effect(NamedTuple):
    """Shaped (..., segments, arms). What is not known is NaN or infinite."""

    estimate: Array
    low: Array
    high: Array

    def covering(self, other: "Effect") -> "Effect":
        """The same estimate, with bounds that hold under another reading of the data too."""
        low, high = np.minimum(self.low, other.low), np.maximum(self.high, other.high)
        return Effect(self.estimate, low, high)


class _Level(NamedTuple):
    mean: Array
    below: Array
    above: Array


@quiet
def effects(pairs: Matched, law: Law, alpha: float) -> tuple[Effect, Effect]:
    """The differences and the lifts. Each interval ever misses with probability at most `alpha`."""
    errors = np.where(pairs.is_enough, critical_errors(pairs.information, alpha), np.nan)
    arm, base = (_level(pairs, side, errors) for side in (pairs.arm, pairs.reference))
    gap, widest = arm.mean - base.mean, law.high - law.low
    low = np.maximum(gap - np.hypot(arm.below, base.above), -widest)
    high = np.minimum(gap + np.hypot(arm.above, base.below), widest)
    most = _largest_ratio(arm.mean, arm.above, base)
    least = -_largest_ratio(-arm.mean, arm.below, base)
    # While the reference's level may be 0, only values that are never negative have a bound.
    least = np.where(
        law.low >= 0, np.maximum(least, 0), np.where(base.mean > base.below, least, np.nan)
    )
    most = np.where(base.mean > base.below, most, np.nan)
    lifts = (
        np.where(base.mean > 0, each - 1, np.nan) for each in (arm.mean / base.mean, least, most)
    )
    return (
        Effect(*(each[..., 0, :] for each in (gap, low, high))),
        Effect(*(each[..., 0, :] for each in lifts)),
    )


def _level(pairs: Matched, side: Side, errors: Array) -> _Level:
    """A margin d solves d² = z²(V + κd), where V grows by κ for each unit that the level moves."""
    shares = pairs.weights / pairs.information
    variance = (shares**2 * side.errors).sum(axis=-2, keepdims=True)
    lever = (shares**2 / (side.counts + TINY)).sum(axis=-2, keepdims=True)
    halves = (errors**2 * lever * reach / 2 for reach in (side.down, side.up))
    below, above = (half + np.sqrt(half**2 + errors**2 * variance) for half in halves)
    return _Level(pairs.level(side), below, above)


def _largest_ratio(mean: Array, margin: Array, base: _Level) -> Array:
    """Fieller's bound: the largest ρ with (ρ·base − mean)² ≤ margin² + (ρ·its margin)²."""
    other: Array = np.where(mean + margin > 0, base.below, base.above)
    room = base.mean**2 - other**2
    root = np.sqrt(np.maximum((mean * other) ** 2 + margin**2 * room, 0))
    # The second form is the same root, and stays right where `room` is 0 or less.
    negative = (mean**2 - margin**2) / (mean * base.mean - root - TINY)
    positive = np.where(room > 0, (mean * base.mean + root) / room, np.inf)
    return np.where(mean + margin <= 0, negative, np.where(np.isnan(margin), np.nan, positive))
