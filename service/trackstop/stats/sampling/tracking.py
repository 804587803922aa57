"""Track-and-Stop's tracking of the optimal weights."""

from typing import ClassVar, Literal

import numpy as np

from trackstop.stats.numerics.arrays import Array, fill, row_sums
from trackstop.stats.sampling.base import Exploring, Situation

# Its multiples spread evenly over the unit interval, so single draws follow the weights too.
GOLDEN = (5**0.5 - 1) / 2


class Tracking(Exploring):
    """Sample in proportion to the optimal weights."""

    rule: Literal["tracking"] = "tracking"

    tracks: ClassVar[bool] = True

    def allocate(self, situation: Situation, count: Array) -> Array:
        """The paper always serves the arm that lags most, which pays when all claims must pass
        at once. Where they pass one by one it saves nothing, and it gives one arm all the traffic
        for long stretches, so that a moving baseline passes for that arm's merit."""
        counts, weights = situation.totals.counts, situation.weights
        if not situation.settles_singly:
            running = counts * situation.active
            due = (row_sums(running) + count[:, None]) * weights
            return fill(np.where(situation.active, due - running, -np.inf), count)

        shares = weights.cumsum(axis=1)
        edges = count[:, None] * (shares / shares[:, -1:]) + row_sums(counts) * GOLDEN % 1
        return np.diff(np.minimum(edges.astype(np.int64), count[:, None]), axis=1, prepend=0)
