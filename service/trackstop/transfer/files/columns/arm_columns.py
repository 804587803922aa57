"""Recognises a header whose cells are the arms' names, with each arm's rewards below it."""

from collections.abc import Sequence

from trackstop.transfer.files.cells.arms import Arms
from trackstop.transfer.files.cells.names import folded
from trackstop.transfer.files.cells.numerals import is_number
from trackstop.transfer.files.errors import FileError, Question, quoted
from trackstop.transfer.files.formats.table import Row

# Numbers under these headers label the rows, and are not the rewards of a misspelt arm.
_ROW_LABELS = frozenset(
    {"", "#", "no", "no.", "id", "index", "row", "rownames", "unnamed: 0", "trial", "run"}
    | {"replicate", "observation", "date", "day", "week"}
)


def row_of_arms(top: Sequence[Row], arms: Arms) -> tuple[int, dict[int, int]] | None:
    """The index of the first row that names two arms or more, and the arm at each position."""
    for index, (_, cells) in enumerate(top):
        matches = ((position, arms.find(cell)) for position, cell in enumerate(cells))
        arm_by_position = {position: arm for position, arm in matches if arm is not None}
        if len(set(arm_by_position.values())) >= 2:
            return index, arm_by_position
    return None


def may_be_data(top: Sequence[Row], index: int, positions: Sequence[int], arms: Arms) -> bool:
    """With arms named 0 and 1, a row that holds an arm and its reward also names two arms."""
    if index and all(is_number(top[index][1][position]) for position in positions):
        return True
    columns = (_filled(top[index + 1 :], position) for position in positions)
    return any(2 * sum(arms.find(c) is not None for c in cells) > len(cells) for cells in columns)


def check_arm_columns(top: Sequence[Row], arm_by_position: dict[int, int], arms: Arms) -> None:
    """`top` is the header and the first rows below it."""
    line, names = top[0]
    seen: set[int] = set()
    for position, arm in arm_by_position.items():
        if arm in seen:
            raise FileError("this arm has two columns.", line or 1, names[position].strip())
        seen.add(arm)
    for position, name in enumerate(names):
        if position in arm_by_position or folded(name) in _ROW_LABELS:
            continue
        values = _filled(top[1:], position)
        if 2 * sum(map(is_number, values)) > len(values):
            raise Question(
                f"the other headers are arms, but {arms.why_not(name.strip())}",
                f"Rename or delete the column {quoted(name.strip())}, or import one column at a "
                "time with arm and reward_column.",
                ("arm", "reward_column"),
                line or 1,
                headers=names,
            )


def _filled(rows: Sequence[Row], position: int) -> list[str]:
    return [cells[position] for _, cells in rows if any(cells[position : position + 1])]
