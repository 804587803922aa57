"""The state of many simulated runs, which the service would keep in its database."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from trackstop.core.allocation.targets import Target, allocate
from trackstop.core.data.dataset import PILOT_SIZE, Dataset, Pilot, Scale
from trackstop.core.data.totals import Totals
from trackstop.core.design.model import Design
from trackstop.core.inference.look import Memory, take_look
from trackstop.core.numerics.arrays import Array, Bundle
from trackstop.core.simulation.results import REASONS, Endings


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

    def add(self, cells: Array, batch: "Batch", origin: float) -> None:
        """Add outcomes at distinct positions of the flattened arrays."""
        flat = Sums(*(values.reshape(-1) for values in vars(self).values()))
        old = flat[cells]
        new = Totals(batch.counts, batch.sums / batch.counts, batch.deviations / batch.counts)
        both, sums = old.totals.merged(new), old.sums + (batch.sums - batch.counts * origin)
        flat.counts[cells], flat.variances[cells] = both.counts, both.variances
        flat.sums[cells], flat.means[cells] = sums, origin + sums / both.counts


@dataclass(frozen=True)
class Batch(Bundle):
    """Outcomes on their way: one entry for each run and arm that was drawn."""

    run: Array
    arm: Array
    round: Array
    counts: Array
    sums: Array
    deviations: Array


class Runs:
    """The state of the runs that have not ended."""

    counts_in_order: ClassVar[bool] = False
    """Whether an outcome waits for those of all earlier assignments."""

    def __init__(self, design: Design, runs: int, origin: float) -> None:
        arms, self.origin = len(design.arms), origin
        self.design, self.ids = design, np.arange(runs)
        self.rows = np.arange(runs)
        """Where each run is in the other arrays, or −1 once it has ended."""
        self.seen, self.pending = Sums.empty(runs, arms), np.zeros((runs, arms))
        self.memory, self.target = Memory.blank(design, runs), Target.blank(arms, runs)
        self.estimates = design.reward.estimates(self.seen.totals)
        self.rest, self.scale = Sums.empty(runs, arms), Scale(np.zeros(runs), np.ones(runs))
        self.anchored = np.zeros(runs, dtype=bool)
        self.round = np.zeros(runs, dtype=int)

    def keep(self, rows: Array) -> None:
        self.rows[self.ids], kept = -1, np.flatnonzero(rows)
        for name, value in vars(self).items():
            if name not in ("design", "origin", "rows"):
                setattr(
                    self, name, value[kept] if isinstance(value, Bundle) else value.take(kept, 0)
                )
        self.rows[self.ids] = np.arange(len(self.ids))

    def assign(self, count: int, enrolled: int, random: np.random.Generator) -> Array:
        drawn = self._draw(np.full(len(self.ids), count), enrolled, random)
        self.pending += drawn
        return drawn

    def _draw(self, counts: Array, enrolled: int, random: np.random.Generator) -> Array:
        drawn, self.target = allocate(
            self.design,
            self.estimates,
            self.memory,
            self.target,
            self.pending,
            counts,
            lambda: random,
        )
        return drawn

    def observe(self, batch: Batch) -> None:
        if self.rows[batch.run].min(initial=0) < 0:
            batch = batch[self.rows[batch.run] >= 0]
        self._count(self.rows[batch.run], batch)

    def _count(self, rows: Array, batch: Batch) -> None:
        cells = rows * len(self.design.arms) + batch.arm
        self.seen.add(cells, batch, self.origin)
        self.pending.reshape(-1)[cells] -= batch.counts
        if self.design.reward.needs_pilot:
            later = self.anchored[rows]
            self.rest.add(cells[later], batch[later], self.origin)
            if self.anchored.all():
                return
            pilot = self.seen.totals.pooled()[:, 0]
            now = ~self.anchored & (pilot.counts >= PILOT_SIZE) & (pilot.variances > 0)
            self.scale.centre[now], self.scale.spread[now] = (
                pilot.means[now],
                pilot.variances[now] ** 0.5,
            )
            self.anchored |= now

    def data(self) -> Dataset:
        pilot = Pilot(self.scale, self.rest.totals) if self.design.reward.needs_pilot else None
        return Dataset(self.seen.totals, pilot)

    def look(self) -> Array:
        look = take_look(self.design, self.data(), self.memory, detailed=False)
        self.memory, self.estimates = look.memory, look.estimates
        return look.confident

    def record(self, endings: Endings, rows: Array, reason: str | None) -> None:
        ids, memory, goal = self.ids[rows], self.memory[rows], self.design.goal
        selected = goal.selected(memory.answer, memory.certified)
        endings.counts[ids] = (self.seen.counts + self.pending)[rows]
        endings.sums[ids] = (self.seen.sums + self.origin * self.seen.counts)[rows]
        endings.eliminated[ids] = memory.eliminated
        endings.answer[ids] = memory.answer if selected is None else selected
        endings.reason[ids] = REASONS.index(reason)
