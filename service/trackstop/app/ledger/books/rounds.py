"""An experiment's published rounds, and the outcomes of each."""

from dataclasses import dataclass

import numpy as np
from pydantic_core import from_json, to_json

from trackstop.app.records.series import PAIRED, REWARD
from trackstop.app.records.store import Store
from trackstop.app.records.tallies import as_columns, from_columns
from trackstop.app.schemas.replies import known
from trackstop.core.covariates.pairs import Pairs
from trackstop.core.data.dataset import Rounds
from trackstop.core.data.totals import Tally, Totals
from trackstop.core.design.model import Design
from trackstop.core.numerics.arrays import Array, Bundle, stacked
from trackstop.storage.rows import RoundRow, RoundTotalRow


@dataclass(frozen=True)
class _Loaded(Bundle):
    """With the rounds on the first axis."""

    weights: Array
    lines: Array
    totals: Totals
    """Shaped (rounds, series, arms)."""


class RoundBook:
    """Only the current round is loaded at first: most designs never ask for the others."""

    def __init__(self, key: int, design: Design, current: RoundRow) -> None:
        self._key, self._arms = key, len(design.arms)
        self._series = 1 if design.covariate is None else 1 + len(PAIRED)
        self.current, self.weights = current, np.array(from_json(current.weights))
        self._all: _Loaded | None = None
        self._tallies: dict[tuple[int, int, int], Tally] = {}
        self._changed: set[tuple[int, int, int]] = set()

    @staticmethod
    def row(
        key: int, number: int, sequence: int, at: int, enrolled: int, weights: Array, *line: float
    ) -> RoundRow:
        """`line` is the centre, and with a covariate its slope and pivot. NaN is not known."""
        text = to_json(weights.tolist()).decode()
        return RoundRow(key, number, sequence, at, enrolled, text, *map(known, line))

    def open(self, store: Store, row: RoundRow) -> None:
        store.transaction.add(row)
        self.current, self.weights = row, np.array(from_json(row.weights))
        if self._all is not None:
            self._all = stacked([self._all, self._blank([row])])

    def all(self, store: Store) -> Rounds:
        found = self._loaded(store)
        return Rounds(found.weights[None], found.lines[None, :, 0], found.totals[None, :, REWARD])

    def pairs(self, store: Store) -> Pairs:
        return Pairs.of(*(self._loaded(store).totals[None, :, series] for series in PAIRED))

    def lines(self, store: Store) -> tuple[Array, Array]:
        """Each round's slope and pivot."""
        lines = np.nan_to_num(self._loaded(store).lines)
        return lines[None, :, 1], lines[None, :, 2]

    def add(self, store: Store, number: int, arm: int, tally: Tally, series: int) -> None:
        found, cell = self._loaded(store), (number, series, arm)
        self._set(found, cell, self._tallies.get(cell, Tally()).plus(tally))
        self._changed.add(cell)

    def save(self, store: Store) -> None:
        for number, series, arm in sorted(self._changed):
            sums = as_columns(self._tallies[number, series, arm])
            store.transaction.add(RoundTotalRow(self._key, number, arm, *sums, series))
        self._changed.clear()

    def _loaded(self, store: Store) -> _Loaded:
        if self._all is None:
            self._all = self._blank(store.queries.rows(RoundRow, self._key))
            for row in store.queries.rows(RoundTotalRow, self._key):
                tally = from_columns(row.observations, row.total, row.squares)
                self._set(self._all, (row.round, row.series, row.arm), tally)
        return self._all

    def _set(self, found: _Loaded, cell: tuple[int, int, int], tally: Tally) -> None:
        self._tallies[cell] = tally
        found.totals.set((cell[0] - 1, *cell[1:]), tally)

    def _blank(self, rows: list[RoundRow]) -> _Loaded:
        weights = np.array([from_json(row.weights) for row in rows])
        lines = np.array([(row.centre, row.slope, row.pivot) for row in rows], dtype=float)
        return _Loaded(weights, lines, Totals.empty(len(rows), self._series, self._arms))
