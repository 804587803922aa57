"""Reads a column of numbers under one decimal convention."""

import re
from contextlib import closing
from decimal import Decimal
from functools import cached_property

from trackstop.transfer.files.cells.names import folded
from trackstop.transfer.files.cells.numerals import BOOLEANS, MISSING, Readings, readings, thousands
from trackstop.transfer.files.columns.header import Header
from trackstop.transfer.files.errors import FileError, Question, quoted
from trackstop.transfer.files.formats.table import UNCALCULATED, TypedNumber, uncalculated

_CACHED_CELLS = 50_000
_LONGEST_CACHED_CELL = 40
_MOST_SPELLINGS = 1000
_LARGEST = Decimal("1.7976931348623157e308")
_SMALLEST_EXPONENT = -700
_MARK_NAMES = {".": "point", ",": "comma"}
_PLAIN = re.compile(r"-?[0-9]{1,30}(\.[0-9]{1,30})?")
_EITHER_WAY = re.compile(r"-?[1-9][0-9]{0,2}[.,][0-9]{3}")
_NOT_FINITE = re.compile(r"[-+−]?(nan|inf|infinity|∞)")


class Convention:
    """What a file's columns of numbers say about its decimal mark."""

    def __init__(self, header: Header, decimal: str | None) -> None:
        self.requested = decimal
        self.cache_size = _CACHED_CELLS // len(header.number_positions)
        # Where commas part the cells, or the file is JSON or Parquet, 1.234 is not a thousand.
        self.machine_written = header.table.delimiter == "," or header.table.has_schema
        self._header = header

    @cached_property
    def proofs(self) -> dict[int, tuple[str, int]]:
        """Each column's mark and the first line that proves it: a pass made only on doubt."""
        proofs: dict[int, tuple[str, int]] = {}
        undecided = self._header.number_positions
        with closing(self._header.body()) as rows:
            for line, cells in rows:
                known = len(proofs)
                for position in undecided:
                    if position < len(cells) and (mark := self._proof(cells[position], position)):
                        proofs[position] = mark, line
                if len(proofs) > known:
                    undecided = [position for position in undecided if position not in proofs]
                    if not undecided:
                        break
        return proofs

    def mark_of_arm(self, cell: str) -> str | None:
        """The mark of an arm written as 1,000, or None if whichever names an arm will do."""
        if type(cell) is TypedNumber:
            return "."
        if self.requested:
            return self.requested
        spellings = self._arm_spellings
        marks = {mark for each in spellings.values() if (mark := each.proves)}
        marks = marks or {mark for mark, _ in self.proofs.values()}
        if len(marks) == 1:
            return marks.pop()
        if self.machine_written and "." in cell:
            return "."
        # A fraction ends in 0 only where the whole column has three decimals.
        all_padded = len(spellings) > 1 and all(each.in_doubt for each in spellings.values())
        return thousands(cell) if cell.strip().endswith("0") and not all_padded else None

    @cached_property
    def _arm_spellings(self) -> dict[str, Readings]:
        """The numbers in the arm column: another pass made only on doubt."""
        position = self._header.arm
        found: dict[str, Readings] = {}
        if position is not None:
            with closing(self._header.body()) as rows:
                for _, cells in rows:
                    cell = "".join(cells[position : position + 1]).strip()[:_LONGEST_CACHED_CELL]
                    if cell not in found and len(found) < _MOST_SPELLINGS:
                        found[cell] = readings(cell)
        return {cell: each for cell, each in found.items() if each != Readings()}

    def _proof(self, cell: str, position: int) -> str | None:
        if type(cell) is TypedNumber or not ("." in cell or "," in cell):
            return None
        if not _EITHER_WAY.fullmatch(cell):
            return readings(cell).proves
        # Counts are whole, so in 1,234 of them the comma parts the thousands.
        if position != self._header.units or cell.endswith("000"):
            return None
        if "," in cell:
            return "."
        return None if self.machine_written else ","


class NumberColumn:
    def __init__(self, name: str, position: int, convention: Convention) -> None:
        self.name = name
        self.position = position
        self._convention = convention
        self._mark = convention.requested
        self._proved_on: int | None = None
        self._unit = ""
        self._cache: dict[str, Decimal] = {}

    def read(self, cell: str, line: int) -> Decimal | None:
        """Give the cell's number, or None if it says that there is none."""
        if type(cell) is TypedNumber:
            return self._read_typed(cell, line)
        value = self._cache.get(cell)
        if value is None:
            value = self._parse(cell, line)
            has_room = len(self._cache) < self._convention.cache_size
            if has_room and value is not None and len(cell) <= _LONGEST_CACHED_CELL:
                self._cache[cell] = value
        return value

    def error(self, cell: str, line: int, cause: str) -> FileError:
        return FileError(f"{quoted(cell)} {cause}", line, self.name)

    def _read_typed(self, cell: str, line: int) -> Decimal:
        if _PLAIN.fullmatch(cell):
            return Decimal(cell)
        return self._in_range(readings(cell).point, cell, line)

    def _parse(self, cell: str, line: int) -> Decimal | None:
        # Columns of measurements defeat the cache, so their usual form gets a short cut.
        if _PLAIN.fullmatch(cell) and (self._mark == "." or "." not in cell):
            return Decimal(cell)
        if self._mark == "," and "." not in cell and _PLAIN.fullmatch(cell.replace(",", ".")):
            return Decimal(cell.replace(",", "."))
        if cell == UNCALCULATED:
            raise uncalculated(line, self.name)
        word = folded(cell)
        if word in MISSING:
            return None
        if word in BOOLEANS:
            return BOOLEANS[word]
        if _NOT_FINITE.fullmatch(word):
            raise self.error(cell, line, "is not a finite number. Empty the cell to leave it out.")
        found = readings(cell)
        if found.point is None and found.comma is None:
            raise self.error(cell, line, "is not a number, TRUE/FALSE or yes/no.")
        self._unit = self._unit or found.unit
        if found.unit not in ("", self._unit):
            raise self.error(cell, line, f"is in {found.unit}, but rows above are in {self._unit}.")
        if found.point == found.comma:
            return self._in_range(found.point, cell, line)
        if self._mark is None:
            self._mark, self._proved_on = self._settle(found, cell, line)
        value = found.point if self._mark == "." else found.comma
        if value is None:
            raise self._wrong_mark(self._mark, cell, line)
        return self._in_range(value, cell, line)

    def _settle(self, found: Readings, cell: str, line: int) -> tuple[str, int | None]:
        if found.proves:
            return found.proves, line
        proofs = self._convention.proofs
        if self.position in proofs:
            return proofs[self.position]
        if len({mark for mark, _ in proofs.values()}) == 1:
            return next(iter(proofs.values()))
        if self._convention.machine_written and "." in cell:
            return ".", line
        raise Question(
            f"{quoted(cell)} is {found.point} with a decimal point and {found.comma} with a "
            "decimal comma, and no other number in the column says which.",
            "Pass decimal=. or decimal=, to choose.",
            ("decimal",),
            line,
            self.name,
        )

    def _wrong_mark(self, mark: str, cell: str, line: int) -> FileError:
        source = f"line {self._proved_on} has" if self._proved_on else "the decimal option asks for"
        return self.error(
            cell, line, f"is not a number with a decimal {_MARK_NAMES[mark]}, which {source}."
        )

    def _in_range(self, value: Decimal | None, cell: str, line: int) -> Decimal:
        if value is not None and not value:
            return Decimal(0)
        if value is None or value.copy_abs() > _LARGEST or value.adjusted() < _SMALLEST_EXPONENT:
            raise self.error(cell, line, "is too large or too small to be a finite number.")
        return value
