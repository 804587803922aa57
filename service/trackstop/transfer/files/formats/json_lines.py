"""JSON Lines: one object on each line, whose keys are the columns."""

import json
from collections.abc import Iterator
from functools import partial
from typing import BinaryIO

from trackstop.transfer.files.errors import FileError, quoted
from trackstop.transfer.files.formats.table import (
    MAX_COLUMNS,
    MAX_OMITTED_CELLS,
    Rows,
    Table,
    TypedNumber,
    too_many_columns,
    too_sparse,
)
from trackstop.transfer.files.formats.text import (
    MAX_LINE_LENGTH,
    bounded_lines,
    line_too_long,
    open_text,
)

# Numbers keep their digits: a float would round them, and turn 1e999 into infinity.
_DECODER = json.JSONDecoder(parse_float=TypedNumber, parse_int=TypedNumber, parse_constant=str)


def json_lines_table(stream: BinaryIO, encoding: str) -> Table:
    # Writers drop null fields, so a key such as `count` can first appear on any line.
    keys: dict[str, None] = {}
    cells = 0
    for line, record in _records(stream, encoding):
        if not record.keys() <= keys.keys():
            keys.update(dict.fromkeys(record))
            if len(keys) > MAX_COLUMNS:
                raise too_many_columns(line)
            if sum(map(len, keys)) > MAX_LINE_LENGTH:
                raise FileError(
                    f"the keys so far pass the limit of {MAX_LINE_LENGTH:,} characters.", line
                )
        cells += len(record)
        if line * len(keys) - cells > MAX_OMITTED_CELLS:
            raise too_sparse(line)
    return Table("json_lines", partial(_rows, stream, encoding, list(keys)))


def _rows(stream: BinaryIO, encoding: str, keys: list[str]) -> Rows:
    positions = {key: position for position, key in enumerate(keys)}
    yield 0, keys
    for line, record in _records(stream, encoding):
        cells = [""] * len(keys)
        for key, value in record.items():
            if value is not None:
                cells[positions[key]] = value if isinstance(value, str) else _as_text(value)
        yield line, cells


def _as_text(value: object) -> str:
    if isinstance(value, bool):
        return "true" if value else "false"
    return "[…]" if isinstance(value, list) else "{…}"


def _records(stream: BinaryIO, encoding: str) -> Iterator[tuple[int, dict[str, object]]]:
    with open_text(stream, encoding) as text:
        for line, content in enumerate(bounded_lines(text), 1):
            if len(content) > MAX_LINE_LENGTH:
                raise line_too_long(line)
            # Files that were joined end to end keep their byte-order marks.
            stripped = content.lstrip("\ufeff").strip()
            is_blank = not stripped or stripped.startswith(("#", "//", "```"))
            yield line, {} if is_blank else _parse(stripped, line)


def _parse(content: str, line: int) -> dict[str, object]:
    try:
        record = _DECODER.decode(content)
    except json.JSONDecodeError as error:
        raise FileError(
            f"{quoted(content)} is not valid JSON at character {error.pos + 1} ({error.msg}). "
            "JSON Lines has one whole object on each line.",
            line,
        ) from error
    except RecursionError as error:
        raise FileError("the JSON is nested too deeply.", line) from error
    if not isinstance(record, dict):
        raise FileError(f"{quoted(content)} is not a JSON object.", line)
    return record
