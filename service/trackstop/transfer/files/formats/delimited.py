"""CSV and TSV."""

import csv
import re
from collections.abc import Iterator
from functools import partial
from typing import BinaryIO, TextIO

from trackstop.transfer.files.errors import FileError, Question
from trackstop.transfer.files.formats.table import MAX_COLUMNS, Rows, Table, too_many_columns
from trackstop.transfer.files.formats.text import (
    MAX_LINE_LENGTH,
    bounded_lines,
    line_too_long,
    open_text,
)

# A one-column header fits them all, and the first wins: it must not be the comma, which
# would cut 1,5 in two.
_DELIMITERS = ";\t,|"
_DECLARED_DELIMITER = re.compile(r'"?sep=([^\w"\r\n ])"?[ ,;\t]*[\r\n]', re.IGNORECASE)


class LongCellError(FileError):
    """A cell is too long, which may only mean that the delimiter is another."""


def delimited_tables(
    stream: BinaryIO, encoding: str, opening: str, quotes: str | None
) -> list[Table]:
    """Offer the file under each likely delimiter; the header decides between them."""
    declared = _DECLARED_DELIMITER.match(opening)
    return [
        Table("delimited", partial(_rows, stream, encoding, delimiter, quotes), delimiter=delimiter)
        for delimiter in (declared[1] if declared else _DELIMITERS)
    ]


class _Lines:
    """Feeds the csv module, and bounds a row even when quotes spread it over many lines."""

    def __init__(self, text: TextIO) -> None:
        self._text = text
        self.row_start = 1
        self.row: list[str] = []
        """The lines of the row that is being read."""

    def __iter__(self) -> Iterator[str]:
        length = 0
        for number, line in enumerate(bounded_lines(self._text), 1):
            length = len(line) + (0 if number == self.row_start else length)
            if length > MAX_LINE_LENGTH:
                raise line_too_long(self.row_start)
            self.row.append(line)
            yield line


def _rows(stream: BinaryIO, encoding: str, delimiter: str, quotes: str | None) -> Rows:
    with open_text(stream, encoding) as text:
        lines, width = _Lines(text), 0
        # Without strict, one stray quote silently swallows every row up to the next.
        reader = csv.reader(
            lines,
            delimiter=delimiter,
            quoting=csv.QUOTE_NONE if quotes == "literal" else csv.QUOTE_MINIMAL,
            skipinitialspace=True,
            strict=True,
        )
        while True:
            line = lines.row_start = reader.line_num + 1
            lines.row.clear()
            try:
                cells = next(reader)
            except StopIteration:
                return
            except csv.Error as error:
                if reader.line_num > line:
                    raise _bad_quoting(line, error) from error
                cells = _split_leniently(lines.row[-1] if lines.row else "", delimiter, line)
            if len(cells) > MAX_COLUMNS:
                raise too_many_columns(line)
            if len(lines.row) > 1 or len(cells) < width:
                if quotes is None and _reads_without_quotes(lines.row, delimiter, cells, width):
                    raise _doubtful_quotes(line, reader.line_num)
            else:
                width = len(cells)
            yield line, cells


def _reads_without_quotes(lines: list[str], delimiter: str, cells: list[str], width: int) -> bool:
    """Whether two stray quotes, such as inch marks, may have joined whole rows or cells.

    `cells` is what the lines give with their quotes, and `width` is that of the widest row so far.
    """
    first, *later = (line.count(delimiter) + 1 for line in lines)
    if not later:
        return first == width and '"' in lines[0]
    return len(cells) > 1 and min(first, max(later)) >= min(len(cells), width or len(cells))


def _doubtful_quotes(line: int, last: int) -> Question:
    joined = f"lines {line} to {last} into one row" if last > line else "two cells into one"
    return Question(
        f"a pair of quotes joins {joined}, but the text also fits the table without them.",
        "Pass quotes=literal if quotes are ordinary text in this file, or quotes=enclosing if "
        "they enclose a cell.",
        ("quotes",),
        line,
    )


def _split_leniently(text: str, delimiter: str, line: int) -> list[str]:
    """Accept text after a closing quote, as in `"blue" ,1`, where it can hide no other row."""
    try:
        ended = text.rstrip("\r\n") + "\n"
        cells = next(csv.reader([ended], delimiter=delimiter, skipinitialspace=True))
    except csv.Error as error:
        raise _bad_quoting(line, error) from error
    if cells[-1].endswith("\n"):
        raise _bad_quoting(line)
    return cells


def _bad_quoting(line: int, error: csv.Error | None = None) -> FileError:
    if "field limit" in str(error):
        return LongCellError(
            f"a cell is longer than the limit of {csv.field_size_limit():,} characters, "
            "or a quote that opens here is never closed.",
            line,
        )
    return Question(
        "a quote that opens here is not closed.",
        'Inside a quoted cell, write " as "". If no cell is quoted, pass quotes=literal.',
        ("quotes",),
        line,
        suggested={"quotes": "literal"},
    )
