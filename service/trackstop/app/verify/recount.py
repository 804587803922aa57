"""What an experiment's totals should be, worked out from its records.

It shares no bookkeeping with the ledger on purpose: the ledger adjusts totals as records arrive,
and this reads every record once, so a mistake in one shows as a difference from the other.
"""

import heapq
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import TypeAlias

from trackstop.app.ledger.progress import Progress
from trackstop.app.methods import method_for
from trackstop.app.records.subjects import assignment_id
from trackstop.app.records.summaries import Put
from trackstop.app.records.tallies import from_text
from trackstop.core.data.shape import Shape
from trackstop.core.data.totals import Tally
from trackstop.core.design.model import Design
from trackstop.storage.queries import Queries
from trackstop.storage.rows import (
    AssignmentRow,
    CheckpointRow,
    CorrectionRow,
    ObservationRow,
    RoundRow,
    SummaryRow,
)
from trackstop.storage.scan import scan

Record: TypeAlias = AssignmentRow | ObservationRow | CorrectionRow


class Recount:
    """It takes on trust only how far the clock has closed or expired assignments, and where the
    blocks of assignments and of other outcomes start."""

    def __init__(
        self,
        queries: Queries,
        key: int,
        design: Design,
        progress: Progress,
        starts: Mapping[bool, Sequence[int]],
    ) -> None:
        self._queries, self._key, self._design = queries, key, design
        self._by_round = method_for(design).counts_by_round
        self._timed_out = progress.closed if design.window else progress.expired
        self.arms: defaultdict[int, Tally] = defaultdict(Tally)
        self.rounds: defaultdict[tuple[int, int], Tally] = defaultdict(Tally)
        self._starts = starts
        self.blocks: defaultdict[tuple[int, int], Tally] = defaultdict(Tally)
        self.assigned: Counter[tuple[int, int]] = Counter()
        self.shapes: defaultdict[int, Shape] = defaultdict(Shape)
        self.waiting: Counter[int] = Counter()
        self.assignments = self.corrections = self.records = self.last_sequence = 0
        self.complete = 0
        """The last assignment before the first that has no outcome."""
        self.awaited: str | None = None
        self.next_to_time_out: AssignmentRow | None = None
        self.orphans = 0
        """Subjects whose observation or correction refers to a record that is not there."""
        for _, records in groupby(self._by_subject(), key=_subject):
            self._count_subject(records)
        self._count_summaries()
        for opened in scan(queries, RoundRow, key):
            self._saw(opened.sequence)
        for checkpoint in scan(queries, CheckpointRow, key):
            self._saw(checkpoint.sequence)

    def _by_subject(self) -> Iterator[Record]:
        queries, key = self._queries, self._key
        streams: list[Iterator[Record]] = [
            scan(queries, AssignmentRow, key),
            scan(queries, ObservationRow, key),
            scan(queries, CorrectionRow, key),
        ]
        return heapq.merge(*streams, key=lambda record: (_subject(record), record.sequence))

    def _count_subject(self, records: Iterator[Record]) -> None:
        """The first record says where a visitor belongs, and the last what became of them."""
        first = last = next(records)
        self._saw_record(first)
        for last in records:
            self._saw_record(last)
        if isinstance(first, CorrectionRow) or first.sequence != _subject(first):
            self.orphans += 1
            return
        void = isinstance(last, CorrectionRow) and last.void
        reward = None if isinstance(last, AssignmentRow) else last.reward
        window, timed_out = self._design.window, first.sequence <= self._timed_out
        if isinstance(first, AssignmentRow):
            self._follow(first, settled=void or reward is not None, timed_out=timed_out)
        if void or last.arm is None:
            return
        start = self._block(first.sequence, assigned=isinstance(first, AssignmentRow))
        if start and isinstance(first, AssignmentRow):
            self.assigned[start, last.arm] += 1
        if window and not timed_out:
            reward = None
        elif window and reward is None:
            reward = window.default_reward
        if reward is not None:
            in_round = self._by_round and (window is not None or self.awaited is None)
            shape = Shape.of(self._design.reward.counted(reward))
            self._add(last.arm, shape.tally, first.round if in_round else None)
            if start:
                self.blocks[start, last.arm] = self.blocks[start, last.arm].plus(shape.tally)
                self._add_shape(last.arm, shape)
        elif not timed_out:
            self.waiting[last.arm] += 1

    def _follow(self, assignment: AssignmentRow, *, settled: bool, timed_out: bool) -> None:
        if self.awaited is None:
            if settled:
                self.complete = assignment.sequence
            else:
                self.awaited = assignment_id(assignment)
        if self.next_to_time_out is None and not timed_out:
            self.next_to_time_out = assignment

    def _count_summaries(self) -> None:
        summaries = scan(self._queries, SummaryRow, self._key)
        for _, versions in groupby(summaries, key=lambda row: (row.kind, row.key)):
            puts = {}
            for last in versions:
                puts[last.sequence] = last
                self._saw(last.sequence)
                void = last.kind == "import" and self._is_corrected(last.sequence)
                # The correction that voids an import has no visitor for its subject.
                self.orphans -= void
            if not void:
                for arm, tally in from_text(last.totals).items():
                    self._add(arm, tally, last.round)
                self._count_increments(Put.of(last), puts)

    def _count_increments(self, put: Put, versions: Mapping[int, SummaryRow]) -> None:
        for arm, shape in put.detail.shapes.items():
            self._add_shape(arm, shape)
        while start := self._block(put.sequence, assigned=False):
            base = Put.of(versions[put.detail.base]) if put.detail.base else Put()
            for arm, tally in put.beyond(base).items():
                self.blocks[start, arm] = self.blocks[start, arm].plus(tally)
            put = base

    def _block(self, sequence: int, *, assigned: bool) -> int | None:
        position = bisect_right(self._starts[assigned], sequence)
        return self._starts[assigned][position - 1] if position else None

    def _add_shape(self, arm: int, shape: Shape) -> None:
        if self._design.reward.watches_shape:
            self.shapes[arm] = self.shapes[arm].plus(shape)

    def _is_corrected(self, subject: int) -> bool:
        return bool(self._queries.corrections(self._key, [subject]))

    def _add(self, arm: int, tally: Tally, round_number: int | None) -> None:
        self.arms[arm] = self.arms[arm].plus(tally)
        if round_number is not None:
            self.rounds[round_number, arm] = self.rounds[round_number, arm].plus(tally)

    def _saw_record(self, record: Record) -> None:
        self.assignments += isinstance(record, AssignmentRow)
        self.corrections += isinstance(record, CorrectionRow)
        self._saw(record.sequence)

    def _saw(self, sequence: int) -> None:
        self.records += 1
        self.last_sequence = max(self.last_sequence, sequence)


def _subject(record: Record) -> int:
    return record.sequence if isinstance(record, AssignmentRow) else record.subject
