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


class Sample(NamedTuple):
    by_hash: dict[int, str]
    ends: tuple[set[str], ...] = ()
    """The units of the first rows and of the last. Release 1.1.0 knew a file by these."""

    @property
    def units(self) -> list[str]:
        """Those that an experiment could have enrolled."""
        return sorted(filter(str.isprintable, {*self.by_hash.values()}.union(*self.ends)))


class Sampler:
    def __init__(self, columns: int, *, units_may_repeat: bool) -> None:
        """Unless `units_may_repeat`, a column whose values do repeat holds labels, such as kg."""
        self._columns = [_Lowest() for _ in range(columns)]
        self._units_may_repeat = units_may_repeat
        self._first: list[str] = []
        self._last: deque[str] = deque(maxlen=_ROWS_AT_AN_END)

    def watching(self, outcomes: Iterable[Outcome]) -> Iterator[Outcome]:
        for outcome in outcomes:
            if outcome.count == 1:
                for column, unit in zip(self._columns, outcome.ids, strict=True):
                    column.add(unit)
                end = self._first if len(self._first) < _ROWS_AT_AN_END else self._last
                end.append(outcome.unit)
            yield outcome

    def sample(self) -> Sample:
        columns = [each for each in self._columns if self._units_may_repeat or not each.repeats]
        pooled = {rank: unit for each in columns for rank, unit in each.by_hash.items()}
        ends = (self._first, self._last) if columns else ()
        return Sample(
            dict(nsmallest(SAMPLE_SIZE, pooled.items())),
            tuple({unit for unit in end if unit.lower() not in NO_UNIT} for end in ends),
        )


class _Lowest:
    """One column's values with the lowest hashes."""

    def __init__(self) -> None:
        self.by_hash: dict[int, str] = {}
        self.repeats = False
        self._limit = 2**64

    def add(self, unit: str) -> None:
        rank = int.from_bytes(blake2b(unit.encode(errors="surrogatepass"), digest_size=8).digest())
        if rank > self._limit or unit.lower() in NO_UNIT:
            return
        self.repeats = self.repeats or rank in self.by_hash
        self.by_hash[rank] = unit[:_LONGEST_UNIT]
        if len(self.by_hash) == 2 * SAMPLE_SIZE:
            self.by_hash = dict(nsmallest(SAMPLE_SIZE, self.by_hash.items()))
            self._limit = max(self.by_hash)
