"""Parquet files. pyarrow is imported late, because most processes never see one."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, BinaryIO

from trackstop.transfer.files.errors import FileError
from trackstop.transfer.files.formats.table import (
    MAX_COLUMNS,
    Rows,
    Table,
    TypedNumber,
    too_many_columns,
)

SIGNATURE = b"PAR1"
# A few bytes can stand for a long run of one value, so the file's own size limits nothing.
MAX_CELLS = 250_000_000
MAX_UNPACKED_BYTES = 2 * 2**30
MAX_BATCH_BYTES = 64 * 2**20

_CELLS_AT_ONCE = 50_000
_PANDAS_INDEX = re.compile(r"__index_level_\d+__")
_NOT_FINITE = frozenset({"nan", "inf", "-inf"})


def parquet_table(stream: BinaryIO) -> Table:
    import pyarrow.parquet

    with _reporting_damage():
        metadata = pyarrow.parquet.read_metadata(stream)
        groups = [metadata.row_group(number) for number in range(metadata.num_row_groups)]
        if metadata.num_columns > MAX_COLUMNS:
            raise too_many_columns(1)
        if sum(group.num_rows for group in groups) * metadata.num_columns > MAX_CELLS:
            raise FileError(f"The file has more than the limit of {MAX_CELLS:,} cells. Split it.")
        if sum(group.total_byte_size for group in groups) > MAX_UNPACKED_BYTES:
            raise _too_large()
    return Table("parquet", partial(_rows, stream, metadata))


def _rows(stream: BinaryIO, metadata: Any) -> Rows:
    """The names are row 0, so that the file's own rows are numbered from 1."""
    import pyarrow.parquet

    with _reporting_damage():
        fields = list(metadata.schema.to_arrow_schema())
        yield 0, [_PANDAS_INDEX.sub("", field.name) for field in fields]
        # Text is left in its dictionary until its size is known.
        texts = [field.name for field in fields if _is_text(field.type)]
        file = pyarrow.parquet.ParquetFile(
            stream, metadata=metadata, read_dictionary=texts, buffer_size=1 << 16, pre_buffer=False
        )
        readable = [field.name for field in fields if not pyarrow.types.is_nested(field.type)]
        size, line, unpacked = max(_CELLS_AT_ONCE // max(len(fields), 1), 1), 0, 0
        for batch in file.iter_batches(size, columns=[*dict.fromkeys(readable)], use_threads=False):
            text_bytes = sum(map(_text_bytes, batch.columns))
            unpacked += text_bytes
            if text_bytes > MAX_BATCH_BYTES or unpacked > MAX_UNPACKED_BYTES:
                raise _too_large()
            columns = [
                ["[…]"] * len(batch)
                if pyarrow.types.is_nested(field.type)
                else _cells(batch.column(batch.schema.names.index(field.name)))
                for field in fields
            ]
            for cells in zip(*columns, strict=True):
                line += 1
                yield line, list(cells)


def _is_text(kind: Any) -> bool:
    from pyarrow import types

    tests = (types.is_string, types.is_large_string, types.is_binary, types.is_large_binary)
    return any(test(kind) for test in tests)


def _text_bytes(column: Any) -> int:
    from pyarrow import compute, types

    if not (types.is_dictionary(column.type) and _is_text(column.type.value_type)):
        return 0
    lengths = compute.binary_length(column.dictionary).take(column.indices)
    return compute.sum(lengths).as_py() or 0


def _cells(column: Any) -> list[str]:
    """Arrow writes the numbers, so that a 32-bit 0.1 stays 0.1."""
    import pyarrow
    from pyarrow import types

    if types.is_dictionary(column.type):
        column = column.dictionary_decode()
    try:
        texts = column.cast(pyarrow.string()).to_pylist()
    except (pyarrow.ArrowInvalid, pyarrow.ArrowNotImplementedError):
        # Such as ids that are stored as raw bytes, which must still differ from each other.
        texts = [None if each is None else _as_text(each) for each in column.to_pylist()]
    if any(test(column.type) for test in (types.is_integer, types.is_floating, types.is_decimal)):
        return [TypedNumber(t) if t and t not in _NOT_FINITE else t or "" for t in texts]
    return [text or "" for text in texts]


def _as_text(value: object) -> str:
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)


def _too_large() -> FileError:
    return FileError(
        f"The file unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 30} GiB, or of "
        f"{MAX_BATCH_BYTES >> 20} MiB of text in {_CELLS_AT_ONCE:,} cells. Leave out the columns "
        "that are not needed."
    )


@contextmanager
def _reporting_damage() -> Iterator[None]:
    import pyarrow

    try:
        yield
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
        raise FileError("The file is a damaged, incomplete or encrypted Parquet file.") from error
