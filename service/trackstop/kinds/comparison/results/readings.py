"""The meanings that a segment's data can have. Its intervals must cover all of them.

The decision asks a question only once it could change the answer. A fault that is too small for
that can still be most of a small segment, so the same readings are made here for each segment.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from trackstop.kinds.comparison.concern import Concern
from trackstop.kinds.comparison.evidence.judge import Judge
from trackstop.kinds.comparison.readings import (
    clipped,
    exclusions,
    logins,
    missing,
    refused,
    repeated_totals,
    silent,
)
from trackstop.kinds.comparison.readings.question import OpenQuestion
from trackstop.kinds.comparison.results.slices import Sliced, Slices
from trackstop.stats.data.doubts import Doubt
from trackstop.stats.data.table import Measure, Source
from trackstop.stats.data.totals import Totals

# Each of these readings leaves out whole cells of the table, and so all of their segments.
_LEAVING_OUT = (repeated_totals, silent, clipped)
# Each of these adds a tally that the segments keep too.
_ADDING = {refused: ".refused", logins: ".unlinked", exclusions: ".excluded"}


class Readings:
    def __init__(self, slices: Slices, judge: Judge) -> None:
        """The judge has the same series for all the units."""
        self._slices, self._judge, self._accepted = slices, judge, judge.design.accepted
        self._inconsistent = slices.inconsistent_keys()
        self.rounds = self._rounds_with_whole(self._inconsistent)
        """The rounds that are moved into others in the reading that the estimates come from."""
        self.concerns: dict[Doubt, Concern] = {}
        """The questions behind the readings that `others` has given."""

    def others(self, counted: Sliced) -> Iterator[Totals]:
        """The cells under each reading but the one that was `counted`."""
        slices = self._slices
        yield from self._despite_missing(counted)
        keys = {period.key for period in slices.periods if period.key is not None}
        layouts = [self.rounds]
        # A key may have grown by units that arrived earlier, so it must also hold as one round.
        if (whole := self._rounds_with_whole(keys)) != self.rounds:
            layouts.append(whole)
            yield slices.sliced(whole).cells
        for module in _LEAVING_OUT:
            for reading in self._open(module.QUESTION):
                kept = reading.cells.counts[0] > 0
                yield from (slices.sliced(rounds, kept).cells for rounds in layouts)
        for module, tally in _ADDING.items():
            if self._open(module.QUESTION):
                yield slices.sliced(self.rounds, also=tally).cells

    def _open(self, question: OpenQuestion) -> list[Measure]:
        """Its other readings of the whole table, unless it has been accepted."""
        judge, concern = self._judge, question.concern
        assert concern is not None, "these questions all have a warning"
        if self._accepted & concern.doubt:
            return []
        if found := question.readings(judge.design, judge.table, judge.measure):
            self.concerns[concern.doubt] = concern
        return found

    def _rounds_with_whole(self, keys: Iterable[str]) -> dict[int, int]:
        """Each of these keys is one round. So are the data that came for the reference alone or
        without it, since one arm's file and then another's say nothing of when their units came."""
        periods, keys, reference = self._slices.periods, set(keys), self._slices.design.reference
        last = {period.key: position for position, period in enumerate(periods)}
        rounds = {n: last[each.key] for n, each in enumerate(periods) if each.key in keys}
        counts = self._judge.measure.cells.counts[0]
        present = np.zeros(counts.shape, dtype=bool)
        np.logical_or.at(present, self._slices.destinations(rounds), counts > 0)
        apart = [
            n
            for n, period in enumerate(periods)
            if period.source >= Source.BY_ARM
            and (arms := present[rounds.get(n, n)]).any()
            and not (arms[reference] and arms.sum() > 1)
        ]
        rounds |= dict.fromkeys(apart, max(apart, default=0))
        return {n: into for n, into in rounds.items() if n != into}

    def _despite_missing(self, counted: Sliced) -> Iterator[Totals]:
        """The units with no value, or that saw another arm, at the bottom and then at the top."""
        judge = self._judge
        if self._accepted & Doubt.MISSING_OUTCOMES:
            return
        cells, lost = counted.cells, counted.lost + counted.switched.counts
        if counted.switched.counts.any():
            yield (cells := cells.less(counted.switched))
        if judge.design.missing and not judge.answered_unequally[0]:
            return
        overdue = missing.overdue_rounds(judge.table, judge.measure)[0]
        if (lost * overdue).any():
            self.concerns[missing.CONCERN.doubt] = missing.CONCERN
        # The latest outcomes are on their way. Their rounds are left out, unless no other is left.
        kept = overdue | ~lost.any(axis=(0, 2))[:, None]
        if not (cells.counts * kept).any():
            kept = cells.counts.any(axis=(0, 2))[:, None]
        if lost.any():
            cells = cells.mapped(lambda values: values * kept)
            for end in missing.ends_of(judge.design, judge.measure)[0]:
                yield cells.merged(Totals(lost * kept, end + 0 * lost, 0 * lost))
