"""Reads a file's outcomes, one row at a time."""

from collections.abc import Collection, Iterator, Sequence
from typing import BinaryIO

from trackstop.transfer.files.cells.arms import Arms
from trackstop.transfer.files.columns.header import Header, find_header
from trackstop.transfer.files.columns.period import with_period
from trackstop.transfer.files.errors import FileError, listed
from trackstop.transfer.files.formats.detection import open_tables
from trackstop.transfer.files.formats.table import Table
from trackstop.transfer.files.layout import Layout
from trackstop.transfer.files.outcome import Outcome
from trackstop.transfer.files.rows.column_per_arm import ColumnPerArm
from trackstop.transfer.files.rows.left_out import Cause, LeftOut, LeftOutRows
from trackstop.transfer.files.rows.row_per_outcome import RowPerOutcome
from trackstop.transfer.files.units.repeats import checked, merged
from trackstop.transfer.files.units.sample import Sample, Sampler


class NoOutcomesError(FileError):
    """Every reward is empty."""


def read_outcomes(
    stream: BinaryIO, layout: Layout, arms: Sequence[str], *, by_day: bool = False
) -> "Outcomes":
    """Read a seekable stream from its start, in flat memory, and leave it open.

    Nothing is read until the result is iterated. `FileError` can come at any step, even after
    the last outcome, so commit nothing before the iteration has ended. With `by_day`, each
    outcome has its row's day, if the file gives one.
    """
    return Outcomes(stream, layout, arms, by_day=by_day)


class Outcomes:
    """A file's outcomes, which can be gone through once, and the count of what is left out.

    They come in the file's order, unless `repeats` combines rows.
    """

    header: Header
    """Where the columns were found. It is set with the first outcome."""

    def __init__(
        self, stream: BinaryIO, layout: Layout, arms: Sequence[str], *, by_day: bool = False
    ) -> None:
        self._by_day = by_day
        self._stream = stream
        self._layout = layout
        self._arms = arms
        self._left_out = LeftOutRows()
        self._sampler = Sampler(0, first_is_unit=False, units_may_repeat=False)
        self._outcomes = self._read(stream)

    def __iter__(self) -> Iterator[Outcome]:
        return self._outcomes

    @property
    def left_out(self) -> tuple[LeftOut, ...]:
        """The rows left out, by cause. It is complete once the iteration has ended."""
        return self._left_out.report()

    @property
    def sample(self) -> Sample:
        """A sample of the columns of ids. It is complete once the iteration has ended."""
        return self._sampler.sample()

    def cells(self, lines: Collection[int]) -> dict[int, list[str]]:
        """Every cell of these rows. Call it once the iteration has ended."""
        with open_tables(self._stream, self._layout) as tables:
            header = find_header(tables, self._layout, Arms(self._arms, self._mark))
            return {line: cells for line, cells in header.body() if line in lines}

    def _read(self, stream: BinaryIO) -> Iterator[Outcome]:
        with open_tables(stream, self._layout) as tables:
            header = self._find_header(tables)
            header = self.header = with_period(header, self._layout) if self._by_day else header
            outcomes = self._once_per_unit(header)
            first = next(outcomes, None)
            if first is not None:
                yield first
                yield from outcomes
            elif header.counted is None:
                raise self._no_outcomes(header)

    def _find_header(self, tables: Sequence[Table]) -> Header:
        return find_header(tables, self._layout, Arms(self._arms, self._mark))

    def _mark(self, name: str) -> str | None:
        """In a header, 1,000 is a thousand and 1.000 is one, unless the sender says otherwise."""
        return self._layout.decimal or ("." if name.strip().endswith("0") else None)

    def _rows(self, header: Header, left_out: LeftOutRows) -> Iterator[Outcome]:
        shape = ColumnPerArm if header.arm_by_position else RowPerOutcome
        return shape(header, self._layout, self._arms, left_out).read()

    def _once_per_unit(self, header: Header) -> Iterator[Outcome]:
        outcomes, rule = self._rows(header, self._left_out), self._layout.repeats
        if not header.id_positions or header.reward is None or rule == "separate":
            return outcomes
        self._sampler = Sampler(
            len(header.id_positions),
            first_is_unit=header.unit is not None,
            units_may_repeat=rule is not None,
        )
        outcomes = self._sampler.watching(outcomes)
        if rule is not None:
            units, rewards = header.names[header.id_positions[0]], header.names[header.reward]
            return merged(outcomes, rule, units, rewards, self._left_out)
        named = self._layout.unit_column is not None
        return checked(outcomes, lambda: self._rows(header, LeftOutRows()), header, named)

    def _no_outcomes(self, header: Header) -> FileError:
        causes = {each.cause for each in self.left_out}
        if Cause.UNKNOWN_ARM in causes:
            cause = f"no row has a reward and one of the arms {listed(self._arms)}."
            return FileError(cause, header.line or 1)
        if Cause.UNFINISHED in causes:
            return FileError("no evaluation in the file has finished.", header.line or 1)
        if Cause.EMPTY_REWARD not in causes:
            return FileError("there are no outcomes below the header.", header.line or 1)
        column = header.names[header.number_positions[0]]
        return NoOutcomesError("every reward is empty.", header.line or 1, column)
