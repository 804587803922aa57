"""Reads a file's outcomes, one row at a time."""

from collections.abc import Iterator, Sequence
from typing import BinaryIO

from trackstop.files.cells.arms import Arms
from trackstop.files.columns.header import Header, find_header
from trackstop.files.errors import FileError
from trackstop.files.formats.detection import open_tables
from trackstop.files.layout import Layout
from trackstop.files.rows.left_out import Cause, LeftOut, LeftOutRows
from trackstop.files.rows.shapes import ColumnPerArm, Outcome, RowPerOutcome


def read_outcomes(stream: BinaryIO, layout: Layout, arms: Sequence[str]) -> "Outcomes":
    """Read a seekable stream from its start, in flat memory, and leave it open.

    Nothing is read until the result is iterated. `FileError` can come at any step, even after
    the last outcome, so commit nothing before the iteration has ended.
    """
    return Outcomes(stream, layout, arms)


class Outcomes:
    """An iterator over a file's outcomes in file order, which also counts what it leaves out."""

    def __init__(self, stream: BinaryIO, layout: Layout, arms: Sequence[str]) -> None:
        self._layout = layout
        self._arms = Arms(arms)
        self._left_out = LeftOutRows()
        self._outcomes = self._read(stream)

    def __iter__(self) -> Iterator[Outcome]:
        return self._outcomes

    def __next__(self) -> Outcome:
        return next(self._outcomes)

    @property
    def left_out(self) -> tuple[LeftOut, ...]:
        """The rows left out, by cause. It is complete once the iteration has ended."""
        return self._left_out.report()

    def _read(self, stream: BinaryIO) -> Iterator[Outcome]:
        with open_tables(stream, self._layout) as tables:
            header = find_header(tables, self._layout, self._arms)
            shape = ColumnPerArm if header.arm_by_position else RowPerOutcome
            outcomes = shape(header, self._layout, self._arms, self._left_out).read()
            first = next(outcomes, None)
            if first is not None:
                yield first
                yield from outcomes
            elif header.counted is None:
                raise self._no_outcomes(header)

    def _no_outcomes(self, header: Header) -> FileError:
        if not any(each.cause is Cause.EMPTY_REWARD for each in self.left_out):
            return FileError("there are no outcomes below the header.", header.line or 1)
        cause = "every reward is empty."
        if header.table.format == "xlsx":
            cause += " If they are formulas, open and save the workbook to store their values."
        return FileError(cause, header.line or 1, header.names[header.number_positions[0]])
