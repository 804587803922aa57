"""The two shapes that a table of outcomes takes."""

from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal

from trackstop.files.cells.arms import Arms
from trackstop.files.cells.names import folded
from trackstop.files.columns.header import Header
from trackstop.files.columns.numbers import Convention, NumberColumn
from trackstop.files.errors import FileError, quoted
from trackstop.files.layout import Layout
from trackstop.files.rows.left_out import Cause, LeftOutRows
from trackstop.files.rows.row_filter import RowFilter
from trackstop.files.rows.totals import RunningSum

MAX_COUNT = 10**15


# Not frozen: that would make each of a million rows several times dearer to build.
@dataclass(slots=True)
class Outcome:
    """One reward, or the sum of `count` rewards, of the arm at position `arm`.

    `line` and `column` are where the reward stands. `single` means that `total` is one unit's
    own reward: `count` is then 1 and `sum_squares` None.
    """

    line: int
    column: str
    arm: int
    count: int
    total: Decimal
    sum_squares: Decimal | None
    single: bool


class _Shape:
    def __init__(self, header: Header, layout: Layout, arms: Arms, left_out: LeftOutRows) -> None:
        self._header = header
        self._layout = layout
        self._arms = arms
        self._left_out = left_out
        self._filter = RowFilter(header, layout, arms, left_out)
        convention = Convention(header, layout.decimal)
        self._columns = {
            position: NumberColumn(header.names[position], position, convention)
            for position in header.number_positions
        }


class RowPerOutcome(_Shape):
    """Each row has one reward, or one sum of rewards."""

    _only_spelling: str | None = None

    def read(self) -> Iterator[Outcome]:
        header, layout, kept = self._header, self._layout, self._filter
        assert header.reward is not None
        rewards = self._columns[header.reward]
        only_arm = None if layout.arm is None else self._arms.find(layout.arm)
        if layout.arm is not None and only_arm is None:
            raise self._arms.error(layout.arm)
        running = RunningSum(rewards.name)
        for line, cells in kept.rows():
            try:
                arm = self._arm(cells, line, only_arm)
                total = rewards.read(cells[rewards.position], line)
            except FileError:
                if kept.excuses(cells, line):
                    continue
                raise
            if total is None:
                if not kept.excuses(cells, line):
                    self._left_out.add(Cause.EMPTY_REWARD, line)
                continue
            if arm is None:
                raise self._arms.error("", line, header.names[header.arm or 0])
            kept.confirm_outcome()
            if header.arm is None:
                running.add(total, line)
            if header.count is None:
                yield Outcome(line, rewards.name, arm, 1, total, None, True)
            elif count := self._count(self._columns[header.count], cells, line, total):
                squares = self._sum_squares(cells, line)
                single = count == 1 and squares is None
                yield Outcome(line, rewards.name, arm, count, total, squares, single)
            else:
                self._left_out.add(Cause.ZERO_COUNT, line)
        if layout.total_rows != "count":
            running.check()

    def _arm(self, cells: list[str], line: int, only_arm: int | None) -> int | None:
        header = self._header
        if header.arm is None:
            return only_arm
        cell = cells[header.arm]
        if only_arm is not None:
            self._check_one_arm(cell, line, header.names[header.arm])
            return only_arm
        if header.counted is not None and header.table.format != "json_lines":
            # Here an apostrophe is always the escape, even if another arm starts with one.
            cell = cell.removeprefix("'")
        arm = self._arms.find(cell)
        if arm is None and cell.strip():
            raise self._arms.error(cell, line, header.names[header.arm])
        return arm

    def _check_one_arm(self, cell: str, line: int, column: str) -> None:
        self._only_spelling = self._only_spelling or folded(cell)
        if folded(cell) not in ("", self._only_spelling):
            raise FileError(
                f"{quoted(cell)} is a second arm in this file. Leave out the arm option.",
                line,
                column,
            )

    def _count(self, counts: NumberColumn, cells: list[str], line: int, total: Decimal) -> int:
        cell = cells[counts.position]
        count = counts.read(cell, line)
        if count is None or not 0 <= count <= MAX_COUNT or count != int(count):
            raise counts.error(cell, line, f"is not a count: a whole number, 0 to {MAX_COUNT:,}.")
        if total and not count:
            raise counts.error(cell, line, f"units cannot have a reward of {quoted(str(total))}.")
        return int(count)

    def _sum_squares(self, cells: list[str], line: int) -> Decimal | None:
        position = self._header.sum_squares
        if position is None:
            return None
        squares = self._columns[position].read(cells[position], line)
        if squares is not None and squares < 0:
            raise self._columns[position].error(
                cells[position], line, "is negative, so it is not a sum of squares."
            )
        return squares


class ColumnPerArm(_Shape):
    """Each arm has a column of single rewards."""

    def read(self) -> Iterator[Outcome]:
        columns = list(self._columns.values())
        sums = [RunningSum(column.name) for column in columns]
        # Empty cells are missing rewards only once a later value shows that the column goes on.
        gaps: dict[int, LeftOutRows] = {}
        filled: set[int] = set()
        for line, cells in self._filter.rows():
            try:
                totals = [column.read(cells[column.position], line) for column in columns]
            except FileError:
                if self._filter.excuses(cells, line):
                    continue
                raise
            if all(total is None for total in totals) and self._filter.excuses(cells, line):
                continue
            for column, running, total in zip(columns, sums, totals, strict=True):
                position = column.position
                if total is None:
                    if position not in gaps:
                        gaps[position] = LeftOutRows()
                    gaps[position].add(Cause.EMPTY_REWARD, line)
                    continue
                self._filter.confirm_outcome()
                if position in gaps:
                    self._left_out.absorb(gaps.pop(position))
                filled.add(position)
                running.add(total, line)
                arm = self._header.arm_by_position[position]
                yield Outcome(line, column.name, arm, 1, total, None, True)
        # A column with no value at all is not a short one: its rewards are missing.
        for position in gaps.keys() - filled:
            self._left_out.absorb(gaps[position])
        if self._layout.total_rows != "count":
            for running in sums:
                running.check()
