"""The state of many simulated runs, which the service would keep in its database."""

from dataclasses import replace
from typing import ClassVar

import numpy as np

from trackstop.design.model import Design
from trackstop.kinds.comparison.allocation.targets import Target, allocate
from trackstop.kinds.comparison.evidence.memory import Memory
from trackstop.kinds.comparison.guardrails.look import look_at_all
from trackstop.kinds.comparison.simulation.sides import Side, pairs_of
from trackstop.kinds.comparison.simulation.sums import Batch, BlockSums, Sums
from trackstop.simulation.results import REASONS, Endings
from trackstop.stats.covariates.fit import adjustment
from trackstop.stats.data.dataset import PILOT_SIZE, Dataset, Pilot, Remarks, Scale
from trackstop.stats.data.doubts import Doubt
from trackstop.stats.numerics.arrays import Array, Bundle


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
        further = len(design.guardrails) + (design.covariate is not None)
        self.sides = [Side(runs, arms) for _ in range(further)]

    def keep(self, rows: Array) -> None:
        self.rows[self.ids], kept = -1, np.flatnonzero(rows)
        for name, value in vars(self).items():
            if name not in ("design", "origin", "rows", "blocks", "sides"):
                setattr(
                    self, name, value[kept] if isinstance(value, Bundle) else value.take(kept, 0)
                )
        self.rows[self.ids] = np.arange(len(self.ids))

    def assign(self, count: int, enrolled: int, random: np.random.Generator) -> Array:
        drawn = self._draw(np.full(len(self.ids), count), enrolled, random)
        self.pending += drawn
        for blocks in (self.blocks, *(side.blocks for side in self.sides)):
            blocks.assign(self.ids, drawn, enrolled)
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
        for side, values in zip(self.sides, batch.sides, strict=True):
            side.add(values)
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
        design, ids, complete = self.design, self.ids, self.design.window is not None
        data = Dataset(
            self.seen.totals,
            Pilot(self.scale, self.rest.totals) if design.reward.needs_pilot else None,
            remarks=self.remarks,
            fetch_blocks=lambda rows: self.blocks.of(ids[rows], complete=complete),
            guards=tuple(
                side.data(ids, self.remarks, complete=complete)
                for side in self.sides[: len(design.guardrails)]
            ),
        )
        if design.covariate is None:
            return data
        everyone, high = (
            each.of(ids, complete=True).totals for each in (self.blocks, self.sides[-1].blocks)
        )
        return replace(
            data, adjustment=adjustment(everyone, pairs_of(design.covariate, everyone, high))
        )

    def look(self) -> Array:
        look = look_at_all(self.design, self.data(), self.memory, detailed=False)
        self.memory, self.estimates = look.memory, look.estimates
        for part in (look.memory, *look.memory.guards):
            self.doubts |= part.doubts
        return look.confident

    def answer(self, memory: Memory, rows: Array) -> Array:
        selected = self.design.goal.selected(memory.answer, memory.certified)
        return memory.answer if selected is None else selected

    def record(self, endings: Endings, rows: Array, reason: str | None) -> None:
        ids, memory = self.ids[rows], self.memory[rows]
        endings.counts[ids] = (self.seen.counts + self.pending)[rows]
        endings.sums[ids] = (self.seen.sums + self.origin * self.seen.counts)[rows]
        endings.eliminated[ids] = memory.eliminated | memory.harmful
        endings.answer[ids] = self.answer(memory, rows)
        endings.reason[ids], endings.doubts[ids] = REASONS.index(reason), self.doubts[rows]
