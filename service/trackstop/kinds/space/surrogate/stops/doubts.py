"""What the data can say against the model. Each doubt holds a stop back."""

from collections.abc import Sequence

import numpy as np

from trackstop.kinds.space.surrogate.process.sample import WILD, wild
from trackstop.stats.data.shape import Shape
from trackstop.stats.data.totals import Totals

# A normal approximation needs this many rewards that differ from the usual one.
FEWEST_EVENTS = 30
# This many like rewards bear a wild point out.
REPEATS = 3
# The third moment of σ-sub-Gaussian noise is at most about σ³. A sample's may be this many of a
# normal one's standard errors beyond that.
SKEW_ERRORS = 6


def too_few_events(totals: Totals) -> bool:
    """Whether nearly all rewards are one value, as before the first few sales.

    Their noise cannot be judged yet, and would be taken for none.
    """
    steady = totals.variances == 0
    values, points = np.unique(totals.means[steady], return_counts=True)
    if points.max(initial=0) < 2:
        return False
    offsets = totals.means - values[points.argmax()]
    varied = ~steady | (offsets != 0)
    if not varied.any():
        return True
    # By Cauchy and Schwarz, at least this many of a point's rewards differ from that value.
    squares = (offsets**2 + totals.variances)[varied]
    events = np.maximum(totals.counts[varied] * offsets[varied] ** 2 / squares, 1)
    return bool(events.sum() < FEWEST_EVENTS)


def wildest(totals: Totals) -> int | None:
    """A point whose mean is far from all others, unless its own repeats bear it out."""
    far = wild(totals.means) | wild(-totals.means)
    gaps = np.abs(totals.means - np.median(totals.means))
    borne_out = (totals.counts >= REPEATS) & (
        WILD * np.sqrt(totals.variances) < gaps * totals.counts**0.5
    )
    suspects = np.where(far & ~borne_out, gaps, 0)
    return int(suspects.argmax()) if suspects.any() else None


def skewed(shapes: Sequence[Shape], sd: float | None) -> bool:
    """Whether the rewards, at one point or over all, are mostly zero or too lopsided for `sd`."""
    if not (shapes and sd):
        return False
    counts, zeros, variances, skews = np.array(
        [(each.tally.size, each.zeros, each.tally.variance, each.skewness) for each in shapes]
    ).T
    cubes = counts * skews * (np.maximum(variances, 0) ** 0.5 / sd) ** 3
    # A function with no noise may well be 0 in places.
    zeros *= variances.any() or (zeros == counts).all()
    counts, zeros, cubes = (np.append(each, each.sum()) for each in (counts, zeros, cubes))
    lopsided = np.abs(cubes) > counts + SKEW_ERRORS * np.sqrt(6 * counts)
    return bool(((counts >= FEWEST_EVENTS) & (lopsided | (2 * zeros > counts))).any())
