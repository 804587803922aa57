"""Keeps a spreadsheet's rows of totals from being counted as outcomes."""

from dataclasses import dataclass
from decimal import Decimal

from trackstop.transfer.files.cells.arms import Arms
from trackstop.transfer.files.cells.names import folded, garbled
from trackstop.transfer.files.errors import Question, quoted

_AVERAGE_WORDS = frozenset({"average", "mean"})
_WORDS = _AVERAGE_WORDS | (
    {"total", "totals", "grand total", "subtotal", "sum", "overall"}
    | {"summe", "gesamt", "gesamtergebnis", "total général", "total general", "totale"}
    | {"totaal", "итого", "合計", "合计"}
)


def _spellings(words: frozenset[str]) -> frozenset[str]:
    """Spelt out in advance, so that testing a whole row is one set operation."""
    return frozenset(
        f"{before}{spelling}{after}"
        for word in words
        for case in (str.lower, str.upper, str.title, str.capitalize)
        for spelling in (case(word), garbled(case(word)))
        for before in ("", " ")
        for after in ("", " ", ":", ": ")
    )


LABELS, AVERAGE_LABELS = _spellings(_WORDS), _spellings(_AVERAGE_WORDS)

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


def doubtful_total(label: str, line: int, column: str) -> Question:
    return Question(
        f"{quoted(label)} marks a row of totals, or else is an ordinary value.",
        "Pass total_rows=skip to leave such rows out, or total_rows=count if they are outcomes.",
        ("total_rows",),
        line,
        column,
    )


class RunningMeans:
    """Tells a row of averages from an outcome whose rating or size is "Average", by its value."""

    def __init__(self, arms: int) -> None:
        self._counts, self._sums = [0] * arms, [Decimal(0)] * arms
        self._at_last_label: dict[int, tuple[int, Decimal]] = {}

    def add(self, arm: int, value: Decimal) -> None:
        self._counts[arm] += 1
        self._sums[arm] += value

    def could_be(self, arm: int, value: Decimal) -> bool:
        """Whether it is the mean of the arm's rows above, or of those since its last such row."""
        count, total = self._counts[arm], self._sums[arm]
        earlier_count, earlier_total = self._at_last_label.get(arm, (0, Decimal(0)))
        self._at_last_label[arm] = count + 1, total + value
        digits = min(int(value.as_tuple().exponent), 0)
        # A small whole number is a rounded mean too easily, as every 0 among rare conversions is.
        rounding = Decimal(5).scaleb(digits - 1) if digits or abs(value) >= 10 else 0
        slack = rounding + abs(value) * Decimal("1e-12")
        stretches = ((count, total), (count - earlier_count, total - earlier_total))
        return not count or any(n and abs(value * n - sum_) <= slack * n for n, sum_ in stretches)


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
            raise Question(
                f"{quoted(str(self._last))} is the sum of the values above it.",
                "Delete the row if it is a total, or pass total_rows=count if it is an outcome.",
                ("total_rows",),
                self._line,
                self.column,
                suggested={"total_rows": "count"},
            )
