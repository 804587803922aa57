"""xlsx workbooks."""

import re
import warnings
import zipfile
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from typing import Any, BinaryIO

from trackstop.transfer.files.cells.names import Names
from trackstop.transfer.files.errors import FileError, listed, quoted
from trackstop.transfer.files.formats.sheet_survey import Survey
from trackstop.transfer.files.formats.table import (
    MAX_COLUMNS,
    UNCALCULATED,
    Rows,
    Table,
    TypedNumber,
)

MAX_UNPACKED_BYTES = 256_000_000
# Sheets are streamed, but openpyxl holds shared text and styles in memory.
MAX_SHARED_BYTES = 64_000_000
# A few bytes can address a far-off cell, and every empty one before it is then produced.
MAX_CELLS = 50_000_000
_AWAITS_CALCULATION = re.compile(rb'fullCalcOnLoad="(1|true)"')

# openpyxl warns of formatting that it would lose on saving, and nothing is saved here.
warnings.filterwarnings("ignore", category=UserWarning, module=r"openpyxl\.")


@contextmanager
def workbook_tables(stream: BinaryIO, sheet: str | None) -> Iterator[list[Table]]:
    """Offer the sheet that was asked for, or else every visible one."""
    with _reporting_damage():
        _check_archive(stream)
        workbook, uncalculated = _load(stream)
    with closing(workbook):
        sheets = workbook.worksheets
        if sheet is None:
            chosen = [each for each in sheets if each.sheet_state == "visible"]
        else:
            titles = [each.title for each in sheets]
            chosen = [sheets[position] for position in Names(titles).find(sheet)]
            if not chosen:
                raise FileError(f"No sheet is named {quoted(sheet)}. Sheets: {listed(titles)}.")
        yield [
            Table("xlsx", partial(_rows, each, uncalculated[each.title]), sheet=each.title)
            for each in chosen
        ]


def _load(stream: BinaryIO) -> tuple[Any, dict[str, Sequence[int]]]:
    """The workbook, and the places of each sheet's formulas that have no stored value."""
    # Slow to import, and most processes never see a workbook.
    from openpyxl.reader.excel import ExcelReader

    uncalculated: dict[str, Sequence[int]] = {}

    class Reader(ExcelReader):
        def read_worksheets(self) -> None:
            index = self.archive.read(self.parser.workbook_part_name)
            awaits = _AWAITS_CALCULATION.search(index) is not None
            by_part: dict[str, Sequence[int]] = {}
            for sheet, link in self.parser.find_sheets():
                if link.target in self.valid_files and link.target not in by_part:
                    with self.archive.open(link.target) as source:
                        (survey := Survey()).read(source)
                    by_part[link.target] = survey.uncalculated(awaits_calculation=awaits)
                uncalculated[sheet.name] = by_part.get(link.target, ())
            super().read_worksheets()

    reader = Reader(stream, read_only=True, data_only=True, keep_links=False)
    reader.read()
    return reader.wb, uncalculated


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


def _rows(sheet: Any, uncalculated: Sequence[int]) -> Rows:
    # Some writers declare a size of one cell, and openpyxl would stop there.
    sheet.reset_dimensions()
    cells = 0
    with _reporting_damage():
        for line, values in enumerate(sheet.iter_rows(values_only=True), 1):
            cells += len(values)
            if cells > MAX_CELLS:
                cause = f"the sheet passes the limit of {MAX_CELLS:,} cells. Save it as CSV."
                raise FileError(cause, line)
            row = ["" if value is None else _as_text(value) for value in values]
            if uncalculated:
                start = line * MAX_COLUMNS
                first, end = (bisect_left(uncalculated, start + n) for n in (0, len(row)))
                for place in uncalculated[first:end]:
                    row[place - start] = UNCALCULATED
            yield line, row


def _as_text(value: object) -> str:
    return TypedNumber(value) if type(value) in (int, float) else str(value)
