"""The state of many simulated runs, which the service would keep in its database."""

from dataclasses import replace
from typing import ClassVar

import numpy as np

from trackstop.core.allocation.targets import Target, allocate
from trackstop.core.data.blocks import Blocks
from trackstop.core.data.dataset import PILOT_SIZE, Dataset, Pilot, Remarks, Scale
from trackstop.core.data.doubts import Doubt
from trackstop.core.design.model import Design
from trackstop.core.inference.look import take_look
from trackstop.core.inference.memory import Memory
from trackstop.core.numerics.arrays import Array, Bundle
from trackstop.core.simulation.results import REASONS, Endings
from trackstop.core.simulation.sequential.sums import Batch, BlockSums, Sums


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
        self.round, self.blocks = np.zeros(runs, dtype=int), BlockSums(runs, arms, origin)
        self.doubts = np.zeros(runs, dtype=int)
        self.remarks = Remarks.none(runs, arms, Doubt.named(design.accept).value)

    def keep(self, rows: Array) -> None:
        self.rows[self.ids], kept = -1, np.flatnonzero(rows)
        for name, value in vars(self).items():
            if name not in ("design", "origin", "rows", "blocks"):
                setattr(
                    self, name, value[kept] if isinstance(value, Bundle) else value.take(kept, 0)
                )
        self.rows[self.ids] = np.arange(len(self.ids))

    def assign(self, count: int, enrolled: int, random: np.random.Generator) -> Array:
        drawn = self._draw(np.full(len(self.ids), count), enrolled, random)
        self.pending += drawn
        self.blocks.assign(self.ids, drawn, enrolled)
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
        self.blocks.add(batch)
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
        return Dataset(self.seen.totals, pilot, remarks=self.remarks, fetch_blocks=self._blocks)

    def _blocks(self, rows: Array) -> Blocks:
        blocks = self.blocks.of(self.ids[rows])
        # Under a window every assignment counts in the end, so none is missing.
        return replace(blocks, assigned=blocks.totals.counts) if self.design.window else blocks

    def look(self) -> Array:
        look = take_look(self.design, self.data(), self.memory, detailed=False)
        self.memory, self.estimates = look.memory, look.estimates
        self.doubts |= look.memory.doubts
        return look.confident

    def record(self, endings: Endings, rows: Array, reason: str | None) -> None:
        ids, memory, goal = self.ids[rows], self.memory[rows], self.design.goal
        selected = goal.selected(memory.answer, memory.certified)
        endings.counts[ids] = (self.seen.counts + self.pending)[rows]
        endings.sums[ids] = (self.seen.sums + self.origin * self.seen.counts)[rows]
        endings.eliminated[ids] = memory.eliminated
        endings.answer[ids] = memory.answer if selected is None else selected
        endings.reason[ids], endings.doubts[ids] = REASONS.index(reason), self.doubts[rows]
