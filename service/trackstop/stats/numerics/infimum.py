"""Certified lower bounds on the infimum of a function of one variable, for many at once.

Both searches share a contract. A result at or above `floor` is a certified lower bound.
A function seen below its floor is dropped at once, and its result is the smallest value seen.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from trackstop.stats.numerics.arrays import Array
from trackstop.stats.numerics.logsums import chunks

TANGENT_TOLERANCE = 2e-3
CELL_TOLERANCE = 0.02
NEWTON_STEPS = 5
MOST_STEPS = 100
QUARTERS = np.arange(4) / 4


def tolerance(nats: float, value: Array) -> Array:
    """How far a bound may lie below the infimum: more for evidence far above any usual level."""
    return nats * (1 + abs(value) / 20)


class Tangent(NamedTuple):
    point: float
    value: float
    slope: float


class Search:
    """The search for one convex function's minimum. Every tangent lies below the function.

    It works on plain floats: a step is a few dozen operations, which numpy would only slow down.
    """

    def __init__(self, start: float, low: float, high: float, stride: float) -> None:
        self.point, self.low, self.high, self.stride = start, low, high, stride
        self.lower, self.upper = -math.inf, math.inf
        self.falling: Tangent | None = None
        self.rising: Tangent | None = None

    def advance(self, value: float, slope: float, curvature: float, *, smooth: bool) -> bool:
        """Take in the function at `point`, and choose the next point if one is needed."""
        if not math.isfinite(value + slope):
            return False
        point, self.upper = self.point, min(self.upper, value)
        if slope < 0:
            self.falling, width = Tangent(point, value, slope), self.high - point
            self.low = point
        else:
            self.rising, width = Tangent(point, value, slope), point - self.low
            self.high = point
        step = math.inf
        if 0 < curvature < math.inf:
            # Step a little past the minimum, so that the bracket closes from both sides.
            step = abs(slope) / curvature + math.sqrt(TANGENT_TOLERANCE / 4 / curvature)
        if self.falling and self.rising:
            share, least = _crossing(self.falling, self.rising)
            if not (smooth and step < 0.9 * width):
                step = width * min(max(share if slope < 0 else 1 - share, 0.05), 0.95)
        else:
            least = value - abs(slope) * width if slope else value
            if step > self.stride or not smooth:
                step, self.stride = self.stride, 4 * self.stride
            step = min(step, 0.99 * width)
        self.lower = max(self.lower, least)
        self.point = point - math.copysign(max(step, math.ulp(point)), slope or 1)
        close = self.upper - self.lower <= tolerance(TANGENT_TOLERANCE, self.upper)
        return not close and self.low < self.point < self.high


def _crossing(left: Tangent, right: Tangent) -> tuple[float, float]:
    """Where two tangents cross, as a share of the way from left to right, and how high."""
    width = right.point - left.point
    fall, rise = -left.slope * width, right.slope * width
    share = min(max((left.value - right.value + rise) / (fall + rise + 1e-300), 0), 1)
    # The lower of the two lines errs on the safe side when the share is rounded.
    return share, min(left.value - fall * share, right.value - rise * (1 - share))


def convex_minimum(
    expand: Callable[[list[int], Array], tuple[Array, Array, Array]],
    start: Array,
    bounds: tuple[Array, Array],
    stride: Array,
    floor: float,
) -> Array:
    """Bracketed Newton, certified by the tangents on either side of the minimum.

    `expand(rows, points)` gives the value, the exact slope and a rough curvature. No first step
    is longer than `stride`.
    """
    columns = (each.tolist() for each in (start, *bounds, stride))
    searches = [Search(*row) for row in zip(*columns, strict=True)]
    rows = list(range(len(searches)))
    for step in range(MOST_STEPS):
        values, slopes, bends = expand(rows, np.array([searches[row].point for row in rows]))
        rows = [
            row
            for row, *seen in zip(
                rows, values.tolist(), slopes.tolist(), bends.tolist(), strict=True
            )
            if searches[row].advance(*seen, smooth=step < NEWTON_STEPS)
            and searches[row].upper >= floor
        ]
        if not rows:
            break
    return np.array([each.upper if each.upper < floor else each.lower for each in searches])


def cell_minimum(
    bound: Callable[[Array, Array, Array], tuple[Array, Array]],
    edges: Array,
    seen: Array,
    width: int,
    floor: float,
) -> Array:
    """Branch and bound, from the cells between each row's sorted `edges` and one value `seen`.

    `bound(rows, low, high)` gives a value taken in each cell and a lower bound over it. It is
    called on as many cells as suit the cache, if each takes `width` numbers.
    """
    lower, upper = np.full(len(edges), np.inf), seen.copy()
    rows = np.flatnonzero(upper >= floor)
    edges = edges[rows]
    for remaining in reversed(range(30)):
        rows = np.repeat(rows, edges.shape[1] - 1)
        low, high = edges[:, :-1].ravel(), edges[:, 1:].ravel()
        rows, low, high = (each[high > low] for each in (rows, low, high))
        if not len(rows):
            break
        parts = [bound(rows[i], low[i], high[i]) for i in chunks(len(rows), width)]
        value, least = np.concatenate(parts, axis=1)
        least = np.where(np.isnan(least), -np.inf, least)
        np.fmin.at(upper, rows, value)
        best = upper[rows]
        split = (best >= floor) & (least < best - tolerance(CELL_TOLERANCE, best))
        crowded = np.bincount(rows[split], minlength=len(lower))[rows] > 512
        split &= ~crowded & (remaining > 0)
        np.minimum.at(lower, rows[~split], least[~split])
        rows, low, high = rows[split], low[split, None], high[split, None]
        edges = np.hstack([low + (high - low) * QUARTERS, high])
    return np.where(upper < floor, upper, np.where(lower < np.inf, lower, -np.inf))
