"""An experiment's published rounds, and the outcomes of each."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from pydantic_core import from_json, to_json

from trackstop.design.model import Design
from trackstop.experiments.ledger.progress import RoundMarks
from trackstop.experiments.records.series import PAIRED, REWARD
from trackstop.experiments.records.store import Store
from trackstop.experiments.records.tallies import as_columns, from_columns
from trackstop.experiments.schemas.replies import known
from trackstop.stats.covariates.pairs import Pairs
from trackstop.stats.data.dataset import Rounds
from trackstop.stats.data.totals import Tally, Totals
from trackstop.stats.numerics.arrays import Array, Bundle, stacked
from trackstop.storage.rows import RoundRow, RoundTotalRow

RECENT_ROUNDS = 16


@dataclass(frozen=True)
class _Loaded(Bundle):
    """With the rounds on the first axis."""

    weights: Array
    lines: Array
    totals: Totals
    """Shaped (rounds, series, arms)."""


class RoundBook:
    """Only the current round is loaded at first: most designs never ask for the others."""

    def __init__(self, key: int, design: Design, current: RoundRow, marks: RoundMarks) -> None:
        self._key, self._arms = key, len(design.arms)
        self._series = 1 if design.covariate is None else 1 + len(PAIRED)
        self.current, self.weights = current, np.array(from_json(current.weights))
        self._all: _Loaded | None = None
        self._tallies: dict[tuple[int, int, int], Tally] = {}
        self._changed: set[tuple[int, int, int]] = set()
        self._marks, self._checksum = marks, 0
        self._digests: dict[tuple[int, int, int], int] = {}

    def continue_from(self, stale: "RoundBook", store: Store) -> None:
        """Take over a copy that another process has outrun, and read only what is new.

        If that does not give the stored checksum, the copy is dropped and all is read afresh.
        """
        if stale._all is None:
            return
        numbers = range(stale.current.number, self.current.number + 1)
        rounds = sorted(store.queries.keyed(RoundRow, "number", self._keys(numbers)))
        if rounds[:1] != [stale.current]:
            return
        found = stacked([stale._all, self._blank(rounds[1:])]) if rounds[1:] else stale._all
        self._tallies, self._digests = stale._tallies, stale._digests
        self._checksum, changed = stale._checksum, self._keys({*numbers, *self._marks.recent})
        self._read(found, store.queries.keyed(RoundTotalRow, "round", changed))
        if self._checksum == self._marks.checksum:
            self._all = found
        else:
            self._tallies, self._digests, self._checksum = {}, {}, 0

    def cells(self) -> int:
        """Those with an exact sum, and the arrays' share of the others."""
        return len(self._tallies) + (0 if self._all is None else self._all.totals.counts.size // 10)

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
            store.transaction.add(row := RoundTotalRow(self._key, number, arm, *sums, series))
            self._note(row)
            others = (each for each in self._marks.recent if each != number)
            self._marks.recent = [*others, number][-RECENT_ROUNDS:]
        self._changed.clear()
        if self._all is not None:
            self._marks.checksum = self._checksum

    def _loaded(self, store: Store) -> _Loaded:
        if self._all is None:
            self._all = self._blank(store.queries.rows(RoundRow, self._key))
            self._read(self._all, store.queries.rows(RoundTotalRow, self._key))
        return self._all

    def _read(self, found: _Loaded, rows: list[RoundTotalRow]) -> None:
        for row in filter(self._note, rows):
            tally = from_columns(row.observations, row.total, row.squares)
            self._set(found, (row.round, row.series, row.arm), tally)

    def _note(self, row: RoundTotalRow) -> bool:
        """Put a row in the checksum in place of its earlier self, and say whether they differ."""
        digest = int.from_bytes(hashlib.blake2b(to_json(row), digest_size=7).digest())
        cell = row.round, row.series, row.arm
        earlier, self._digests[cell] = self._digests.get(cell, 0), digest
        self._checksum ^= earlier ^ digest
        return earlier != digest

    def _keys(self, numbers: Iterable[int]) -> list[tuple[int, int]]:
        return [(self._key, number) for number in numbers]

    def _set(self, found: _Loaded, cell: tuple[int, int, int], tally: Tally) -> None:
        self._tallies[cell] = tally
        found.totals.set((cell[0] - 1, *cell[1:]), tally)

    def _blank(self, rows: list[RoundRow]) -> _Loaded:
        weights = np.array([from_json(row.weights) for row in rows])
        lines = np.array([(row.centre, row.slope, row.pivot) for row in rows], dtype=float)
        return _Loaded(weights, lines, Totals.empty(len(rows), self._series, self._arms))
