"""The shape of each point's single rewards, by which the proven rule checks a declared sd."""

from collections import Counter, defaultdict

from trackstop.app.ledger.books.shapes import shape_of
from trackstop.app.ledger.ledger import Ledger
from trackstop.app.records.subject import Subject
from trackstop.app.records.summaries import Revision
from trackstop.app.records.tallies import as_columns
from trackstop.core.data.shape import Shape
from trackstop.storage.rows import ShapeRow


class PointShapes:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        rows = ledger.store.queries.rows(ShapeRow, ledger.key)
        self._shapes = defaultdict(Shape, {row.arm: shape_of(row) for row in rows})
        self._rewards: Counter[tuple[int, float]] = Counter()
        self._unsaved: set[int] = set()

    def book(self, subject: Subject, reward: float | None, sign: int) -> None:
        if reward is not None:
            self._rewards[subject.arm, reward] += sign

    def revise(self, revision: Revision) -> None:
        for arm, shape in revision.earlier.detail.shapes.items():
            self._add(arm, shape.negated())
        for arm, shape in revision.latest.detail.shapes.items():
            self._add(arm, shape)

    def view(self) -> list[Shape]:
        self._settle()
        return [shape for shape in self._shapes.values() if shape.tally.size]

    def save(self) -> None:
        self._settle()
        for arm in sorted(self._unsaved):
            tally, cubes, zeros = self._shapes[arm]
            row = ShapeRow(self._ledger.key, arm, *as_columns(tally), str(cubes), zeros)
            self._ledger.store.transaction.add(row)
        self._unsaved.clear()

    def _settle(self) -> None:
        rewards, self._rewards = self._rewards, Counter()
        for (arm, reward), times in rewards.items():
            self._add(arm, Shape.of(reward, times))

    def _add(self, arm: int, more: Shape) -> None:
        self._shapes[arm] = self._shapes[arm].plus(more)
        self._unsaved.add(arm)
