"""Reads a file whose rows are at points of a space, which are found in the file itself.

Each row gives its point in a column for each parameter or, as an export does, by name in the arm
column. Either way the rest of the reader then sees a table with the names in its arm column.
"""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from typing import BinaryIO

from trackstop.kinds.space.surrogate.space.parameter import Value
from trackstop.kinds.space.surrogate.space.space import MOST_POINTS, PointError, Space
from trackstop.transfer.files.cells.arms import Arms
from trackstop.transfer.files.cells.names import Names
from trackstop.transfer.files.columns.header import Header, find_header
from trackstop.transfer.files.columns.numbers import Convention, NumberColumn
from trackstop.transfer.files.errors import FileError, listed, quoted
from trackstop.transfer.files.formats.table import Rows, Table
from trackstop.transfer.files.layout import Layout
from trackstop.transfer.files.reader import Outcomes
from trackstop.transfer.files.rows.left_out import LeftOutRows
from trackstop.transfer.files.rows.row_filter import RowFilter

_CACHED_ROWS = 20_000


class PointOutcomes(Outcomes):
    """An outcome's arm is a position in `points`, which is filled before the first comes."""

    def __init__(self, stream: BinaryIO, layout: Layout, space: Space) -> None:
        self.points: list[str] = []
        self._space = space
        super().__init__(stream, layout, self.points)

    def _find_header(self, tables: Sequence[Table]) -> Header:
        layout, none = self._layout, Arms(())
        if layout.arm is not None:
            raise FileError("A space's file gives each row's point. Leave out the arm option.")
        header, positions = self._columns(tables)
        namer, found = _Namer(self._space, header, positions, layout), {}
        kept = RowFilter(header, layout, none, LeftOutRows())
        for line, cells in kept.rows():
            try:
                found[namer.name(cells, line)] = True
            except FileError:
                if not (kept.excuses(cells, line) or layout.unknown_arms == "skip"):
                    raise
            if len(found) > MOST_POINTS:
                cause = f"there are more than {MOST_POINTS:,} distinct points. Round the values."
                raise FileError(cause, line)
        self.points += found
        return replace(header, table=replace(header.table, rows=namer.rows))

    def _columns(self, tables: Sequence[Table]) -> tuple[Header, list[int]]:
        """The header, and each parameter's column in it, or none if the points are named."""
        layout, none, names = self._layout, Arms(()), list(self._space.root)
        try:
            header = find_header(tables, layout, none)
            if (
                layout.arm_column
                or header.counted is not None
                or not Names(header.names).find(names[0])
            ):
                return header, []
        except FileError:
            if layout.arm_column:
                raise
        try:
            header = find_header(tables, layout.model_copy(update={"arm_column": names[0]}), none)
        except FileError as error:
            if " Pass arm_column" not in str(error):
                raise
            advice = f"It needs a column of rewards, and one for each of {listed(names)}."
            raise FileError(f"{str(error).rpartition(' Pass ')[0]} {advice}") from None
        positions, index = [], Names(header.names)
        for name in names:
            if len(matches := index.find(name)) != 1:
                raise FileError(
                    f"exactly one column must be named {quoted(name)}.", header.line or 1
                )
            if matches[0] in (*header.number_positions, header.unit):
                raise FileError(
                    f"{quoted(name)} is a parameter, and would also be read as the rewards, their "
                    "count or the unit. Pass reward_column or unit_column.",
                    header.line or 1,
                )
            positions += matches
        return header, positions


class _Namer:
    def __init__(self, space: Space, header: Header, positions: list[int], layout: Layout) -> None:
        assert header.arm is not None
        self._space, self._header, self._arm, self._positions = space, header, header.arm, positions
        # The parameters' columns help to settle the decimal mark.
        pairs = zip(positions, space.parameters, strict=False)
        numeric = [position for position, parameter in pairs if parameter.choices is None]
        wider = replace(header, arm_by_position=dict.fromkeys(numeric, 0))
        convention = Convention(wider, layout.decimal)
        self._numbers = {
            each: NumberColumn(header.names[each], each, convention) for each in numeric
        }
        self._cache: dict[tuple[str, ...], str] = {}

    def name(self, cells: list[str], line: int) -> str:
        key = tuple(cells[position] for position in self._positions or [self._arm])
        if (name := self._cache.get(key)) is None:
            try:
                name = self._space.name(self._values(key, line))
            except PointError as error:
                column = error.parameter if self._positions else self._header.names[self._arm]
                cure = "Correct it, or pass unknown_arms=skip to leave such rows out."
                raise FileError(f"{error}. {cure}", line, column) from None
            if len(self._cache) < _CACHED_ROWS:
                self._cache[key] = name
        return name

    def _values(self, cells: tuple[str, ...], line: int) -> dict[str, Value]:
        if not self._positions:
            return self._space.values(cells[0].strip().removeprefix("'"))
        values: dict[str, Value] = {}
        for (name, parameter), position, cell in zip(
            self._space.root.items(), self._positions, cells, strict=True
        ):
            if parameter.choices is not None:
                values[name] = parameter.chosen(cell.strip())
            elif (number := self._numbers[position].read(cell, line)) is not None:
                values[name] = float(number)
        return values

    def rows(self) -> Rows:
        """A row with no point, such as a total, stays as it is."""
        with closing(self._header.table.rows()) as rows:
            for line, cells in rows:
                if line > self._header.line:
                    try:
                        name = self.name(cells, line)
                        cells = [*cells[: self._arm], name, *cells[self._arm + 1 :]]
                    except (FileError, IndexError):
                        pass
                yield line, cells
