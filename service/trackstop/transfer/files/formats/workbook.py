"""xlsx workbooks."""

import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import Any, BinaryIO

from trackstop.transfer.files.cells.names import Names
from trackstop.transfer.files.errors import FileError, listed, quoted
from trackstop.transfer.files.formats.table import (
    MAX_COLUMNS,
    Rows,
    Table,
    TypedNumber,
    too_many_columns,
)

MAX_UNPACKED_BYTES = 256_000_000
# Sheets are streamed, but openpyxl holds shared text and styles in memory.
MAX_SHARED_BYTES = 64_000_000
# A few bytes can address a far-off cell, and every empty one before it is then produced.
MAX_ROWS = 1_048_576
MAX_CELLS = 50_000_000

# openpyxl warns of formatting that it would lose on saving, and nothing is saved here.
warnings.filterwarnings("ignore", category=UserWarning, module=r"openpyxl\.")


@contextmanager
def workbook_tables(stream: BinaryIO, sheet: str | None) -> Iterator[list[Table]]:
    """Offer the sheet that was asked for, or else every visible one."""
    import openpyxl  # Slow to import, and most processes never see a workbook.

    with _reporting_damage():
        _check_archive(stream)
        workbook = openpyxl.load_workbook(stream, read_only=True, data_only=True, keep_links=False)
    with closing(workbook):
        sheets = workbook.worksheets
        if sheet is None:
            chosen = [each for each in sheets if each.sheet_state == "visible"]
        else:
            titles = [each.title for each in sheets]
            chosen = [sheets[position] for position in Names(titles).find(sheet)]
            if not chosen:
                raise FileError(f"No sheet is named {quoted(sheet)}. Sheets: {listed(titles)}.")
        yield [Table("xlsx", partial(_rows, each), sheet=each.title) for each in chosen]


@contextmanager
def _reporting_damage() -> Iterator[None]:
    try:
        yield
    except FileError:
        raise
    except Exception as error:
        # On a bad file, zipfile, zlib, the XML parser and openpyxl raise nearly every type.
        raise FileError(
            "The file is a damaged or incomplete xlsx workbook. Save it again, or as CSV."
        ) from error


def _check_archive(stream: BinaryIO) -> None:
    with zipfile.ZipFile(stream) as archive:
        # zipfile never unpacks more than the declared size, so these can be trusted.
        parts = [(part.filename, part.file_size) for part in archive.infolist()]
    names = {name for name, _ in parts}
    if "content.xml" in names:
        raise FileError("This is an OpenDocument (ods) file. Save it as xlsx or CSV.")
    if "xl/workbook.bin" in names:
        raise FileError("This is a binary (xlsb) workbook. Save it as xlsx or CSV.")
    if not any(name.startswith("xl/") for name in names):
        raise FileError("This is a zip archive, not an xlsx workbook. Send the table inside it.")
    if sum(size for _, size in parts) > MAX_UNPACKED_BYTES:
        raise FileError(
            f"The workbook unpacks to more than the limit of {MAX_UNPACKED_BYTES // 10**6} MB. "
            "Save the sheet as CSV."
        )
    streamed_or_unread = ("xl/worksheets/", "xl/media/", "xl/pivotCache/")
    shared = sum(size for name, size in parts if not name.startswith(streamed_or_unread))
    if shared > MAX_SHARED_BYTES:
        raise FileError(
            "The workbook's text and styles unpack to more than the limit of "
            f"{MAX_SHARED_BYTES // 10**6} MB. Save the sheet as CSV."
        )


def _rows(sheet: Any) -> Rows:
    # Some writers declare a size of one cell, and openpyxl would stop there.
    sheet.reset_dimensions()
    cells = 0
    with _reporting_damage():
        for line, values in enumerate(sheet.iter_rows(values_only=True), 1):
            cells += len(values)
            if len(values) > MAX_COLUMNS:
                raise too_many_columns(line)
            if line > MAX_ROWS or cells > MAX_CELLS:
                raise FileError(
                    f"the sheet passes the limit of {MAX_ROWS:,} rows or {MAX_CELLS:,} cells. "
                    "Save it as CSV.",
                    line,
                )
            yield line, ["" if value is None else _as_text(value) for value in values]


def _as_text(value: object) -> str:
    return TypedNumber(value) if type(value) in (int, float) else str(value)
