"""An experiment's totals by block.

Assignments have their blocks, and outcomes that had no assignment have theirs. A block is named by
the sequence number at which it starts, so every record can find its own, also after two blocks
have been merged. Records from before the first block of their kind are in none.
"""

from bisect import bisect_right
from collections import Counter, defaultdict

import numpy as np

from trackstop.app.ledger.ledger import Ledger
from trackstop.app.records.subjects import Subject
from trackstop.app.records.summaries import Revision
from trackstop.app.records.tallies import added_up, as_columns, from_columns
from trackstop.core.data.blocks import Blocks, block_size, merging_harm, most_blocks
from trackstop.core.data.totals import Tally, Totals
from trackstop.storage.rows import BlockRow


class BlockBook:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._arms = ledger, len(ledger.design.arms)
        self._starts: dict[bool, list[int]] = {True: [], False: []}
        """For the blocks of assignments, and for the others."""
        self._tallies: defaultdict[int, dict[int, Tally]] = defaultdict(dict)
        self._assigned: defaultdict[int, Counter[int]] = defaultdict(Counter)
        self._rewards: Counter[tuple[tuple[int, int], float]] = Counter()
        self._unsaved: set[tuple[int, int]] = set()
        self._unviewed: set[tuple[int, int]] = set()
        self._view: tuple[dict[int, int], Blocks] | None = None
        self._begun: set[bool] = set()
        """The kinds of which this transaction has added a subject. They all share one block."""
        outside = list(ledger.tallies)
        for row in ledger.store.queries.rows(BlockRow, ledger.key):
            if row.start not in self._tallies:
                self._starts[row.assigned is not None].append(row.start)
            tally = from_columns(row.observations, row.total, row.squares)
            self._tallies[row.start][row.arm] = tally
            self._assigned[row.start][row.arm] = row.assigned or 0
            outside[row.arm] = outside[row.arm].minus(tally)
        self.outside = {arm: tally for arm, tally in enumerate(outside) if tally.size}
        """The totals in no block: those of a release that kept none."""

    def start_of(self, sequence: int, *, assigned: bool) -> int | None:
        starts = self._starts[assigned]
        return starts[position - 1] if (position := bisect_right(starts, sequence)) else None

    def book(self, subject: Subject, reward: float | None, sign: int) -> None:
        assigned = subject.assignment is not None
        if assigned not in self._begun and subject.number == self._ledger.progress.sequence:
            self._begun.add(assigned)
            if sign > 0 and self._is_full(assigned):
                self._open(subject.number, assigned)
        start = self.start_of(subject.number, assigned=assigned)
        if start is None:
            self._add_outside(subject.arm, Tally() if reward is None else Tally.of(reward, sign))
        elif not subject.void:
            self._assigned[start][subject.arm] += sign * assigned
            self._unviewed.add(cell := (start, subject.arm))
            self._unsaved.add(cell)
            if reward is not None:
                self._rewards[cell, reward] += sign

    def revise(self, revision: Revision) -> None:
        for sequence, tallies in revision.increments:
            tallies = {arm: tally for arm, tally in tallies.items() if any(tally)}
            if sequence == revision.latest.sequence and tallies:
                self._open(sequence, assigned=False)
            start = self.start_of(sequence, assigned=False)
            for arm, tally in tallies.items():
                if start is None:
                    self._add_outside(arm, tally)
                else:
                    self._add((start, arm), tally)

    def view(self) -> Blocks:
        self._settle()
        if self._view is None:
            starts = sorted(self._starts[True] + self._starts[False])
            shape = 1, len(starts) + 1, self._arms
            blocks = Blocks(Totals.empty(*shape), np.zeros(shape))
            for arm, tally in self.outside.items():
                blocks.totals.set((0, 0, arm), tally)
            self._view = {start: place for place, start in enumerate(starts, 1)}, blocks
            self._unviewed = {(start, arm) for start in starts for arm in self._cells(start)}
        places, blocks = self._view
        while self._unviewed:
            start, arm = self._unviewed.pop()
            blocks.totals.set((0, places[start], arm), self._tallies[start].get(arm, Tally()))
            blocks.assigned[0, places[start], arm] = self._assigned[start][arm]
        if self._ledger.design.window:
            # Every assignment counts in the end, so none is missing.
            return Blocks(blocks.totals, blocks.totals.counts * (blocks.assigned > 0))
        return blocks

    def save(self) -> None:
        self._settle()
        ledger, of_assignments = self._ledger, set(self._starts[True])
        for start, arm in sorted(self._unsaved):
            assigned = self._assigned[start][arm] if start in of_assignments else None
            sums = as_columns(self._tallies[start].get(arm, Tally()))
            ledger.store.transaction.add(BlockRow(ledger.key, start, arm, assigned, *sums))
        self._unsaved.clear()
        self._begun.clear()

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
        for arm in self._cells(gone):
            self._add((kept, arm), self._tallies[gone].get(arm, Tally()))
            self._assigned[kept][arm] += self._assigned[gone][arm]
            self._unsaved.discard((gone, arm))
        del self._tallies[gone], self._assigned[gone]
        ledger.store.transaction.remove(BlockRow, ledger.key, start=gone)

    def _counts(self, start: int, assigned: bool) -> Counter[int]:
        if assigned:
            return self._assigned[start]
        return Counter({arm: tally.size for arm, tally in self._tallies[start].items()})

    def _cells(self, start: int) -> set[int]:
        return {*self._tallies[start], *self._assigned[start]}

    def _settle(self) -> None:
        rewards, self._rewards = self._rewards, Counter()
        for cell, tally in added_up(rewards).items():
            self._add(cell, tally)

    def _add(self, cell: tuple[int, int], tally: Tally) -> None:
        tallies = self._tallies[cell[0]]
        tallies[cell[1]] = tallies.get(cell[1], Tally()).plus(tally)
        self._unsaved.add(cell)
        self._unviewed.add(cell)

    def _add_outside(self, arm: int, tally: Tally) -> None:
        if any(tally):
            self.outside[arm], self._view = self.outside.get(arm, Tally()).plus(tally), None
