"""The ranges that are shown for the reward or a metric, against the reference."""

from collections.abc import Callable

import numpy as np

from trackstop.kinds.comparison.evidence.intervals import Interval
from trackstop.kinds.comparison.evidence.judge import Judge
from trackstop.kinds.comparison.evidence.scales import Scales
from trackstop.stats.numerics.arrays import Array


def on_every_reading(ranges: Callable[[Scales, int], Interval], judge: Judge) -> Interval:
    """The estimates as the data were counted, with bounds that hold whichever values are right.

    A question is asked only if it could change the answer. One that cannot may still be most of
    the gain, or of a metric that decides nothing.
    """
    reference = judge.design.reference
    estimate, low, high = ranges(judge.scales, reference)
    for scales in judge.other_values():
        other = ranges(scales, reference)
        low, high = np.minimum(low, other.low), np.maximum(high, other.high)
    return Interval(estimate, low, high)


def inside(values: Array, interval: Interval) -> Array:
    """No figure is quoted that its own range rules out."""
    raised = np.where(values < interval.low, interval.low, values)
    return np.where(raised > interval.high, interval.high, raised)
