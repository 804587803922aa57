"""An experiment's totals by block, for each of its series.

Assignments have their blocks, and outcomes that had no assignment have theirs. A block is named by
the sequence number at which it starts, so every record can find its own, also after two blocks
have been merged. Records from before the first block of their kind are in none.
"""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Mapping
from decimal import Decimal
from typing import TypeAlias

import numpy as np

from trackstop.experiments.ledger.ledger import Ledger
from trackstop.experiments.records.series import PAIRED, REWARD, families_of, paired_values
from trackstop.experiments.records.subject import Subject
from trackstop.experiments.records.summaries import Cells, Revision
from trackstop.experiments.records.tallies import added_up, as_columns, from_columns
from trackstop.stats.covariates.pairs import Pairs
from trackstop.stats.data.blocks import Blocks, block_size, merging_harm, most_blocks
from trackstop.stats.data.totals import Tally, Totals
from trackstop.stats.numerics.arrays import Array
from trackstop.storage.rows import BlockRow

Cell: TypeAlias = tuple[int, int]
"""A series and an arm."""


class BlockBook:
    def __init__(self, ledger: Ledger) -> None:
        design = ledger.design
        self._ledger, self._arms, self._series = ledger, len(design.arms), len(families_of(design))
        self._starts: dict[bool, list[int]] = {True: [], False: []}
        """For the blocks of assignments, and for the others."""
        ledger.block_starts = self._starts[True]
        self._tallies: defaultdict[int, Cells] = defaultdict(dict)
        self._assigned: defaultdict[int, Counter[int]] = defaultdict(Counter)
        self._values: Counter[tuple[tuple[int, Cell], float | Decimal]] = Counter()
        self._unsaved: set[tuple[int, Cell]] = set()
        self._unviewed: set[tuple[int, Cell]] = set()
        self._view: tuple[dict[int, int], Totals, Array] | None = None
        self._begun: set[bool] = set()
        """The kinds of which this transaction has added a subject. They all share one block."""
        self._whole: Cells = {}
        """Each metric's totals over all the blocks."""
        self._metrics = Totals.empty(len(design.metrics), self._arms)
        outside = list(ledger.tallies)
        for row in ledger.store.queries.rows(BlockRow, ledger.key):
            if row.start not in self._tallies:
                self._starts[row.assigned is not None].append(row.start)
            tally = from_columns(row.observations, row.total, row.squares)
            self._add(row.start, (row.series, row.arm), tally)
            if row.series == REWARD:
                self._assigned[row.start][row.arm] = row.assigned or 0
                outside[row.arm] = outside[row.arm].minus(tally)
        self._unsaved.clear()
        self.outside = {arm: tally for arm, tally in enumerate(outside) if tally.size}
        """The totals in no block: those of a release that kept none."""

    def __len__(self) -> int:
        """Its cells, counting those that it may come to hold."""
        return (len(self._tallies) + 1) * self._arms * self._series

    def start_of(self, sequence: int, *, assigned: bool) -> int | None:
        starts = self._starts[assigned]
        return starts[position - 1] if (position := bisect_right(starts, sequence)) else None

    def book(self, subject: Subject, reward: float | None, sign: int) -> None:
        assigned, arm = subject.assignment is not None, subject.arm
        if assigned not in self._begun and subject.number == self._ledger.progress.sequence:
            self._begun.add(assigned)
            if sign > 0 and self._is_full(assigned):
                self._open(subject.number, assigned)
        start = self.start_of(subject.number, assigned=assigned)
        if start is None:
            self._add_outside(arm, Tally() if reward is None else Tally.of(reward, sign))
        elif not subject.void:
            self._assigned[start][arm] += sign * assigned
            self._unviewed.add(place := (start, (REWARD, arm)))
            self._unsaved.add(place)
            if reward is not None:
                self._values[place, reward] += sign
            if self._series > 1:
                for series, value in self._further_values(subject, reward).items():
                    self._values[(start, (series, arm)), value] += sign

    def revise(self, revision: Revision) -> None:
        for sequence, cells in revision.increments:
            cells = {cell: tally for cell, tally in cells.items() if any(tally)}
            if sequence == revision.latest.sequence and cells:
                self._open(sequence, assigned=False)
            start = self.start_of(sequence, assigned=False)
            for cell, tally in cells.items():
                if start is None:
                    self._add_outside(cell[1], tally)
                else:
                    self._add(start, cell, tally)

    def view(self, series: int = REWARD) -> Blocks:
        _, cells, assigned = self._viewed()
        totals, design = cells[series, None], self._ledger.design
        if design.window and (series <= 0 or design.metrics[series - 1].default_reward is not None):
            # Every assignment counts in the end, so none is missing.
            return Blocks(totals, totals.counts * (assigned > 0))
        if design.window:
            return Blocks(totals, cells.counts[REWARD, None] * (assigned > 0))
        return Blocks(totals, assigned)

    def pairs(self) -> Pairs:
        return Pairs.of(*(self.view(series).totals for series in PAIRED))

    def metric(self, series: int) -> Totals:
        """A metric's totals by arm."""
        self._settle()
        return self._metrics[series - 1, None]

    def save(self) -> None:
        self._settle()
        ledger, of_assignments = self._ledger, set(self._starts[True])
        for start, (series, arm) in sorted(self._unsaved):
            assigned = self._assigned[start][arm] * (series == REWARD)
            sums = as_columns(self._tallies[start].get((series, arm), Tally()))
            kept = assigned if start in of_assignments else None
            ledger.store.transaction.add(BlockRow(ledger.key, start, arm, kept, *sums, series))
        self._unsaved.clear()
        self._begun.clear()

    def _further_values(
        self, subject: Subject, reward: float | None
    ) -> Mapping[int, float | Decimal]:
        metrics = self._ledger.counted_metrics(subject)
        if reward is None or subject.covariate is None:
            return metrics
        return {**metrics, **paired_values(self._ledger.design, subject.covariate, reward)}

    def _viewed(self) -> tuple[dict[int, int], Totals, Array]:
        """Each block's place, every series' totals and the assignments, brought up to date."""
        self._settle()
        if self._view is None:
            starts = sorted(self._starts[True] + self._starts[False])
            cells = Totals.empty(self._series, len(starts) + 1, self._arms)
            for arm, tally in self.outside.items():
                cells.set((REWARD, 0, arm), tally)
            places = {start: place for place, start in enumerate(starts, 1)}
            self._view = places, cells, np.zeros((1, len(starts) + 1, self._arms))
            self._unviewed = {(start, cell) for start in starts for cell in self._cells(start)}
        places, cells, assigned = self._view
        while self._unviewed:
            start, (series, arm) = self._unviewed.pop()
            cells.set(
                (series, places[start], arm), self._tallies[start].get((series, arm), Tally())
            )
            assigned[0, places[start], arm] = self._assigned[start][arm]
        return self._view

    def _is_full(self, assigned: bool) -> bool:
        if not self._starts[assigned]:
            return True
        size, ledger = self._counts(self._starts[assigned][-1], assigned).total(), self._ledger
        traffic = ledger.progress.assignments if assigned else ledger.observations
        return size >= block_size(self._arms, traffic - size)

    def _open(self, start: int, assigned: bool) -> None:
        self._settle()
        self._starts[assigned].append(start)
        self._view = None
        if len(self._starts[assigned]) > most_blocks(self._arms):
            self._merge(assigned)

    def _merge(self, assigned: bool) -> None:
        """Join the two closed neighbours whose splits are most alike."""
        starts, ledger = self._starts[assigned], self._ledger
        counts = np.zeros((len(starts) - 1, self._arms))
        for place, start in enumerate(starts[:-1]):
            found = self._counts(start, assigned)
            counts[place, list(found)] = list(found.values())
        place = int(merging_harm(counts[:-1], counts[1:]).argmin())
        kept, gone = starts[place], starts.pop(place + 1)
        for cell in self._cells(gone):
            self._add_to_block(kept, cell, self._tallies[gone].get(cell, Tally()))
            self._unsaved.discard((gone, cell))
        self._assigned[kept].update(self._assigned.pop(gone))
        del self._tallies[gone]
        ledger.store.transaction.remove(BlockRow, ledger.key, start=gone)

    def _counts(self, start: int, assigned: bool) -> Counter[int]:
        """Each arm's units: its assignments, or its values in the fullest series."""
        if assigned:
            return self._assigned[start]
        counts: Counter[int] = Counter()
        for (_, arm), tally in self._tallies[start].items():
            counts[arm] = max(counts[arm], tally.size)
        return counts

    def _cells(self, start: int) -> set[Cell]:
        return {*self._tallies[start], *((REWARD, arm) for arm in self._assigned[start])}

    def _settle(self) -> None:
        if self._values:
            values, self._values = self._values, Counter()
            for (start, cell), tally in added_up(values).items():
                self._add(start, cell, tally)

    def _add(self, start: int, cell: Cell, tally: Tally) -> None:
        self._add_to_block(start, cell, tally)
        if cell[0] > REWARD:
            self._whole[cell] = self._whole.get(cell, Tally()).plus(tally)
            self._metrics.set((cell[0] - 1, cell[1]), self._whole[cell])

    def _add_to_block(self, start: int, cell: Cell, tally: Tally) -> None:
        tallies = self._tallies[start]
        tallies[cell] = tallies.get(cell, Tally()).plus(tally)
        self._unsaved.add((start, cell))
        self._unviewed.add((start, cell))

    def _add_outside(self, arm: int, tally: Tally) -> None:
        if any(tally):
            self.outside[arm], self._view = self.outside.get(arm, Tally()).plus(tally), None
