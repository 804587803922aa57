"""The stored table: exact moments by round, arm and segment.

A round of the table is named by the sequence number at which it starts, so every record can find
its own. It is called a period here, to tell it from a published round: a period of assignments
lies within one published round, and outcomes by arm, keys and files have periods of their own.
"""

from bisect import bisect_right
from collections import defaultdict
from dataclasses import dataclass, field
from typing import TypeAlias

from pydantic import TypeAdapter

from trackstop.experiments.ledger.extremes import End
from trackstop.experiments.records.moments import Moments, StoredMoments
from trackstop.experiments.records.segments import KnownValues
from trackstop.experiments.records.subject import Post
from trackstop.stats.data.table import Source
from trackstop.storage.queries import Queries
from trackstop.storage.rows import AssignmentRow, CellRow, PeriodRow
from trackstop.storage.transaction import Transaction

PILOT = 0
"""The start of the period that holds a pilot."""
EVERYONE = ""
"""The segment of all units, and the only one that a look reads."""

Place: TypeAlias = tuple[int, int]
"""A period's start, and an arm."""
SegmentPlace: TypeAlias = tuple[int, int, str]
"""The same, and the name of a segment."""


@dataclass(slots=True)
class Cell:
    """The field names are a storage format."""

    moments: StoredMoments = field(default_factory=Moments)
    times: tuple[int, int] | None = None
    """When the first and the last of the units that have counted arrived."""
    ends: dict[int, tuple[End, End]] = field(default_factory=dict)
    """For each series that has no bounds, its lowest and its highest values."""
    centre: float | None = None
    """In one cell of a period whose round recorded none: the centre of its bets."""

    def saw(self, first: int, last: int) -> None:
        earliest, latest = self.times or (first, last)
        self.times = min(earliest, first), max(latest, last)

    def had(self, series: int, value: float, times: int) -> None:
        lows, highs = self.ends.setdefault(series, (End(), End()))
        lows.add(-value, times)
        highs.add(value, times)


CELL = TypeAdapter(Cell)


class Cells:
    def __init__(self, experiment: int) -> None:
        self._experiment = experiment
        self.periods: dict[int, PeriodRow] = {}
        """By their start, in order."""
        self.cells: defaultdict[Place, Cell] = defaultdict(Cell)
        self.by_arm: defaultdict[int, Moments] = defaultdict(Moments)
        """The moments of all the periods together."""
        self.segments: defaultdict[SegmentPlace, Moments] = defaultdict(Moments)
        """The part of each cell that belongs to each segment."""
        self.values = KnownValues()
        self.unviewed: set[Place] = set()
        """The cells that have changed since the table was last brought up to date."""
        self.redescribed: set[int] = set()
        """Likewise, the periods."""
        self._starts: dict[int, list[int]] = {source: [] for source in Source}
        self._of_round: defaultdict[int | None, list[int]] = defaultdict(list)
        self._unsaved: set[Place] = set()
        self._unsaved_segments: set[SegmentPlace] = set()
        self._unsaved_periods: set[int] = set()

    def read(self, queries: Queries, since: int) -> None:
        """Take in the rows that were written after the save with this number."""
        for period in queries.saved_since(PeriodRow, self._experiment, since):
            self.describe(period)
        for row in queries.saved_since(CellRow, self._experiment, since):
            place, cell = (row.period, row.arm), CELL.validate_json(row.content)
            if row.segment != EVERYONE:
                self.segments[*place, row.segment] = cell.moments
                self.values.note(row.segment)
                continue
            self.by_arm[row.arm].add(cell.moments).add(self.cells[place].moments, -1)
            self.cells[place] = cell
            self.unviewed.add(place)
        self._unsaved_periods.clear()

    def describe(self, period: PeriodRow) -> None:
        """Add a period after all the others, or change what is known of one."""
        if period.start not in self.periods:
            self._starts[period.source].append(period.start)
            if period.source == Source.DRAWN:
                self._of_round[period.round].append(period.start)
        self.periods[period.start] = period
        self._unsaved_periods.add(period.start)
        self.redescribed.add(period.start)

    def latest(self, source: Source) -> PeriodRow | None:
        starts = self._starts[source]
        return self.periods[starts[-1]] if starts else None

    def period_of(self, number: int, source: Source, named_round: int | None = None) -> int:
        """The start of the period that holds the subject with this number.

        An SDK may follow a round long after the next has opened, so its exposure names the round.
        """
        starts = self._starts[source] if named_round is None else self._of_round[named_round]
        return starts[max(bisect_right(starts, number) - 1, 0)]

    def period_holding(self, first: AssignmentRow | Post, *, by_round: bool) -> int:
        """The same from a subject's first record. Exposures are placed `by_round`."""
        if not isinstance(first, AssignmentRow):
            return self.period_of(first.sequence, Source.BY_ARM)
        return self.period_of(first.sequence, Source.DRAWN, first.round if by_round else None)

    def add(self, place: Place, moments: Moments, times: int = 1) -> Cell:
        cell = self.cells[place]
        cell.moments.add(moments, times)
        self.by_arm[place[1]].add(moments, times)
        self._unsaved.add(place)
        self.unviewed.add(place)
        return cell

    def add_to_segment(self, place: SegmentPlace, moments: Moments, times: int = 1) -> None:
        """For units that are added to their cell as well."""
        if place not in self.segments:
            self.values.note(place[2])
        self.segments[place].add(moments, times)
        self._unsaved_segments.add(place)

    def save(self, transaction: Transaction, number: int) -> None:
        for start in sorted(self._unsaved_periods):
            transaction.add(self.periods[start]._replace(saved=number))
        for place in sorted(self._unsaved):
            content = CELL.dump_json(self.cells[place], exclude_defaults=True).decode()
            transaction.add(CellRow(self._experiment, *place, EVERYONE, number, content))
        for part in sorted(self._unsaved_segments):
            content = CELL.dump_json(Cell(self.segments[part]), exclude_defaults=True).decode()
            transaction.add(CellRow(self._experiment, *part, number, content))
        self._unsaved.clear()
        self._unsaved_segments.clear()
        self._unsaved_periods.clear()
