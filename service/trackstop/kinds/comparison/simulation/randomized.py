"""Simulated runs whose arms are drawn from the weights of rounds."""

from dataclasses import replace
from typing import ClassVar

import numpy as np

from trackstop.design.model import Design
from trackstop.kinds.comparison.allocation.rounds import (
    round_centre,
    round_is_due,
    round_line,
    round_weights,
)
from trackstop.kinds.comparison.simulation.runs import Runs
from trackstop.kinds.comparison.simulation.sides import pairs_of
from trackstop.kinds.comparison.simulation.sums import Batch, Sums
from trackstop.stats.covariates.fit import adjusted_rounds
from trackstop.stats.data.dataset import Dataset, Rounds
from trackstop.stats.numerics.arrays import Array


class RandomizedRuns(Runs):
    counts_in_order: ClassVar[bool] = True

    def __init__(self, design: Design, runs: int, origin: float) -> None:
        super().__init__(design, runs, origin)
        arms = len(design.arms)
        self.cells, self.round_opened = Sums.empty(runs, 1, arms), np.zeros(runs)
        self.weights, self.centres = np.full((runs, 1, arms), 1 / arms), np.full((runs, 1), np.nan)
        self.high, (self.slopes, self.pivots) = Sums.empty(runs, 1, arms), np.zeros((2, runs, 1))
        """With a covariate: the rewards of units in which it is high, and each round's line."""

    def data(self) -> Dataset:
        rounds, covariate = (
            Rounds(self.weights, self.centres, self.cells.totals),
            self.design.covariate,
        )
        if covariate is not None:
            pairs = pairs_of(covariate, self.cells.totals, self.high.totals)
            rounds = adjusted_rounds(covariate, rounds, pairs, self.slopes, self.pivots)
        return replace(super().data(), rounds=rounds)

    def _draw(self, counts: Array, enrolled: int, random: np.random.Generator) -> Array:
        self._open_rounds(enrolled)
        return random.multinomial(counts, self.weights[np.arange(len(counts)), self.round])

    def _count(self, rows: Array, batch: Batch) -> None:
        super()._count(rows, batch)
        rounds = rows * self.centres.shape[1] + batch.round
        cells = rounds * len(self.design.arms) + batch.arm
        self.cells.add(cells, batch, self.origin)
        if self.design.covariate is not None:
            self.high.add(cells, batch.sides[-1], self.origin)

    def _open_rounds(self, enrolled: int) -> None:
        design, rows = self.design, np.arange(len(self.ids))
        current = self.weights[rows, self.round]
        due = round_is_due(design, self.memory, current, enrolled, self.round_opened)
        due &= self.seen.counts.any(axis=1)
        if not due.any():
            return
        self.round[due] += 1
        if self.round.max() == self.centres.shape[1]:
            self.cells, self.high = (
                each.mapped(_one_more_round) for each in (self.cells, self.high)
            )
            fixed = self.weights, self.centres, self.slopes, self.pivots
            self.weights, self.centres, self.slopes, self.pivots = map(_one_more_round, fixed)
        opened = rows[due], self.round[due]
        self.weights[opened] = round_weights(design, self.estimates[due], self.memory[due])
        self.centres[opened] = round_centre(self.cells.totals[due])
        if design.covariate is not None:
            pairs = pairs_of(design.covariate, self.cells.totals[due], self.high.totals[due])
            self.slopes[opened], self.pivots[opened] = round_line(design, pairs)
        self.round_opened[due] = enrolled


def _one_more_round(values: Array) -> Array:
    return np.concatenate([values, np.zeros_like(values[:, :1])], axis=1)
