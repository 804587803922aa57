"""Track-and-Stop's tracking of the optimal weights."""

from typing import ClassVar, Literal

import numpy as np

from trackstop.stats.numerics.arrays import Array, fill, row_sums
from trackstop.stats.sampling.base import Exploring, Situation

# An arm with less than this part of its share comes first.
CATCH_UP = 0.5
# Its multiples spread evenly over the unit interval, so single draws follow the weights too.
GOLDEN = (5**0.5 - 1) / 2


class Tracking(Exploring):
    """Sample in proportion to the optimal weights, starting with the arms that lag behind."""

    rule: Literal["tracking"] = "tracking"

    tracks: ClassVar[bool] = True

    def allocate(self, situation: Situation, count: Array) -> Array:
        """The paper always serves the arm that lags most, which pays when all claims must pass
        at once. Where they pass one by one it saves nothing, and it gives one arm all the traffic
        for long stretches, so that a moving baseline passes for that arm's merit."""
        counts, weights = situation.totals.counts, situation.weights
        running = counts * situation.active
        due = np.where(situation.active, (row_sums(running) + count[:, None]) * weights, -np.inf)
        if not situation.settles_singly:
            return fill(due - running, count)

        lag = CATCH_UP * due - running
        urgent = np.minimum(row_sums(np.maximum(lag, 0))[:, 0], count).astype(np.int64)
        rest, shares = (count - urgent)[:, None], weights.cumsum(axis=1)
        edges = rest * (shares / shares[:, -1:]) + row_sums(counts) * GOLDEN % 1
        drawn = np.diff(np.minimum(edges.astype(np.int64), rest), axis=1, prepend=0)
        if len(behind := np.flatnonzero(urgent)):
            drawn[behind] += fill(lag[behind], urgent[behind])
        return drawn
