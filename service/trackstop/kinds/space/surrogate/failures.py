"""Where evaluations give no value.

One failure may be bad luck. A point is taken to be unworkable if it has never had an outcome and
has failed twice, or if the two points nearest to it have had none either.
"""

import numpy as np

from trackstop.kinds.space.surrogate.fit import Evidence
from trackstop.kinds.space.surrogate.process.posterior import distances
from trackstop.kinds.space.surrogate.space.space import Space
from trackstop.stats.numerics.arrays import Array

NEIGHBOURS = 2
# An assignment may have been voided for a reason that has passed, so one plan in this many may go
# where there were only voids.
RETRY_EVERY = 10


class Failures:
    def __init__(self, space: Space, evidence: Evidence, rows: Array) -> None:
        self._space, self._worked = space, evidence.totals.counts > 0
        none = np.zeros(len(rows))
        failed = none if evidence.failed is None else evidence.failed
        lost = failed + (none if evidence.voided is None else evidence.voided)
        self._places, self._tried = space.embedded(rows), self._worked | (lost > 0)
        self.failing = self._unworkable(failed)
        """The points that the caller has shown to be unworkable."""
        self._barren = self._unworkable(lost)

    def _unworkable(self, tries: Array) -> Array:
        suspects = (tries > 0) & ~self._worked
        found = suspects & (tries > 1)
        if suspects.sum() > NEIGHBOURS:
            known = np.flatnonzero(self._worked | suspects)
            gaps = distances(self._places[suspects], self._places[known])
            nearest = known[gaps.argsort(axis=1)[:, : NEIGHBOURS + 1]]
            found[suspects] |= suspects[nearest].all(axis=1)
        return found

    def to_avoid(self, rows: Array, plan_number: int) -> Array:
        """The rows that a plan should leave out."""
        return self._is_beside(rows, self._barren if plan_number % RETRY_EVERY else self.failing)

    def is_in_doubt(self, row: Array) -> bool:
        """Whether the nearest point that was tried has never given a value."""
        return bool(self._is_beside(row[None], self._tried & ~self._worked)[0])

    def _is_beside(self, rows: Array, points: Array) -> Array:
        if not points.any():
            return np.zeros(len(rows), dtype=bool)
        gaps = distances(self._space.embedded(rows), self._places[self._tried])
        return points[self._tried][gaps.argmin(axis=1)]
