"""An experiment's published rounds, and the outcomes of each."""

import numpy as np
from pydantic_core import from_json, to_json

from trackstop.app.records.store import Store
from trackstop.app.records.tallies import as_columns, from_columns
from trackstop.core.data.dataset import Rounds
from trackstop.core.data.totals import Tally, Totals
from trackstop.core.numerics.arrays import Array
from trackstop.storage.rows import RoundRow, RoundTotalRow


class RoundBook:
    """Only the current round is loaded at first: most designs never ask for the others."""

    def __init__(self, key: int, arms: int, current: RoundRow) -> None:
        self._key, self._arms = key, arms
        self.current, self.weights = current, np.array(from_json(current.weights))
        self._all: Rounds | None = None
        self._tallies: dict[tuple[int, int], Tally] = {}
        self._changed: set[tuple[int, int]] = set()

    @staticmethod
    def row(
        key: int, number: int, sequence: int, at: int, enrolled: int, weights: Array, centre: float
    ) -> RoundRow:
        text = to_json(weights.tolist()).decode()
        return RoundRow(
            key, number, sequence, at, enrolled, text, None if np.isnan(centre) else centre
        )

    def open(self, store: Store, row: RoundRow) -> None:
        store.transaction.add(row)
        self.current, self.weights = row, np.array(from_json(row.weights))
        if self._all is not None:
            self._all = _joined(self._all, self._blank([row]))

    def all(self, store: Store) -> Rounds:
        if self._all is None:
            self._all = self._blank(store.queries.rows(RoundRow, self._key))
            for row in store.queries.rows(RoundTotalRow, self._key):
                self._set(
                    self._all,
                    row.round,
                    row.arm,
                    from_columns(row.observations, row.total, row.squares),
                )
        return self._all

    def add(self, store: Store, number: int, arm: int, tally: Tally) -> None:
        rounds = self.all(store)
        self._set(rounds, number, arm, self._tallies.get((number, arm), Tally()).plus(tally))
        self._changed.add((number, arm))

    def save(self, store: Store) -> None:
        for number, arm in sorted(self._changed):
            sums = as_columns(self._tallies[number, arm])
            store.transaction.add(RoundTotalRow(self._key, number, arm, *sums))
        self._changed.clear()

    def _set(self, rounds: Rounds, number: int, arm: int, tally: Tally) -> None:
        self._tallies[number, arm] = tally
        rounds.totals.set((0, number - 1, arm), tally)

    def _blank(self, rows: list[RoundRow]) -> Rounds:
        weights = np.array([[from_json(row.weights) for row in rows]])
        centres = np.array([[row.centre for row in rows]], dtype=float)
        return Rounds(weights, centres, Totals.empty(1, len(rows), self._arms))


def _joined(earlier: Rounds, later: Rounds) -> Rounds:
    def join(name: str, first: object, second: object) -> Array:
        return np.concatenate([getattr(first, name), getattr(second, name)], axis=1)

    totals = Totals(*(join(name, earlier.totals, later.totals) for name in vars(later.totals)))
    return Rounds(join("weights", earlier, later), join("centres", earlier, later), totals)
