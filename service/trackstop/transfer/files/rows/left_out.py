"""The count of rows that gave no outcome."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

LINES_KEPT = 5


class Cause(StrEnum):
    EMPTY_REWARD = "empty_reward"
    TOTAL_ROW = "total_row"
    ZERO_COUNT = "zero_count"
    ABOVE_HEADER = "above_header"
    REPEATED_HEADER = "repeated_header"
    COMMENT = "comment"
    EMPTY_ROW = "empty_row"
    NOT_COUNTED = "not_counted"
    UNKNOWN_ARM = "unknown_arm"
    REPEATED_UNIT = "repeated_unit"
    UNFINISHED = "unfinished"


@dataclass(frozen=True)
class LeftOut:
    """How many rows were left out for one cause, and the lines of the first few."""

    cause: Cause
    rows: int = 0
    lines: tuple[int, ...] = ()


class LeftOutRows:
    def __init__(self) -> None:
        self._rows: dict[Cause, int] = {}
        self._lines: dict[Cause, list[int]] = {}

    def add(self, cause: Cause, line: int) -> None:
        self.add_many(cause, 1, (line,))

    def add_many(self, cause: Cause, rows: int, lines: Iterable[int]) -> None:
        self._rows[cause] = self._rows.get(cause, 0) + rows
        kept = self._lines.setdefault(cause, [])
        for line in lines:
            if (len(kept) < LINES_KEPT or line < kept[-1]) and line not in kept:
                kept[:] = sorted([*kept, line])[:LINES_KEPT]

    def report(self) -> tuple[LeftOut, ...]:
        return tuple(
            LeftOut(cause, self._rows[cause], tuple(self._lines[cause]))
            for cause in Cause
            if cause in self._rows
        )
