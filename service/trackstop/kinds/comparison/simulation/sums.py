"""Simulated outcomes, and how they are added to the table."""

from dataclasses import dataclass

import numpy as np

from trackstop.stats.data.totals import Totals
from trackstop.stats.numerics.arrays import Array, Bundle


@dataclass(frozen=True)
class Batch(Bundle):
    """Outcomes on their way: one entry for each run and arm that was drawn."""

    run: Array
    arm: Array
    round: Array
    counts: Array
    sums: Array
    deviations: Array
    sides: tuple["Batch", ...] = ()
    """For the same entries: each guardrail's values, then the rewards with a high covariate."""

    @property
    def totals(self) -> Totals:
        size = np.maximum(self.counts, 1)
        return Totals(self.counts, self.sums / size, self.deviations / size)


def add_to(totals: Totals, cells: Array, more: Totals) -> None:
    """Add outcomes in place, at distinct positions of the flattened arrays."""
    flat = totals.mapped(np.ravel)
    both = flat[cells].merged(more)
    flat.counts[cells], flat.means[cells] = both.counts, both.means
    flat.variances[cells] = both.variances
