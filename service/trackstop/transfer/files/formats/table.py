"""What every format is reduced to: numbered rows of text that can be read more than once."""

import io
from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import Any, BinaryIO, Literal

from trackstop.transfer.files.errors import FileError

# As wide as a spreadsheet, which leaves room for one column for each of 10,000 arms.
MAX_COLUMNS = 16_384
# A few bytes can stand for thousands of empty cells, each of which costs time.
MAX_OMITTED_CELLS = 100_000_000
# Stands for a formula that was never calculated. It is not an empty cell.
UNCALCULATED = "#UNCALCULATED!"

Row = tuple[int, list[str]]
Rows = Generator[Row, None, None]


class TypedNumber(str):
    """A cell that its format stores as a number, so that no decimal convention applies to it."""

    __slots__ = ()


@dataclass(frozen=True)
class Table:
    """One way to see a file as rows: with one delimiter, or on one sheet."""

    format: Literal["delimited", "json_lines", "parquet", "xlsx"]
    rows: Callable[[], Rows]
    delimiter: str | None = None
    sheet: str | None = None

    @property
    def has_schema(self) -> bool:
        """Whether the format itself names the columns, which then come as row 0."""
        return self.format in ("json_lines", "parquet")


def uncalculated(line: int, column: str) -> FileError:
    cause = (
        "this formula has no stored value. Open and save the workbook to calculate its formulas."
    )
    return FileError(cause, line, column)


def too_many_columns(line: int) -> FileError:
    return FileError(f"there are more columns than the limit of {MAX_COLUMNS:,}.", line)


def too_sparse(line: int) -> FileError:
    return FileError(
        f"short rows leave out more cells than the limit of {MAX_OMITTED_CELLS:,}. "
        "Delete the columns that are not needed.",
        line,
    )


def reopen(stream: BinaryIO) -> BinaryIO:
    """Give a reader with a position of its own, which leaves the stream open when it closes."""
    return io.BufferedReader(_Cursor(stream), buffer_size=1 << 16)


class _Cursor(io.RawIOBase):
    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        self._position = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._stream.seek(self._position)
        data = self._stream.read(len(buffer))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)
