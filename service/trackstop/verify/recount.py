"""What an experiment's table should hold, worked out from its records.

It shares no bookkeeping with the ledger on purpose: the ledger adjusts the table as records arrive,
and this reads every record once, so a mistake in one shows as a difference from the other.
"""

import collections
import heapq
import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial, reduce
from itertools import groupby
from typing import TypeAlias

from pydantic_core import from_json

from trackstop.design.model import Design
from trackstop.design.window import combined
from trackstop.experiments.experiment.timeouts import lifetime
from trackstop.experiments.ledger.cells import PILOT, Cell, Place, SegmentPlace
from trackstop.experiments.ledger.progress import Progress
from trackstop.experiments.ledger.synced import cells_of
from trackstop.experiments.records.aside import ASIDE, Aside
from trackstop.experiments.records.counting import Counter, Facts, Stage
from trackstop.experiments.records.lost import LOST
from trackstop.experiments.records.moments import Moments
from trackstop.experiments.records.promptness import promptness
from trackstop.experiments.records.segments import segments_in
from trackstop.experiments.records.series import REWARD, families_of
from trackstop.experiments.records.summaries import SYNC, SYNCED_PERIOD, Put
from trackstop.storage.queries import Queries
from trackstop.storage.rows import (
    AsideRow,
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

Origin: TypeAlias = AssignmentRow | ObservationRow | EventRow
Record: TypeAlias = Origin | CorrectionRow
# Like units are added up at once, whenever this many kinds of them have been seen.
MOST_KINDS = 10_000
BY_ARRIVAL = frozenset({"answers", "credit"})
"""These moments depend on which assignments were unanswered when an outcome came, which no record
says, so they cannot be recounted."""


class Recount:
    """It takes on trust only how far the clock has closed or expired assignments, who is in the
    pilot, and `period_of`, which gives the period of each subject's first record, in order."""

    def __init__(
        self,
        queries: Queries,
        key: int,
        design: Design,
        progress: Progress,
        period_of: Callable[[Origin], int],
    ) -> None:
        self._queries, self._key, self._design, self._progress = queries, key, design, progress
        self._period_of, self._counter = period_of, Counter(design)
        self._asides = {row.subject: row.content for row in scan(queries, AsideRow, key)}
        self._units: collections.Counter[tuple[Place, Facts, str | None]] = collections.Counter()
        self.cells: collections.defaultdict[Place, Cell] = collections.defaultdict(Cell)
        self.segments: dict[SegmentPlace, Moments] = collections.defaultdict(Moments)
        self.reports: dict[int, Put] = {}
        """For each period of totals, the version of its key that stands."""
        self.assignments = self.corrections = self.events = self.records = self.last_sequence = 0
        self.last_time = 0
        self.next_due: int | None = None
        """When the next window closes, or the next assignment expires."""
        self.orphans = 0
        """Subjects whose observation or correction refers to a record that is not there."""
        found = (LOST.validate_json(text) for number, text in self._asides.items() if number < 0)
        self._lost = sorted(found, key=lambda lost: -lost.period)
        for number, records in groupby(self._by_subject(), key=_subject):
            self._count_lost(number)
            self._count_subject(list(records))
        self._count_lost(math.inf)
        self._add_up()
        self._count_summaries()
        for kind in (RoundRow, CheckpointRow, TrialEventRow):
            for row in scan(queries, kind, key):
                self._saw(row.sequence, row.at)  # type: ignore[attr-defined]

    def _by_subject(self) -> Iterator[Record]:
        queries, key = self._queries, self._key
        streams: list[Iterator[Record]] = [
            scan(queries, AssignmentRow, key),
            scan(queries, ObservationRow, key),
            scan(queries, EventRow, key),
            scan(queries, CorrectionRow, key),
        ]
        return heapq.merge(*streams, key=lambda record: (_subject(record), record.sequence))

    def _count_lost(self, number: float) -> None:
        """The refused outcomes by arm whose periods began by this record, in their turn."""
        periods: dict[int, int] = {}
        while self._lost and self._lost[-1].period <= number:
            lost = self._lost.pop()
            if (start := lost.period) not in periods:
                first = ObservationRow(self._key, start, start, 0, lost.arm, 0, None, None, None)
                periods[start] = self._period_of(first)
            if lost.resendings == self._progress.resendings:
                self.cells[periods[start], lost.arm].moments.add(lost.moments(self._counter))

    def _count_subject(self, records: list[Record]) -> None:
        """The first record says where a visitor belongs, and the others what became of them."""
        first, last = records[0], records[-1]
        for record in records:
            self.assignments += isinstance(record, AssignmentRow)
            self.corrections += isinstance(record, CorrectionRow)
            self.events += isinstance(record, EventRow)
            self._saw(record.sequence, record.at)
        if (
            isinstance(first, CorrectionRow)
            or first.sequence != _subject(first)
            or last.arm is None
        ):
            self.orphans += 1
            return
        facts, pilot = self._facts(first, records), self._progress.pilot
        period = self._period_of(first)
        place = PILOT if pilot and first.sequence in pilot.members else period, last.arm
        self._units[place, facts, first.segments if isinstance(first, AssignmentRow) else None] += 1
        if self._counter.value(facts, REWARD) is not None:
            self.cells[place].saw(first.at, first.at)
        if len(self._units) > MOST_KINDS:
            self._add_up()

    def _facts(self, first: Origin, records: list[Record]) -> Facts:
        last, stage, covariate = records[-1], Stage.UNASSIGNED, None
        void = isinstance(last, CorrectionRow) and last.void
        if isinstance(first, AssignmentRow):
            stage, covariate = self._stage(first), first.covariate
            stage = Stage.VOID if void else stage
        events = (record for record in records if isinstance(record, EventRow))
        empty = any(each.reward is None and each.metrics is None for each in events)
        if empty and not void and self._values(records)[REWARD] is None:
            return Facts(Stage.FAILED)
        if void:
            return Facts(stage)
        values = self._values(records)
        text = self._asides.get(first.sequence)
        aside = Aside() if text is None else ASIDE.validate_json(text)
        facts = aside.added_to(Facts(stage, values, covariate))
        if stage is Stage.CLOSED:
            posts = (each for each in records if isinstance(each, ObservationRow | EventRow))
            unclosed = self._progress.still_open(self._design.lingering, (first.at, first.sequence))
            self._await(first, unclosed)
            return facts._replace(
                promptness=promptness(self._design, first.at, posts), still_open=unclosed
            )
        return facts

    def _stage(self, row: AssignmentRow) -> Stage:
        progress, window, place = self._progress, self._design.window, (row.at, row.sequence)
        if place > (progress.closed if window else progress.expired):
            self._await(row, [REWARD])
        elif window:
            return Stage.CLOSED
        if window and row.sequence > progress.window_since:
            return Stage.OPEN
        return Stage.AWAITED if place > progress.expired else Stage.EXPIRED

    def _await(self, row: Origin, unclosed: Iterable[int]) -> None:
        for span in filter(None, (lifetime(self._design, series) for series in unclosed)):
            self.next_due = min(self.next_due or row.at + span, row.at + span)

    def _values(self, records: list[Record]) -> tuple[float | None, ...]:
        """By series: the last correction's values, with whatever was posted after it."""
        design = self._design
        amounts: list[list[float]] = [[] for _ in range(1 + len(design.metrics))]
        for record in records:
            if isinstance(record, CorrectionRow):
                amounts = [[] for _ in amounts]
            if not isinstance(record, AssignmentRow):
                named = from_json(record.metrics) if record.metrics else {}
                given = record.reward, *(named.get(metric.name) for metric in design.metrics)
                for parts, amount in zip(amounts, given, strict=True):
                    if amount is not None:
                        parts.append(amount)
        rules = design.adding.reward, *(design.adding.of(metric.name) for metric in design.metrics)
        both = zip(rules, amounts, strict=True)
        return tuple(
            reduce(partial(combined, how), parts) if parts else None for how, parts in both
        )

    def _add_up(self) -> None:
        families = families_of(self._design).items()
        unbounded = [n for n, family in families if not all(map(math.isfinite, family.support))]
        for (place, facts, segments), times in self._units.items():
            for segment in segments_in(segments):
                self.segments[*place, segment].add(self._counter.moments(facts), times)
            self.cells[place].moments.add(self._counter.moments(facts), times)
            for series in unbounded:
                if (value := self._counter.value(facts, series)) is not None:
                    self.cells[place].had(series, value, times)
        self._units.clear()

    def _count_summaries(self) -> None:
        summaries = scan(self._queries, SummaryRow, self._key)
        for _, rows in groupby(summaries, key=lambda row: (row.kind, row.key)):
            versions = {}
            for last in rows:
                versions[last.sequence] = last
                for part in Put.of(last).parts():
                    self._saw(part.sequence, last.at)
                void = last.kind == "import" and self._is_corrected(last.sequence)
                # The correction that voids an import has no visitor for its subject.
                self.orphans -= void
            standing = put = Put() if void or last.kind == SYNC else Put.of(last)
            if last.kind == SYNCED_PERIOD:
                self._count_synced(min(versions), put)
                continue
            if put.detail.periods:
                self._count_periods(put, last.at)
                continue
            while put.sequence:
                base = Put.of(versions[put.detail.base]) if put.detail.base else Put()
                for arm, moments in put.beyond(base).items():
                    self.reports[put.sequence], at = standing, versions[put.sequence].at
                    self.cells[put.sequence, arm] = Cell(moments, (at, at))
                for (arm, segment), moments in put.segments_beyond(base).items():
                    self.reports[put.sequence] = standing
                    self.segments[put.sequence, arm, segment] = moments
                put = base

    def _count_synced(self, start: int, period: Put) -> None:
        """The last version of a warehouse's period stands in the place of its first."""
        self.reports[start] = period
        for arm, cell in cells_of(period).items():
            self.cells[start, arm] = cell
        for (arm, segment), moments in period.segments_beyond(Put()).items():
            self.segments[start, arm, segment] = moments

    def _count_periods(self, whole: Put, at: int) -> None:
        """What a file's periods lack of its totals goes to the first, and shows as a difference."""
        rest = collections.defaultdict(Moments, whole.moments())
        for part in whole.parts():
            self.reports[part.sequence] = part
            for arm, moments in part.beyond(Put()).items():
                self.cells[part.sequence, arm] = Cell(moments, (at, at))
                rest[arm].add(moments, -1)
        for arm, moments in rest.items():
            for name in [name for name in moments if not name.endswith(".clipped")]:
                self.cells[whole.sequence, arm].moments.add_to(name, moments[name])

    def _is_corrected(self, subject: int) -> bool:
        return bool(self._queries.corrections(self._key, [subject]))

    def _saw(self, sequence: int, at: int) -> None:
        self.records += 1
        self.last_sequence, self.last_time = (
            max(self.last_sequence, sequence),
            max(self.last_time, at),
        )


def _subject(record: Record) -> int:
    return record.sequence if isinstance(record, AssignmentRow) else record.subject
