"""Keeps a spreadsheet's rows of totals from being counted as outcomes."""

from dataclasses import dataclass
from decimal import Decimal

from trackstop.transfer.files.cells.arms import Arms
from trackstop.transfer.files.cells.names import folded, garbled
from trackstop.transfer.files.errors import FileError, quoted

_WORDS = frozenset(
    {"total", "totals", "grand total", "subtotal", "sum", "average", "mean", "overall"}
    | {"summe", "gesamt", "gesamtergebnis", "total général", "total general", "totale"}
    | {"totaal", "итого", "合計", "合计"}
)
# Spelt out in advance, so that testing a whole row is one set operation.
LABELS = frozenset(
    f"{before}{spelling}{after}"
    for word in _WORDS
    for case in (str.lower, str.upper, str.title, str.capitalize)
    for spelling in (case(word), garbled(case(word)))
    for before in ("", " ")
    for after in ("", " ", ":", ": ")
)

# With fewer terms, an outcome equals the sum of those above it too often by chance.
_FEWEST_TERMS = 3


def is_total_label(text: str, arms: Arms) -> bool:
    """Whether a cell of the arm column says "Total" or, as subtotals do, "blue Total"."""
    label = folded(text).rstrip(": ")
    (first, _, tail), (head, _, last) = label.partition(" "), label.rpartition(" ")
    return (
        label in _WORDS
        or (first in _WORDS and arms.find(tail) is not None)
        or (last in _WORDS and arms.find(head) is not None)
    )


def doubtful_total(label: str, line: int, column: str) -> FileError:
    return FileError(
        f"{quoted(label)} marks a row of totals, but outcomes follow it. Pass total_rows=skip to "
        "leave such rows out, or total_rows=count if they are outcomes too.",
        line,
        column,
    )


@dataclass(slots=True)
class RunningSum:
    """Notices a sum with no label at the foot of a column, where no arm cell gives it away."""

    column: str
    _total: Decimal = Decimal(0)
    _terms: int = 0
    _last: Decimal = Decimal(0)
    _line: int = 0

    def add(self, value: Decimal, line: int) -> None:
        if self._last:
            self._total += self._last
            self._terms += 1
        self._last, self._line = value, line

    def check(self) -> None:
        # Spreadsheets add in floating point. Among signed values, a sum near zero is chance.
        is_sum = abs(self._last - self._total) <= abs(self._total) * Decimal("1e-12")
        if is_sum and self._terms >= _FEWEST_TERMS and abs(self._last) > 1:
            raise FileError(
                f"{quoted(str(self._last))} is the sum of the values above it. Delete the row if "
                "it is a total, or pass total_rows=count if it is an outcome.",
                self._line,
                self.column,
            )
