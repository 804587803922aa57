"""What an experiment's totals should be, worked out from its records.

It shares no bookkeeping with the ledger on purpose: the ledger adjusts totals as records arrive,
and this reads every record once, so a mistake in one shows as a difference from the other.
"""

import heapq
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from functools import partial, reduce
from itertools import groupby
from typing import TypeAlias

from pydantic_core import from_json

from trackstop.design.model import Design
from trackstop.design.window import combined
from trackstop.experiments.kind import kind_for
from trackstop.experiments.ledger.progress import Progress
from trackstop.experiments.records.series import REWARD, families_of, paired_values
from trackstop.experiments.records.subject import assignment_id
from trackstop.experiments.records.summaries import Put
from trackstop.stats.data.shape import Shape
from trackstop.stats.data.totals import Tally
from trackstop.storage.queries import Queries
from trackstop.storage.rows import (
    AssignmentRow,
    CheckpointRow,
    CorrectionRow,
    EventRow,
    ObservationRow,
    RoundRow,
    SummaryRow,
    TrialEventRow,
)
from trackstop.storage.scan import scan

Record: TypeAlias = AssignmentRow | ObservationRow | EventRow | CorrectionRow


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
        self._by_round = kind_for(design).counts_by_round
        self._timed_out = progress.closed if design.window else progress.expired
        self.arms: defaultdict[int, Tally] = defaultdict(Tally)
        self.rounds: defaultdict[tuple[int, int, int], Tally] = defaultdict(Tally)
        """By round, arm and series; the blocks likewise by their start."""
        self._starts = starts
        self.blocks: defaultdict[tuple[int, int, int], Tally] = defaultdict(Tally)
        self.assigned: Counter[tuple[int, int]] = Counter()
        self._families = families_of(design)
        self.shapes: defaultdict[tuple[int, int], Shape] = defaultdict(Shape)
        self.waiting: Counter[int] = Counter()
        self.assignments = self.corrections = self.events = self.records = self.last_sequence = 0
        self.complete = 0
        """The last assignment before the first that has no outcome."""
        self.awaited: str | None = None
        self.next_to_time_out: AssignmentRow | None = None
        self.orphans = 0
        """Subjects whose observation or correction refers to a record that is not there."""
        for _, records in groupby(self._by_subject(), key=_subject):
            self._count_subject(list(records))
        self._count_summaries()
        for opened in scan(queries, RoundRow, key):
            self._saw(opened.sequence)
        for checkpoint in scan(queries, CheckpointRow, key):
            self._saw(checkpoint.sequence)
        for event in scan(queries, TrialEventRow, key):
            self._saw(event.sequence)

    def _by_subject(self) -> Iterator[Record]:
        queries, key = self._queries, self._key
        streams: list[Iterator[Record]] = [
            scan(queries, AssignmentRow, key),
            scan(queries, ObservationRow, key),
            scan(queries, EventRow, key),
            scan(queries, CorrectionRow, key),
        ]
        return heapq.merge(*streams, key=lambda record: (_subject(record), record.sequence))

    def _count_subject(self, records: list[Record]) -> None:
        """The first record says where a visitor belongs, and the others what became of them."""
        first, last = records[0], records[-1]
        for record in records:
            self._saw_record(record)
        if isinstance(first, CorrectionRow) or first.sequence != _subject(first):
            self.orphans += 1
            return
        void, values = isinstance(last, CorrectionRow) and last.void, self._values(records)
        window, timed_out = self._design.window, first.sequence <= self._timed_out
        assignment = first if isinstance(first, AssignmentRow) else None
        if assignment:
            self._follow(assignment, settled=void or REWARD in values, timed_out=timed_out)
        if void or last.arm is None:
            return
        arm, start = last.arm, self._block(first.sequence, assigned=assignment is not None)
        if start and assignment:
            self.assigned[start, arm] += 1
        counted = {} if window and not timed_out else self._counted(values, assignment)
        if assignment and REWARD not in counted and not timed_out:
            self.waiting[arm] += 1
        in_round = self._by_round and (window is not None or self.awaited is None)
        for series, value in counted.items():
            tally = Tally.of(value)
            self._add(arm, series, tally, first.round if in_round else None)
            if start:
                self.blocks[start, arm, series] = self.blocks[start, arm, series].plus(tally)
            if start or self._design.model:
                self._add_shape(arm, series, Shape.of(float(value)))

    def _values(self, records: list[Record]) -> dict[int, float]:
        """By series: the last correction's values, with whatever was posted after it."""
        design = self._design
        amounts: defaultdict[int, list[float]] = defaultdict(list)
        for record in records:
            if isinstance(record, CorrectionRow):
                amounts.clear()
            if not isinstance(record, AssignmentRow):
                named = from_json(record.metrics or "{}")
                given = [record.reward, *(named.get(metric.name) for metric in design.metrics)]
                for series, amount in enumerate(given):
                    if amount is not None:
                        amounts[series].append(amount)
        how = [design.aggregate, *(design.adding.of(metric.name) for metric in design.metrics)]
        return {n: reduce(partial(combined, how[n]), parts) for n, parts in amounts.items()}

    def _counted(
        self, values: dict[int, float], assignment: AssignmentRow | None
    ) -> Mapping[int, float | Decimal]:
        design = self._design
        if design.window:
            defaults = [design.window.default_reward, *(m.default_reward for m in design.metrics)]
            values = {n: each for n, each in enumerate(defaults) if each is not None} | values
        values = {n: design.counted(self._families[n], value) for n, value in values.items()}
        if assignment is None or assignment.covariate is None or REWARD not in values:
            return values
        return {**values, **paired_values(design, assignment.covariate, values[REWARD])}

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
                for (series, arm), tally in Put.of(last).all_beyond(Put()).items():
                    self._add(arm, series, tally, last.round)
                self._count_increments(Put.of(last), puts)

    def _count_increments(self, put: Put, versions: Mapping[int, SummaryRow]) -> None:
        for arm, shape in put.detail.shapes.items():
            self._add_shape(arm, REWARD, shape)
        while start := self._block(put.sequence, assigned=False):
            base = Put.of(versions[put.detail.base]) if put.detail.base else Put()
            for (series, arm), tally in put.all_beyond(base).items():
                self.blocks[start, arm, series] = self.blocks[start, arm, series].plus(tally)
            put = base

    def _block(self, sequence: int, *, assigned: bool) -> int | None:
        position = bisect_right(self._starts[assigned], sequence)
        return self._starts[assigned][position - 1] if position else None

    def _add_shape(self, arm: int, series: int, shape: Shape) -> None:
        if series >= REWARD and self._families[series].watches_shape:
            self.shapes[arm, series] = self.shapes[arm, series].plus(shape)

    def _is_corrected(self, subject: int) -> bool:
        return bool(self._queries.corrections(self._key, [subject]))

    def _add(self, arm: int, series: int, tally: Tally, round_number: int | None) -> None:
        if series == REWARD:
            self.arms[arm] = self.arms[arm].plus(tally)
        if round_number is not None and series <= REWARD:
            cell = round_number, arm, series
            self.rounds[cell] = self.rounds[cell].plus(tally)

    def _saw_record(self, record: Record) -> None:
        self.assignments += isinstance(record, AssignmentRow)
        self.corrections += isinstance(record, CorrectionRow)
        self.events += isinstance(record, EventRow)
        self._saw(record.sequence)

    def _saw(self, sequence: int) -> None:
        self.records += 1
        self.last_sequence = max(self.last_sequence, sequence)


def _subject(record: Record) -> int:
    return record.sequence if isinstance(record, AssignmentRow) else record.subject
