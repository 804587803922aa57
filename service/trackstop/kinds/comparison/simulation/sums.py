"""Simulated outcomes, and their running totals."""

from dataclasses import dataclass

import numpy as np

from trackstop.stats.data.blocks import Blocks, block_size, merging_harm, most_blocks
from trackstop.stats.data.totals import Totals
from trackstop.stats.numerics.arrays import Array, Bundle


@dataclass(frozen=True)
class Batch(Bundle):
    """Outcomes on their way: one entry for each run and arm that was drawn."""

    run: Array
    arm: Array
    round: Array
    visitor: Array
    """How many visitors had come before them."""
    counts: Array
    sums: Array
    deviations: Array
    sides: tuple["Batch", ...] = ()
    """For the same entries: each guardrail's values, then the rewards with a high covariate."""


@dataclass(frozen=True)
class Sums(Bundle):
    """Running totals that are added to in place.

    Sums keep ties between whole numbers exact. They are taken from a whole `origin`, so that the
    rounding of large rewards does not build up.
    """

    counts: Array
    sums: Array
    means: Array
    variances: Array

    @classmethod
    def empty(cls, *shape: int) -> "Sums":
        return cls(*np.zeros((4, *shape)))

    @property
    def totals(self) -> Totals:
        return Totals(self.counts, self.means, self.variances)

    def add(self, cells: Array, batch: Batch, origin: float) -> None:
        """Add outcomes at distinct positions of the flattened arrays."""
        flat = Sums(*(values.reshape(-1) for values in vars(self).values()))
        old = flat[cells]
        size = np.maximum(batch.counts, 1)
        new = Totals(batch.counts, batch.sums / size, batch.deviations / size)
        both, sums = old.totals.merged(new), old.sums + (batch.sums - batch.counts * origin)
        flat.counts[cells], flat.variances[cells] = both.counts, both.variances
        flat.sums[cells], flat.means[cells] = sums, origin + sums / np.maximum(both.counts, 1)


class BlockSums:
    """Every run's blocks. They end at the same visitors, and are kept under the runs' first
    positions, so that nothing is copied when a run ends."""

    def __init__(self, runs: int, arms: int, origin: float) -> None:
        self._arms, self._origin, self._starts = arms, origin, [0]
        shape = most_blocks(arms) + 1, runs, arms
        self._sums, self._assigned = Sums.empty(*shape), np.zeros(shape)

    def assign(self, runs: Array, drawn: Array, enrolled: int) -> None:
        if enrolled - self._starts[-1] >= block_size(self._arms, self._starts[-1]):
            self._starts.append(enrolled)
            if len(self._starts) == len(self._assigned):
                self._merge()
        self._assigned[len(self._starts) - 1, runs] += drawn

    def add(self, batch: Batch) -> None:
        block = np.searchsorted(self._starts, batch.visitor, side="right") - 1
        cells = (block * self._assigned.shape[1] + batch.run) * self._arms + batch.arm
        self._sums.add(cells, batch, self._origin)

    def of(self, runs: Array, *, complete: bool) -> Blocks:
        """`complete` says that every assignment counts in the end, as under a window."""
        sums, count = self._sums, len(self._starts)
        arrays: Array = sums.counts, sums.means, sums.variances, self._assigned
        *totals, assigned = (each[:count].take(runs, axis=1).swapaxes(0, 1) for each in arrays)
        return Blocks(Totals(*totals), totals[0] if complete else assigned)

    def _merge(self) -> None:
        sums, assigned = self._sums, self._assigned
        first = int(merging_harm(assigned[:-2], assigned[1:-1]).sum(axis=1).argmin())
        both = sums.totals[first].merged(sums.totals[first + 1])
        sums.counts[first], sums.means[first], sums.variances[first] = vars(both).values()
        sums.sums[first] += sums.sums[first + 1]
        assigned[first] += assigned[first + 1]
        for values in (*vars(sums).values(), assigned):
            values[first + 1 : -1], values[-1] = values[first + 2 :], 0
        del self._starts[first + 1]
