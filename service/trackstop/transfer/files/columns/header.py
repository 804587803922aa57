"""Finds the header row, and in it the columns to read."""

from collections.abc import Collection, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import cached_property
from itertools import dropwhile, islice

from trackstop.transfer.files.cells.arms import Arms
from trackstop.transfer.files.cells.names import Names, folded
from trackstop.transfer.files.cells.numerals import is_number
from trackstop.transfer.files.errors import FileError, listed, quoted
from trackstop.transfer.files.formats.table import Row, Rows, Table
from trackstop.transfer.files.layout import Layout

MAX_HEADER_ROW = 50

_ROWS_SEARCHED = 1000  # Empty ones included.
_EXPORT_COLUMNS = {"record", "sequence", "counted"}
# Numbers under these headers label the rows, and are not the rewards of a misspelt arm.
_ROW_LABELS = frozenset(
    {"", "#", "no", "no.", "id", "index", "row", "rownames", "unnamed: 0", "trial", "run"}
    | {"replicate", "observation", "date", "day", "week"}
)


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

    @cached_property
    def units(self) -> int | None:
        """The column that says how many units a row stands for, as a count or as a weight."""
        return self.count if self.weight is None else self.weight

    @property
    def number_positions(self) -> list[int]:
        named = (self.reward, self.units, self.sum_squares)
        return [*self.arm_by_position, *(each for each in named if each is not None)]

    def body(self) -> Rows:
        with closing(self.table.rows()) as rows:
            yield from dropwhile(lambda row: row[0] <= self.line, rows)


def find_header(tables: Sequence[Table], layout: Layout, arms: Arms) -> Header:
    found: list[Header] = []
    likeliest: list[tuple[Table, Row]] = []
    damage: list[FileError] = []
    for table in tables:
        top = _top_rows(table, damage)
        if header := _named_columns(table, top, layout) or _arm_columns(table, top, layout, arms):
            found.append(header)
        elif top:
            likeliest.append((table, max(top, key=lambda row: _likeness(row[1]))))
    if len(found) > 1 and found[0].table.format == "xlsx":
        sheets = listed([header.table.sheet or "" for header in found])
        raise FileError(f"The sheets {sheets} all hold outcomes. Pass sheet to choose one.")
    if found:
        return max(found, key=lambda header: len(header.names))
    # Quotes that look broken under a wrong delimiter say nothing about the file.
    if damage and len(damage) == len(tables):
        raise damage[0]
    if not likeliest:
        raise FileError("The file is empty.")
    table, row = max(likeliest, key=lambda each: _likeness(each[1][1]))
    raise _no_header(table, row, layout, several_sheets=len(tables) > 1 and bool(table.sheet))


def _top_rows(table: Table, damage: list[FileError]) -> list[Row]:
    top: list[Row] = []
    limit = 1 if table.format == "json_lines" else MAX_HEADER_ROW
    try:
        with closing(table.rows()) as rows:
            for line, cells in islice(rows, _ROWS_SEARCHED):
                if "".join(cells).strip():
                    top.append((line, cells))
                if len(top) == limit:
                    break
    except FileError as error:
        damage.append(error)
    return top


def _likeness(cells: list[str]) -> int:
    """A header has more words than the titles above it and the numbers below."""
    return sum(bool(cell.strip()) and not is_number(cell) for cell in cells)


def _required(layout: Layout) -> dict[str, str]:
    """The header that each option stands for, where the file must have it."""
    has_sums = layout.sum_squares_column or layout.each_row == "sum"
    merges = layout.repeats not in (None, "separate")
    options = {
        "arm_column": None if layout.arm else layout.arm_column or "arm",
        "reward_column": layout.reward_column or "reward",
        "count_column": layout.count_column or ("count" if has_sums else None),
        "sum_squares_column": layout.sum_squares_column,
        "weight_column": layout.weight_column,
        "unit_column": layout.unit_column or ("unit" if merges else None),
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


def _named_columns(table: Table, top: list[Row], layout: Layout) -> Header | None:
    required = _required(layout)
    row = _row_naming(required.values(), top)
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
    if is_export:
        unit = None  # The service has already decided which of a unit's rows count.
    elif unit is None:
        unit = next((each for each in index.find("unit") if each not in used), None)
    marks = (position("record"), position("counted")) if is_export else (None, None)
    names = [cell.strip() for cell in cells]
    return Header(table, line, names, arm, reward, count, sum_squares, weight, unit, *marks)


def _arm_columns(table: Table, top: list[Row], layout: Layout, arms: Arms) -> Header | None:
    if layout.arm or layout.arm_column or layout.reward_column or len(_required(layout)) > 2:
        return None
    for index, (line, cells) in enumerate(top):
        matches = ((position, arms.find(cell)) for position, cell in enumerate(cells))
        arm_by_position = {position: arm for position, arm in matches if arm is not None}
        if len(set(arm_by_position.values())) < 2:
            continue
        # With arms named 0 and 1, a row of data under some other header would fit as well.
        if all(is_number(cells[position]) for position in arm_by_position) and any(
            sum(map(bool, above)) >= sum(map(bool, cells)) for _, above in top[:index]
        ):
            return None
        names = [cell.strip() for cell in cells]
        header = Header(table, line, names, arm_by_position=arm_by_position)
        _check_arm_columns(header, arms)
        return header
    return None


def _check_arm_columns(header: Header, arms: Arms) -> None:
    seen: set[int] = set()
    for position, arm in header.arm_by_position.items():
        if arm in seen:
            raise FileError("this arm has two columns.", header.line or 1, header.names[position])
        seen.add(arm)
    others = [
        position
        for position, name in enumerate(header.names)
        if position not in header.arm_by_position and folded(name) not in _ROW_LABELS
    ]
    if not others:
        return
    with closing(header.body()) as rows:
        sample = [cells for _, cells in islice(rows, MAX_HEADER_ROW)]
    for position in others:
        values = [cells[position] for cells in sample if any(cells[position : position + 1])]
        if 2 * sum(map(is_number, values)) > len(values):
            raise FileError(
                f"the other headers are arms, but {arms.error(header.names[position])} Rename or "
                "delete the column, or import one column at a time with arm and reward_column.",
                header.line or 1,
            )


def _no_header(table: Table, row: Row, layout: Layout, *, several_sheets: bool) -> FileError:
    line, cells = row
    index = Names(cells)
    missing = {option: name for option, name in _required(layout).items() if not index.find(name)}
    advice = " and ".join(missing)
    if "arm_column" in missing:
        advice += " (for a one-arm file, arm in place of arm_column)"
    if several_sheets:
        advice += ", or sheet if the outcomes are on another"
    on_sheet = f" on sheet {quoted(table.sheet)}" if table.sheet else ""
    return FileError(
        f"no column is named {' or '.join(map(quoted, missing.values()))}. The headers{on_sheet} "
        f"are {listed([cell.strip() for cell in cells if cell.strip()])}. Pass {advice}.",
        line or 1,
    )
