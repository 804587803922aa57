"""A table in which each row has one reward, or one sum of rewards."""

import re
from collections.abc import Iterator
from decimal import Decimal

from trackstop.transfer.files.cells.names import folded
from trackstop.transfer.files.cells.numerals import is_number
from trackstop.transfer.files.columns.numbers import NumberColumn
from trackstop.transfer.files.errors import FileError, Question, quoted
from trackstop.transfer.files.formats.table import UNCALCULATED, uncalculated
from trackstop.transfer.files.formats.text import DAMAGED, ENCODING_ADVICE
from trackstop.transfer.files.outcome import Outcome
from trackstop.transfer.files.questions.counts import FirstRows
from trackstop.transfer.files.rows.left_out import Cause
from trackstop.transfer.files.rows.shape import TableShape
from trackstop.transfer.files.rows.totals import RunningMeans, RunningSum

MAX_COUNT = 10**15
_NOT_STORABLE = re.compile("[\0\ud800-\udfff]")


class RowPerOutcome(TableShape):
    _only_spelling: str | None = None

    def read(self) -> Iterator[Outcome]:
        header, layout, kept, blanks = self._header, self._layout, self._filter, self._blanks
        assert header.reward is not None
        rewards = self._columns[header.reward]
        only_arm = None if layout.arm is None else self._arms.find(layout.arm)
        if layout.arm is not None and only_arm is None:
            raise FileError(self._arms.why_not(layout.arm))
        running, first_rows = RunningSum(rewards.name), FirstRows(header)
        means = RunningMeans(len(self._arms.names))
        told = (layout.each_row, header.weight, header.sum_squares, header.counted)
        sampling = all(each is None for each in told)
        for line, cells in kept.rows():
            try:
                arm = self._arm(cells, line, only_arm)
                if arm is None and layout.unknown_arms == "skip":
                    self._leave_out(Cause.UNKNOWN_ARM, cells, line)
                    continue
                total = rewards.read(cells[rewards.position], line)
            except FileError:
                if kept.excuses(cells, line):
                    continue
                raise
            if total is None and (total := self._empty(arm, cells, line, rewards.name)) is None:
                continue
            if arm is None:
                raise self._arms.error("", line, header.names[header.arm or 0])
            if kept.doubtful_average is not None and means.could_be(arm, total):
                raise kept.doubtful_average
            means.add(arm, total)
            kept.confirm_outcome()
            if header.arm is None and header.weight is None:
                running.add(total, line)
            outcome = Outcome(line, rewards.name, arm, 1, total, None, True)
            if header.units is not None and not self._add_count(outcome, cells):
                self._left_out.add(Cause.ZERO_COUNT, line)
                continue
            outcome.day = self._day(cells, line)
            if header.id_positions:
                outcome.ids = tuple([cells[position].strip() for position in header.id_positions])
            if header.unit is not None:
                outcome.unit = self._unit(outcome.ids[0], line, header.names[header.unit])
            times = outcome.count if outcome.single else 1
            blanks.filled[arm] += times
            if not total:
                blanks.zeros += times
            sampling = sampling and first_rows.add(outcome, cells)
            yield outcome
        if layout.total_rows != "count":
            running.check()
        first_rows.check()
        if layout.repeats is None and layout.unit_column is None and header.units is None:
            first_rows.check_for_ids()
        if layout.empty is None:
            blanks.check()

    def _leave_out(self, cause: Cause, cells: list[str], line: int) -> None:
        if not self._filter.excuses(cells, line):
            self._left_out.add(cause, line)

    def _empty(self, arm: int | None, cells: list[str], line: int, column: str) -> Decimal | None:
        """Leave the row out, or give the zero that its empty reward stands for."""
        if self._filter.excuses(cells, line):
            return None
        position = self._header.units
        # A day with neither a count nor a reward has no units whose reward could be zero.
        if arm is not None and (position is None or is_number(cells[position])):
            if self._layout.empty == "zero":
                return Decimal(0)
            weight = self._header.weight
            times = 1 if weight is None else self._count(self._columns[weight], cells, line)
            self._blanks.add(arm, line, column, times)
        self._left_out.add(Cause.EMPTY_REWARD, line)
        return None

    def _add_count(self, outcome: Outcome, cells: list[str]) -> bool:
        """Say how many units the row stands for, and whether there are any."""
        assert self._header.units is not None
        counts, line = self._columns[self._header.units], outcome.line
        outcome.count = self._count(counts, cells, line)
        if self._header.weight is None and outcome.count:
            outcome.sum_squares = self._sum_squares(cells, line)
            outcome.single = outcome.count == 1 and outcome.sum_squares is None
        elif self._header.weight is None and outcome.total:
            raise Question(
                f"{quoted(cells[counts.position])} units cannot have a reward of "
                f"{quoted(str(outcome.total))}.",
                "If this is how many units had that reward, pass weight_column in place of "
                "count_column.",
                ("weight_column",),
                line,
                counts.name,
                suggested={"weight_column": counts.name},
            )
        return outcome.count > 0

    def _arm(self, cells: list[str], line: int, only_arm: int | None) -> int | None:
        header = self._header
        if header.arm is None:
            return only_arm
        cell = cells[header.arm]
        if only_arm is not None:
            self._check_one_arm(cell, line, header.names[header.arm])
            return only_arm
        arm = self._arms.find(cell := header.unescaped(cell))
        if arm is None and cell.strip():
            skips = self._layout.unknown_arms == "skip" and not self._is_illegible(cell)
            if not skips or self._arms.matches(cell):
                raise self._arms.error(cell, line, header.names[header.arm])
        return arm

    def _is_illegible(self, cell: str) -> bool:
        """Whether the cell may say something that did not reach the reader."""
        return cell == UNCALCULATED or (DAMAGED in cell and self._layout.encoding is None)

    def _unit(self, cell: str, line: int, column: str) -> str:
        if self._layout.repeats == "separate":
            return cell
        if cell == UNCALCULATED:
            raise uncalculated(line, column)
        if self._is_illegible(cell):
            cause = f"{quoted(cell)} cannot be told from other units."
            raise Question(cause, ENCODING_ADVICE, ("encoding",), line, column)
        if not cell.isprintable() and _NOT_STORABLE.search(cell):
            cause = f"{quoted(cell)} holds a NUL or half of a surrogate pair, which a unit cannot."
            raise FileError(cause, line, column)
        return cell

    def _check_one_arm(self, cell: str, line: int, column: str) -> None:
        self._only_spelling = self._only_spelling or folded(cell)
        if folded(cell) not in ("", self._only_spelling):
            raise FileError(
                f"{quoted(cell)} is a second arm in this file. Leave out the arm option.",
                line,
                column,
            )

    def _count(self, counts: NumberColumn, cells: list[str], line: int) -> int:
        cell = cells[counts.position]
        count = counts.read(cell, line)
        if count is None or not 0 <= count <= MAX_COUNT or count != int(count):
            raise counts.error(cell, line, f"is not a count: a whole number, 0 to {MAX_COUNT:,}.")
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
