"""Each arm beside the reference, segment by segment and round by round.

Arrays are shaped (..., segments, rounds, arms). Those that describe whole segments have one round.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from trackstop.stats.data.totals import Totals
from trackstop.stats.numerics.arrays import TINY, Array, Bundle, quiet

# A round's own variance is steadied by this many observations' worth of its arm's.
STEADYING = 5
# A mean is taken to be near normal once it rests on this many units, and on this many of the rare
# values that make most of its variance.
FEWEST_UNITS = FEWEST_EVENTS = 30


class Law(NamedTuple):
    """What is known of one unit's value. Each field broadcasts to (..., segments, 1, arms)."""

    low: Array = -np.inf
    high: Array = np.inf
    skew: Array = 0.0
    """Its skewness, where the range does not show it."""
    lean: Array = 0.0
    """A squared skewness that it may have in either direction."""
    variance: Array = 0.0
    """The least variance that it has, whatever the data show."""
    fewest: int = 0
    """The units that each arm needs before anything is claimed."""


@dataclass(frozen=True)
class Side(Bundle):
    counts: Array
    means: Array
    errors: Array
    """The variance of each mean."""
    spread: Array
    """The variance of one unit's value, over all the rounds."""
    up: Array
    """By how much one unit's variance grows for each unit that its mean rises. Where a few large
    values make the variance, this is about their size."""
    down: Array


@dataclass(frozen=True)
class Matched(Bundle):
    weights: Array
    """n₁n₂/(n₁ + n₂), which gives the weighted difference its least variance."""
    arm: Side
    reference: Side
    """The reference again for each arm."""
    is_enough: Array
    """Whether the two arms have shown enough in a segment for a normal bound."""

    @property
    def information(self) -> Array:
        return self.weights.sum(axis=-2, keepdims=True)

    def level(self, side: Side) -> Array:
        """The side's mean with each round at its weight, or NaN if the two never met."""
        return (self.weights * side.means).sum(axis=-2, keepdims=True) / self.information


@quiet
def matched(cells: Totals, reference: int, law: Law) -> Matched:
    counts, whole = cells.counts, cells.over_rounds()[..., None, :]
    everyone = whole.pooled()
    own = (counts * cells.variances + STEADYING * whole.variances) / (counts + STEADYING - 1)
    seen = (counts * own).sum(axis=-2, keepdims=True) / (whole.counts + TINY)
    lacking = np.maximum(law.variance - seen, 0)
    everyone = replace(everyone, variances=everyone.variances + lacking.max(-1, keepdims=True))
    upward = _reach(everyone, whole.means, law.low) - _reach(
        replace(everyone, means=-everyone.means), -whole.means, -law.high
    )
    sd = np.sqrt(everyone.variances)
    up, down = (
        np.maximum(sign * upward, sd * np.maximum(sign * law.skew, np.sqrt(law.lean)))
        for sign in (1, -1)
    )
    errors = np.where(counts > 0, (own + lacking) / counts, 0)
    arm = Side(counts, cells.means, errors, seen + lacking, up, down)
    other = arm.mapped(lambda values: values[..., reference, None] + 0 * values)
    weights = counts * other.counts / (counts + other.counts + TINY)
    weights[..., reference] = 0
    sizes = [(side.counts * (weights > 0)).sum(axis=-2, keepdims=True) for side in (arm, other)]
    furthest = np.max([arm.up, arm.down, other.up, other.down], axis=0)
    events = (sizes[0] + sizes[1]) * everyone.variances / (furthest**2 + TINY)
    is_enough = (np.minimum(*sizes) >= max(FEWEST_UNITS, law.fewest)) & (events >= FEWEST_EVENTS)
    return Matched(weights, arm, other, is_enough)


def _reach(everyone: Totals, means: Array, low: Array) -> Array:
    """Values that cannot fall below a bound must reach far above it to vary much. All the arms
    together show how far, so that an arm with no rare value yet is still allowed one."""
    size = everyone.means + everyone.variances / (everyone.means - low)
    return np.where(np.isfinite(low) & (everyone.means > low), np.maximum(size - means, 0), 0)
