"""Finds the header row, and in it the columns to read."""

from collections.abc import Callable, Collection, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import cached_property
from itertools import dropwhile, islice

from trackstop.transfer.files.cells.arms import Arms
from trackstop.transfer.files.cells.days import DayReader, day_first
from trackstop.transfer.files.cells.names import (
    Names,
    folded,
    from_spreadsheet_text,
    spreadsheet_text,
)
from trackstop.transfer.files.cells.numerals import is_number
from trackstop.transfer.files.columns.arm_columns import check_arm_columns, may_be_data, row_of_arms
from trackstop.transfer.files.errors import FileError, Question, listed, quoted
from trackstop.transfer.files.formats.delimited import LongCellError
from trackstop.transfer.files.formats.table import Row, Rows, Table
from trackstop.transfer.files.layout import Layout
from trackstop.transfer.files.questions.ids import names_a_unit

MAX_HEADER_ROW = 50

_ROWS_SEARCHED = 1000  # Empty ones included.
_MOST_LIKELY_UNITS = 4
_EXPORT_COLUMNS = {"record", "sequence", "counted"}


@dataclass(frozen=True)
class Header:
    """A table's header row, and the position in it of each column that is read."""

    table: Table
    line: int
    names: list[str]
    arm: int | None = None
    reward: int | None = None
    count: int | None = None
    sum_squares: int | None = None
    weight: int | None = None
    unit: int | None = None
    # Set only for the service's own export.
    record: int | None = None
    counted: int | None = None
    # Set only for one column per arm: the arm at each position.
    arm_by_position: dict[int, int] = field(default_factory=dict)
    # Columns whose names suggest a unit's id. They are only checked for repeats.
    likely_units: tuple[int, ...] = ()
    # Set only for a space: the parameter at each position, and how to tell an unfinished trial.
    parameters: dict[int, str] = field(default_factory=dict)
    state: int | None = None
    is_unfinished: Callable[[list[str], int], bool] | None = None
    # Set only for a file that is cut into periods: the column of days, and how to read them.
    period: int | None = None
    read_day: DayReader = field(default_factory=lambda: day_first)

    @cached_property
    def units(self) -> int | None:
        """The column that says how many units a row stands for, as a count or as a weight."""
        return self.count if self.weight is None else self.weight

    @property
    def number_positions(self) -> list[int]:
        named = (self.reward, self.units, self.sum_squares)
        return [*self.arm_by_position, *(each for each in named if each is not None)]

    @cached_property
    def id_positions(self) -> tuple[int, ...]:
        """The columns in which a repeated value may be a repeated unit."""
        return self.likely_units if self.unit is None else (self.unit, *self.likely_units)

    def unescaped(self, cell: str) -> str:
        """The text of a cell, without the apostrophes that the service's CSV export adds."""
        return from_spreadsheet_text(cell) if self._escapes else cell

    def escaped(self, text: str) -> str:
        return spreadsheet_text(text) if self._escapes else text

    @cached_property
    def _escapes(self) -> bool:
        return self.counted is not None and self.table.format != "json_lines"

    def body(self) -> Rows:
        with closing(self.table.rows()) as rows:
            yield from dropwhile(lambda row: row[0] <= self.line, rows)


def find_header(
    tables: Sequence[Table], layout: Layout, arms: Arms, *, needs_arm: bool = True
) -> Header:
    found: list[Header] = []
    tops: list[tuple[Table, list[Row]]] = []
    damage: list[FileError] = []
    required = _required(layout, needs_arm=needs_arm)
    for table in tables:
        top = _top_rows(table, damage)
        header = None if layout.arms_in else _named_columns(table, top, layout, required)
        if header := header or _arm_columns(table, top, layout, arms):
            found.append(header)
        elif top:
            tops.append((table, top))
    if len(found) > 1 and found[0].table.format == "xlsx":
        cause = (
            f"The sheets {listed([each.table.sheet or '' for each in found])} all hold outcomes."
        )
        raise Question(cause, "Pass sheet to choose one.", ("sheet",))
    if found:
        return max(found, key=lambda header: len(header.names))
    # Under a wrong delimiter, quotes look broken and a whole row looks like one long cell.
    for error in damage:
        if not isinstance(error, Question | LongCellError):
            raise error
    if damage and len(damage) == len(tables):
        raise damage[0]
    if not tops:
        raise FileError("The file is empty.")
    with_arms = [
        each for each in tops if _allows_arm_columns(layout) and row_of_arms(each[1], arms)
    ]
    table, top = max(with_arms or tops, key=lambda each: _likeness(_likeliest(*each)[1]))
    several_sheets = len(tables) > 1 and bool(table.sheet)
    row = _likeliest(table, top)
    if layout.arms_in:
        raise FileError(f"no row names two of the arms {listed(arms.names)}.", row[0] or 1)
    raise _no_header(table, row, required, several_sheets, could_be_arms=bool(with_arms))


def _likeliest(table: Table, top: list[Row]) -> Row:
    return top[0] if table.has_schema else max(top, key=lambda row: _likeness(row[1]))


def _top_rows(table: Table, damage: list[FileError]) -> list[Row]:
    top: list[Row] = []
    try:
        with closing(table.rows()) as rows:
            for line, cells in islice(rows, _ROWS_SEARCHED):
                if "".join(cells).strip():
                    top.append((line, cells))
                if len(top) == MAX_HEADER_ROW:
                    break
    except FileError as error:
        damage.append(error)
    return top


def _likeness(cells: list[str]) -> int:
    """A header has more words than the titles above it and the numbers below."""
    return sum(bool(cell.strip()) and not is_number(cell) for cell in cells)


def _required(layout: Layout, *, needs_arm: bool = True) -> dict[str, str]:
    """The header that each option stands for, where the file must have it."""
    has_sums = layout.sum_squares_column or layout.each_row == "sum"
    options = {
        "arm_column": None if layout.arm or not needs_arm else layout.arm_column or "arm",
        "reward_column": layout.reward_column or "reward",
        "count_column": layout.count_column or ("count" if has_sums else None),
        "sum_squares_column": layout.sum_squares_column,
        "weight_column": layout.weight_column,
        "unit_column": layout.unit_column,
    }
    return {option: name for option, name in options.items() if name is not None}


def _row_naming(required: Collection[str], top: list[Row]) -> Row | None:
    # A title can hold the names too, so take the fullest such row above the first numbers.
    fitting: list[Row] = []
    for line, cells in top:
        if fitting and any(map(is_number, cells)):
            break
        if all(map(Names(cells).find, required)):
            fitting.append((line, cells))
    return max(fitting, key=lambda row: sum(map(bool, row[1])), default=None)


def _named_columns(
    table: Table, top: list[Row], layout: Layout, required: dict[str, str]
) -> Header | None:
    row = _row_naming(required.values(), top[:1] if table.has_schema else top)
    if row is None:
        return None
    line, cells = row
    index = Names(cells)

    def position(name: str) -> int | None:
        matches = index.find(name)
        if len(matches) > 1:
            numbers = " and ".join(str(match + 1) for match in matches[:2])
            raise FileError(
                f"columns {numbers} are both named {quoted(name)}. Rename one.", line or 1
            )
        return matches[0] if matches else None

    is_export = set(map(folded, cells)) >= _EXPORT_COLUMNS
    arm = position(layout.arm_column or "arm")
    reward = position(layout.reward_column or "reward")
    weight = position(layout.weight_column) if layout.weight_column else None
    count = sum_squares = None
    # Beside a reward column of the user's choosing, `count` could be a count of anything.
    may_be_sums = layout.reward_column is None and weight is None and layout.each_row != "unit"
    if "count_column" in required or may_be_sums or (is_export and weight is None):
        count = position(layout.count_column or "count")
    if count is not None:
        sum_squares = position(layout.sum_squares_column or "sum_squares")
        if sum_squares is None:
            sum_squares = position("sum squares")
    unit = position(required["unit_column"]) if "unit_column" in required else None
    used = [each for each in (arm, reward, count, sum_squares, weight, unit) if each is not None]
    if twice := [cells[each] for each in used if used.count(each) > 1]:
        raise FileError(f"The options use the column {quoted(twice[0])} for two things.")
    names, likely = [cell.strip() for cell in cells], []
    if is_export:
        unit = None  # The service has already decided which of a unit's rows count.
    elif unit is None:
        unit = next((each for each in index.find("unit") if each not in used), None)
        others = (at for at in range(len(names)) if at != unit and at not in used)
        likely = [at for at in others if names_a_unit(names[at])][:_MOST_LIKELY_UNITS]
    if layout.repeats is not None:
        if unit is None and layout.repeats != "separate" and not is_export:
            unit = _only_unit(likely, names, line)
        likely = []
    marks = (position("record"), position("counted")) if is_export else (None, None)
    columns = (arm, reward, count, sum_squares, weight, unit, *marks)
    return Header(table, line, names, *columns, likely_units=tuple(likely))


def _only_unit(likely: list[int], names: list[str], line: int) -> int:
    if len(likely) == 1:
        return likely[0]
    if likely:
        cause = f"the unit could be in any of {listed([names[each] for each in likely])}."
    else:
        cause = f"no column is named 'unit'. The headers are {listed([*filter(None, names)])}."
    raise Question(cause, "Pass unit_column.", ("unit_column",), line or 1, headers=names)


def _allows_arm_columns(layout: Layout) -> bool:
    named = layout.arm or layout.arm_column or layout.reward_column
    return not named and len(_required(layout)) == 2 and layout.repeats in (None, "separate")


def _arm_columns(table: Table, top: list[Row], layout: Layout, arms: Arms) -> Header | None:
    found = row_of_arms(top[:1] if table.has_schema else top, arms)
    if found is None or not _allows_arm_columns(layout):
        return None
    index, arm_by_position = found
    is_certain = layout.arms_in or table.has_schema
    if not is_certain and may_be_data(top, index, list(arm_by_position), arms):
        return None
    check_arm_columns(top[index:], arm_by_position, arms)
    line, cells = top[index]
    return Header(table, line, [cell.strip() for cell in cells], arm_by_position=arm_by_position)


def _no_header(
    table: Table, row: Row, required: dict[str, str], several_sheets: bool, could_be_arms: bool
) -> Question:
    line, cells = row
    index = Names(cells)
    missing = {option: name for option, name in required.items() if not index.find(name)}
    advice, options = " and ".join(missing), list(missing)
    if "arm_column" in missing:
        advice += " (for a one-arm file, arm in place of arm_column)"
        options.append("arm")
    if could_be_arms and not table.has_schema:
        advice += ", or arms_in=header if each arm has a column under its own name"
        options.append("arms_in")
    if several_sheets:
        advice += ", or sheet if the outcomes are on another"
        options.append("sheet")
    on_sheet = f" on sheet {quoted(table.sheet)}" if table.sheet else ""
    headers = [cell.strip() for cell in cells if cell.strip()]
    cause = (
        f"no column is named {' or '.join(map(quoted, missing.values()))}. The headers{on_sheet} "
        f"are {listed(headers)}."
    )
    return Question(cause, f"Pass {advice}.", options, line or 1, headers=headers)
