"""The units at each end of a file. A log that has grown keeps those at one end or the other."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice

from trackstop.transfer.files.outcome import Outcome
from trackstop.transfer.files.questions.ids import NO_UNIT

ROWS = 20


class Edges:
    def __init__(self) -> None:
        self._first: list[Outcome] = []
        self._last: deque[Outcome] = deque(maxlen=ROWS)

    def watching(self, outcomes: Iterable[Outcome]) -> Iterator[Outcome]:
        outcomes, keep = iter(outcomes), self._last.append
        for outcome in islice(outcomes, ROWS):
            self._first.append(outcome)
            yield outcome
        for outcome in outcomes:
            keep(outcome)
            yield outcome

    def units(self) -> tuple[set[str], ...]:
        return tuple(
            {each.unit for each in end if each.count == 1 and each.unit.lower() not in NO_UNIT}
            for end in (self._first, self._last)
        )
