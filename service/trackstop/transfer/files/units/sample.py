"""A sample of a file's units, by which it can be compared with other files.

It has the units whose hashes are lowest. Every file picks by the same hash, so two files that share
many units also share many of their samples, whatever the order of their rows.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from hashlib import blake2b
from heapq import nsmallest
from typing import NamedTuple

from trackstop.transfer.files.outcome import Outcome
from trackstop.transfer.files.questions.ids import NO_UNIT

SAMPLE_SIZE = 500
_ROWS_AT_AN_END = 20
_LONGEST_UNIT = 1000


class Sampled(NamedTuple):
    unit: str
    arm: int
    may_number_rows: bool = False
    """Whether its column only counts up from the top of the file, and so may name no unit."""


class Sample(NamedTuple):
    by_hash: dict[int, Sampled]
    ends: tuple[set[str], ...] = ()
    """The units of the first rows and of the last. Release 1.1.0 knew a file by these."""

    @property
    def units(self) -> list[str]:
        """Those that an experiment could have enrolled."""
        sampled = {each.unit for each in self.by_hash.values()}
        return sorted(filter(str.isprintable, sampled.union(*self.ends)))


class Sampler:
    def __init__(self, columns: int, *, first_is_unit: bool, units_may_repeat: bool) -> None:
        """It samples so many columns of ids. Unless `units_may_repeat`, one whose values do repeat
        is taken to hold labels, such as kg, and is left out."""
        self._columns = [_Column(is_unit=first_is_unit and not n) for n in range(columns)]
        self._units_may_repeat = units_may_repeat
        self._first: list[str] = []
        self._last: deque[str] = deque(maxlen=_ROWS_AT_AN_END)

    def watching(self, outcomes: Iterable[Outcome]) -> Iterator[Outcome]:
        for outcome in outcomes:
            if outcome.count == 1:
                for column, unit in zip(self._columns, outcome.ids, strict=True):
                    column.add(unit, outcome)
                end = self._first if len(self._first) < _ROWS_AT_AN_END else self._last
                end.append(outcome.unit)
            yield outcome

    def sample(self) -> Sample:
        columns = [each for each in self._columns if self._units_may_repeat or not each.repeats]
        pooled = {
            rank: each._replace(may_number_rows=column.may_number_rows)
            for column in sorted(columns, key=lambda each: not each.may_number_rows)
            for rank, each in column.by_hash.items()
        }
        ends = (self._first, self._last) if columns else ()
        return Sample(
            dict(nsmallest(SAMPLE_SIZE, pooled.items())),
            tuple({unit for unit in end if unit.lower() not in NO_UNIT} for end in ends),
        )


class _Column:
    """One column's values with the lowest hashes."""

    def __init__(self, *, is_unit: bool) -> None:
        self.by_hash: dict[int, Sampled] = {}
        self.repeats = False
        self.may_number_rows = not is_unit
        self._number, self._limit = -1, 2**64

    def add(self, unit: str, outcome: Outcome) -> None:
        rank = int.from_bytes(blake2b(unit.encode(errors="surrogatepass"), digest_size=8).digest())
        if rank > self._limit or unit.lower() in NO_UNIT:
            return
        if self.may_number_rows:
            # Rows that give no outcome leave gaps, so the numbers need only rise with the lines.
            before, self._number = self._number, int(unit[:20]) if unit.isdecimal() else -1
            self.may_number_rows = before < self._number <= outcome.line
        self.repeats = self.repeats or rank in self.by_hash
        self.by_hash[rank] = Sampled(unit[:_LONGEST_UNIT], outcome.arm)
        if len(self.by_hash) == 2 * SAMPLE_SIZE:
            self.by_hash = dict(nsmallest(SAMPLE_SIZE, self.by_hash.items()))
            self._limit = max(self.by_hash)
