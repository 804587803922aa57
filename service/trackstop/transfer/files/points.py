"""Reads a file whose rows are at points of a space, which are found in the file itself.

Each row gives its point in a column for each parameter or, as an export does, by name in the arm
column. Either way the rest of the reader then sees a table with the names in its arm column.
"""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import BinaryIO

from trackstop.kinds.space.surrogate.space.parameter import Value
from trackstop.kinds.space.surrogate.space.space import MOST_POINTS, PointError, Space
from trackstop.transfer.files.cells.arms import SKIP_ADVICE, Arms
from trackstop.transfer.files.cells.names import folded
from trackstop.transfer.files.cells.numerals import MISSING
from trackstop.transfer.files.columns.header import Header, find_header
from trackstop.transfer.files.columns.numbers import Convention, NumberColumn
from trackstop.transfer.files.columns.parameters import (
    columns_for,
    is_unfinished,
    parameter_positions,
    state_position,
)
from trackstop.transfer.files.errors import FileError, Question
from trackstop.transfer.files.formats.table import UNCALCULATED, Rows, Table
from trackstop.transfer.files.layout import Layout
from trackstop.transfer.files.reader import Outcomes
from trackstop.transfer.files.rows.left_out import LeftOutRows
from trackstop.transfer.files.rows.row_filter import RowFilter
from trackstop.transfer.files.rows.totals import LABELS

_CACHED_ROWS = 20_000


class PointOutcomes(Outcomes):
    """An outcome's arm is a position in `points`, which is filled before the first comes."""

    def __init__(self, stream: BinaryIO, layout: Layout, space: Space) -> None:
        self.points: list[str] = []
        self._space = space
        super().__init__(stream, layout, self.points)

    def _find_header(self, tables: Sequence[Table]) -> Header:
        layout = self._layout
        if layout.arm is not None:
            raise FileError("A space's file gives each row's point. Leave out the arm option.")
        header = self._columns(tables)
        namer, found = _Namer(self._space, header, layout), {}
        # Rows of totals can be told apart only once the points are known.
        with_totals = layout.model_copy(update={"total_rows": "count"})
        kept = RowFilter(header, with_totals, Arms(()), LeftOutRows())
        for line, cells in kept.rows():
            try:
                found[namer.name(cells, line)] = True
            except FileError:
                rest = namer.without_choices(cells)
                is_total = layout.total_rows != "count" and not LABELS.isdisjoint(rest)
                skips = layout.unknown_arms == "skip" and UNCALCULATED not in cells
                if not (
                    is_total or skips or namer.has_no_reward(cells) or kept.excuses(rest, line)
                ):
                    raise
            if len(found) > MOST_POINTS:
                cause = f"there are more than {MOST_POINTS:,} distinct points. Round the values."
                raise FileError(cause, line)
        self.points += found
        return replace(header, table=replace(header.table, rows=namer.rows))

    def _columns(self, tables: Sequence[Table]) -> Header:
        """The header, with each parameter's column in it unless the points are named."""
        layout, names = self._layout, list(self._space.root)
        header = find_header(tables, layout, Arms(()), needs_arm=layout.arm_column is not None)
        is_named = layout.arm_column or (
            header.arm is not None
            and (header.counted is not None or not columns_for(header, names[0], layout))
        )
        if not is_named:
            positions = parameter_positions(header, names, layout)
            header = replace(
                header,
                arm=positions[0],
                parameters=dict(zip(positions, names, strict=True)),
                likely_units=tuple(each for each in header.likely_units if each not in positions),
            )
        header = replace(header, state=state_position(header, header.parameters))
        return replace(header, is_unfinished=partial(is_unfinished, header, layout))


class _Namer:
    def __init__(self, space: Space, header: Header, layout: Layout) -> None:
        assert header.arm is not None
        self._space, self._header, self._arm = space, header, header.arm
        self._empty_is_zero = layout.empty == "zero"
        self._positions = list(header.parameters)
        # The parameters' columns help to settle the decimal mark.
        pairs = zip(self._positions, space.parameters, strict=False)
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
                at = {each: at for at, each in self._header.parameters.items()}
                column = self._header.names[at.get(error.parameter or "", self._arm)]
                raise Question(f"{error}.", SKIP_ADVICE, ("unknown_arms",), line, column) from None
            if len(self._cache) < _CACHED_ROWS:
                self._cache[key] = name
        return name

    def _values(self, cells: tuple[str, ...], line: int) -> dict[str, Value]:
        if not self._positions:
            return self._space.values(self._header.unescaped(cells[0].strip()).removeprefix("'"))
        values: dict[str, Value] = {}
        for (name, parameter), position, cell in zip(
            self._space.root.items(), self._positions, cells, strict=True
        ):
            if parameter.choices is not None:
                values[name] = parameter.chosen(cell.strip())
            elif (number := self._numbers[position].read(cell, line)) is not None:
                values[name] = float(number)
        return values

    def has_no_reward(self, cells: list[str]) -> bool:
        """Such a row is left out wherever it lies: a fit often fails for its invalid values."""
        position = self._header.reward
        if position is None or position >= len(cells) or self._empty_is_zero:
            return False
        return folded(cells[position]) in MISSING

    def without_choices(self, cells: list[str]) -> list[str]:
        """A row that is at no point, with its choices hidden: "mean" is then no label of totals."""
        hidden = {
            position
            for position, parameter in zip(self._positions, self._space.parameters, strict=False)
            if position < len(cells)
            and parameter.choices is not None
            and parameter.chosen(cells[position].strip()) in parameter.choices
        }
        return ["…" if position in hidden else cell for position, cell in enumerate(cells)]

    def rows(self) -> Rows:
        """Each row with its point's name in the arm column, and the other parameters emptied."""
        with closing(self._header.table.rows()) as rows:
            for line, cells in rows:
                if line > self._header.line:
                    try:
                        name = self.name(cells, line)
                    except (FileError, IndexError):
                        cells = self.without_choices(cells)
                        if self.has_no_reward(cells) and self._arm < len(cells):
                            cells[self._arm] = ""
                    else:
                        cells = ["" if at in self._positions else c for at, c in enumerate(cells)]
                        cells[self._arm] = self._header.escaped(name)
                yield line, cells
