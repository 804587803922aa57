"""One pass over a sheet's XML, made before openpyxl reads it.

openpyxl builds a whole row in memory before anyone can count its cells, and it gives a formula that
was never calculated as an empty cell. This pass refuses the first and finds the second.
"""

from array import array
from typing import IO
from xml.parsers import expat

from trackstop.transfer.files.errors import FileError
from trackstop.transfer.files.formats.table import MAX_COLUMNS, too_many_columns

MAX_ROWS = 1_048_576
# The elements that openpyxl holds at once: those within one row, and all that are outside the rows.
MAX_HELD_ELEMENTS = 300_000


class Survey:
    def __init__(self) -> None:
        self._empty, self._zero = array("q"), array("q")
        self._has_results = False
        self._rows = self._line = self._column = self._cells = 0
        self._depth = self._row_depth = self._in_row = self._outside = 0
        self._is_formula = self._is_text = self._in_value = False
        self._value: str | None = None

    def read(self, source: IO[bytes]) -> None:
        parser = expat.ParserCreate(namespace_separator=" ")
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.CharacterDataHandler, parser.StartDoctypeDeclHandler = self._text, _refuse_doctype
        parser.ParseFile(source)

    def uncalculated(self, *, awaits_calculation: bool) -> "array[int]":
        """The formulas that have no stored value, in order, each as line × MAX_COLUMNS + position.

        XlsxWriter stores 0 for every formula, and marks the workbook as awaiting calculation.
        """
        if awaits_calculation and not self._has_results:
            return array("q", sorted(self._empty + self._zero))
        return self._empty

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        tag = name.rpartition(" ")[2]
        self._depth += 1
        if not self._row_depth and tag == "row":
            self._start_row(attributes)
            return
        if not self._row_depth:
            self._outside += 1
        else:
            self._in_row += 1
            if self._depth == self._row_depth + 1:
                self._start_cell(attributes)
            elif tag == "f":
                self._is_formula = True
            elif tag in ("v", "is") and self._is_formula:
                self._value, self._in_value = "", True
        if self._in_row > MAX_HELD_ELEMENTS or self._outside > MAX_HELD_ELEMENTS:
            raise FileError(
                f"One row, or the sheet's links and formatting, pass the limit of "
                f"{MAX_HELD_ELEMENTS:,} XML elements. Save the sheet as CSV."
            )

    def _start_row(self, attributes: dict[str, str]) -> None:
        self._row_depth, self._rows = self._depth, self._rows + 1
        self._line = int(float(attributes.get("r", self._line + 1)))
        self._column = self._cells = self._in_row = 0
        if max(self._line, self._rows) > MAX_ROWS:
            raise FileError(f"The sheet passes the limit of {MAX_ROWS:,} rows. Save it as CSV.")

    def _start_cell(self, attributes: dict[str, str]) -> None:
        self._cells += 1
        if letters := attributes.get("r", "").rstrip("0123456789"):
            self._column = 0
            for letter in letters.upper()[:4]:
                self._column = 26 * self._column + ord(letter) - ord("A") + 1
        else:
            self._column += 1
        if max(self._cells, self._column) > MAX_COLUMNS:
            raise too_many_columns(self._line)
        self._is_text, self._value = attributes.get("t") in ("str", "inlineStr"), None

    def _text(self, text: str) -> None:
        if self._in_value and not self._value:
            self._value = text

    def _end(self, name: str) -> None:
        if self._depth == self._row_depth:
            self._row_depth = 0
        elif self._is_formula and self._depth == self._row_depth + 1:
            self._end_formula()
        self._depth -= 1

    def _end_formula(self) -> None:
        """An empty text is a real result, as that of =IF(A1, 1, "")."""
        place = self._line * MAX_COLUMNS + self._column - 1
        if self._value is None or not (self._value or self._is_text):
            self._empty.append(place)
        elif self._value == "0":
            self._zero.append(place)
        else:
            self._has_results = True
        self._is_formula = self._in_value = False


def _refuse_doctype(*declaration: object) -> None:
    raise ValueError("a sheet declares no entities")
