"""Simulated runs whose arms are drawn from the weights of rounds."""

from dataclasses import replace
from typing import ClassVar

import numpy as np

from trackstop.core.allocation.rounds import round_centre, round_is_due, round_weights
from trackstop.core.data.dataset import Dataset, Rounds
from trackstop.core.design.model import Design
from trackstop.core.numerics.arrays import Array
from trackstop.core.simulation.sequential.runs import Runs
from trackstop.core.simulation.sequential.sums import Batch, Sums


class RandomizedRuns(Runs):
    counts_in_order: ClassVar[bool] = True

    def __init__(self, design: Design, runs: int, origin: float) -> None:
        super().__init__(design, runs, origin)
        arms = len(design.arms)
        self.cells, self.round_opened = Sums.empty(runs, 1, arms), np.zeros(runs)
        self.weights, self.centres = np.full((runs, 1, arms), 1 / arms), np.full((runs, 1), np.nan)

    def data(self) -> Dataset:
        return replace(super().data(), rounds=Rounds(self.weights, self.centres, self.cells.totals))

    def _draw(self, counts: Array, enrolled: int, random: np.random.Generator) -> Array:
        self._open_rounds(enrolled)
        return random.multinomial(counts, self.weights[np.arange(len(counts)), self.round])

    def _count(self, rows: Array, batch: Batch) -> None:
        super()._count(rows, batch)
        rounds = rows * self.centres.shape[1] + batch.round
        self.cells.add(rounds * len(self.design.arms) + batch.arm, batch, self.origin)

    def _open_rounds(self, enrolled: int) -> None:
        design, rows = self.design, np.arange(len(self.ids))
        current = self.weights[rows, self.round]
        due = round_is_due(design, self.memory, current, enrolled, self.round_opened)
        due &= self.seen.counts.any(axis=1)
        if not due.any():
            return
        self.round[due] += 1
        if self.round.max() == self.centres.shape[1]:
            self.cells = Sums(*map(_one_more_round, vars(self.cells).values()))
            self.weights, self.centres = map(_one_more_round, (self.weights, self.centres))
        opened = rows[due], self.round[due]
        self.weights[opened] = round_weights(design, self.estimates[due], self.memory[due])
        self.centres[opened] = round_centre(self.cells.totals[due])
        self.round_opened[due] = enrolled


def _one_more_round(values: Array) -> Array:
    return np.concatenate([values, np.zeros_like(values[:, :1])], axis=1)
