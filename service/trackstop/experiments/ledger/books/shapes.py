"""The shape of each arm's single rewards."""

from collections import Counter, defaultdict
from decimal import Decimal

import numpy as np

from trackstop.experiments.ledger.books.blocks import BlockBook
from trackstop.experiments.ledger.ledger import Ledger
from trackstop.experiments.records.series import REWARD
from trackstop.experiments.records.subject import Subject
from trackstop.experiments.records.summaries import Revision
from trackstop.experiments.records.tallies import as_columns, from_columns
from trackstop.stats.data.dataset import Shapes
from trackstop.stats.data.shape import Shape
from trackstop.storage.rows import ShapeRow


class ShapeTotals:
    """One series' shapes, for arms that may grow in number."""

    def __init__(self, ledger: Ledger, series: int = REWARD) -> None:
        self._ledger, self._series = ledger, series
        self._shapes: defaultdict[int, Shape] = defaultdict(Shape)
        self._rewards: Counter[tuple[int, float]] = Counter()
        self._unsaved: set[int] = set()
        for row in ledger.store.queries.rows(ShapeRow, ledger.key, series=series):
            self._add(row.arm, shape_of(row))
        self._unsaved.clear()

    def book(self, subject: Subject, reward: float | None, sign: int) -> None:
        if reward is not None:
            self._rewards[subject.arm, reward] += sign

    def revise(self, revision: Revision) -> None:
        if self._series != REWARD:
            return
        for arm, shape in revision.earlier.detail.shapes.items():
            self._add(arm, shape.negated())
        for arm, shape in revision.latest.detail.shapes.items():
            self._add(arm, shape)

    def in_use(self) -> list[Shape]:
        self._settle()
        return [shape for shape in self._shapes.values() if shape.tally.size]

    def save(self) -> None:
        self._settle()
        for arm in sorted(self._unsaved):
            tally, cubes, zeros = self._shapes[arm]
            row = ShapeRow(
                self._ledger.key, arm, *as_columns(tally), str(cubes), zeros, self._series
            )
            self._ledger.store.transaction.add(row)
        self._unsaved.clear()

    def _settle(self) -> None:
        rewards, self._rewards = self._rewards, Counter()
        sums: defaultdict[int, Shape] = defaultdict(Shape)
        for (arm, reward), times in rewards.items():
            sums[arm] = sums[arm].plus(Shape.of(reward, times))
        for arm, shape in sums.items():
            self._add(arm, shape)

    def _add(self, arm: int, more: Shape) -> None:
        self._shapes[arm] = self._shapes[arm].plus(more)
        self._unsaved.add(arm)


class ShapeBook(ShapeTotals):
    """As arrays for a look. Like the blocks, it leaves out an earlier release's rewards."""

    def __init__(self, ledger: Ledger, blocks: BlockBook, series: int) -> None:
        self._blocks = blocks
        self._counts, self._zeros, self._skews = np.zeros((3, 1, len(ledger.design.arms)))
        super().__init__(ledger, series)

    def book(self, subject: Subject, reward: float | None, sign: int) -> None:
        assigned = subject.assignment is not None
        if self._series != REWARD:
            reward = self._ledger.counted_metrics(subject).get(self._series)
        if reward is not None and self._blocks.start_of(subject.number, assigned=assigned):
            self._rewards[subject.arm, reward] += sign

    def view(self) -> Shapes:
        self._settle()
        whole = self._blocks.metric(self._series) if self._series else self._ledger.totals()
        summed = whole.counts - self._counts
        for arm, tally in self._blocks.outside.items():
            summed[0, arm] -= tally.size
        return Shapes(self._counts, self._zeros, self._skews, summed)

    def _add(self, arm: int, more: Shape) -> None:
        super()._add(arm, more)
        shape = self._shapes[arm]
        self._counts[0, arm], self._zeros[0, arm] = shape.tally.size, shape.zeros
        self._skews[0, arm] = shape.skewness


def shape_of(row: ShapeRow) -> Shape:
    tally = from_columns(row.observations, row.total, row.squares)
    return Shape(tally, Decimal(row.cubes), row.zeros)
