"""Asks whether empty rewards are zeros, as when only the buyers have a revenue."""

from collections import Counter

from trackstop.transfer.files.errors import Question

FEWEST_BLANKS = 10


class Blanks:
    def __init__(self, arms: int) -> None:
        self.filled = [0] * arms
        self.zeros = 0
        self._empty: Counter[int] = Counter()
        self._first: tuple[int, str] | None = None

    def add(self, arm: int, line: int, column: str, times: int = 1) -> None:
        self._empty[arm] += times
        self._first = self._first or (line, column)

    def check(self) -> None:
        """Ask if over a fifth of all rewards, or most of one arm's, are empty. A file that writes
        its zeros out is not asked, because it means something else by a blank."""
        empty, filled = self._empty.total(), sum(self.filled)
        if self._first is None or not filled or empty < FEWEST_BLANKS or 4 * self.zeros >= empty:
            return
        mostly = (n >= FEWEST_BLANKS and n > self.filled[a] > 0 for a, n in self._empty.items())
        if 4 * empty > filled or any(mostly):
            raise Question(
                f"{empty:,} of {empty + filled:,} rewards are empty, starting here.",
                "Pass empty=zero if those units had a reward of 0, such as visitors who bought "
                "nothing, or empty=skip if their rewards are unknown.",
                ("empty",),
                *self._first,
            )
