"""A table in which each arm has a column of single rewards."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from decimal import Decimal

from trackstop.transfer.files.errors import FileError
from trackstop.transfer.files.outcome import Outcome
from trackstop.transfer.files.rows.left_out import LINES_KEPT, Cause
from trackstop.transfer.files.rows.shape import TableShape
from trackstop.transfer.files.rows.totals import RunningSum


@dataclass
class _Gap:
    """Empty cells, which are rewards only once a later value shows that the column goes on."""

    cells: int = 0
    lines: list[int] = field(default_factory=list)
    days: Counter[int | None] = field(default_factory=Counter)


class ColumnPerArm(TableShape):
    def read(self) -> Iterator[Outcome]:
        columns = list(self._columns.values())
        sums = [RunningSum(column.name) for column in columns]
        gaps: dict[int, _Gap] = {}
        blanks, arms = self._blanks, self._header.arm_by_position
        for line, cells in self._filter.rows():
            try:
                totals = [column.read(cells[column.position], line) for column in columns]
            except FileError:
                if self._filter.excuses(cells, line):
                    continue
                raise
            if all(total is None for total in totals) and self._filter.excuses(cells, line):
                continue
            is_blank = all(total is None for total in totals) and self._layout.empty != "zero"
            day = None if is_blank else self._day(cells, line)
            for column, running, total in zip(columns, sums, totals, strict=True):
                position = column.position
                if total is None:
                    gap = gaps.setdefault(position, _Gap())
                    gap.cells += 1
                    gap.days[day] += 1
                    if gap.cells <= LINES_KEPT:
                        gap.lines.append(line)
                    continue
                self._filter.confirm_outcome()
                if position in gaps:
                    yield from self._close(position, gaps.pop(position))
                blanks.filled[arms[position]] += 1
                blanks.zeros += not total
                running.add(total, line)
                yield Outcome(line, column.name, arms[position], 1, total, None, True, day=day)
        # A column with no value at all is not a short one: its rewards are empty.
        for position, gap in gaps.items():
            if not blanks.filled[arms[position]]:
                yield from self._close(position, gap)
        if self._layout.total_rows != "count":
            for running in sums:
                running.check()
        if self._layout.empty is None:
            blanks.check()

    def _close(self, position: int, gap: _Gap) -> Iterator[Outcome]:
        arm, name = self._header.arm_by_position[position], self._header.names[position]
        if self._layout.empty == "zero":
            for day in gap.days.elements():
                yield Outcome(gap.lines[0], name, arm, 1, Decimal(0), None, True, day=day)
        else:
            self._left_out.add_many(Cause.EMPTY_REWARD, gap.cells, gap.lines)
            self._blanks.add(arm, gap.lines[0], name, gap.cells)
