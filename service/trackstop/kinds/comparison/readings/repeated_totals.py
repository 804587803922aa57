"""Do keys, files and posted outcomes count different units, or do some repeat others?"""

from collections import defaultdict
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from trackstop.design.model import Design
from trackstop.kinds.comparison.concern import Answer, Concern
from trackstop.kinds.comparison.readings.question import OpenQuestion
from trackstop.stats.data.doubts import Doubt
from trackstop.stats.data.table import Measure, Source, Table
from trackstop.stats.families.base import Family
from trackstop.stats.numerics.arrays import Array

CONCERN = Concern(
    Doubt.RUNNING_TOTALS,
    "Some keys, files or posted outcomes may count the same units, as running totals or a file "
    "sent twice would",
    "If they do, keep running totals under one key, put the other keys with counts of 0, and void "
    "the repeated imports. If they do not, say so",
    (Answer("Every key, file and posted outcome counts different units", {"totals": "separate"}),),
)
# Among separate periods, the last two or three often grow by chance, and this many seldom do.
SHORTEST_RUN = 4
# Sums that were worked out twice agree to about this share.
AGREEMENT = 1e-6


class _Key(NamedTuple):
    rounds: list[int]
    counts: Array
    sums: Array

    def equals(self, counts: Array, sums: Array) -> bool:
        return (self.counts == counts).all() and np.allclose(self.sums, sums, AGREEMENT, 0)

    def may_contain(self, other: "_Key", family: Family) -> bool:
        """Whether adding more units to the other key could have given this one."""
        more, gain = self.counts - other.counts, self.sums - other.sums
        if (more < 0).any():
            return False
        low, high = (np.where(more > 0, more * bound, 0) for bound in family.support)
        slack = AGREEMENT * np.abs(self.sums)
        return bool(((gain >= low - slack) & (gain <= high + slack)).all())


def readings(design: Design, table: Table, measure: Measure) -> list[Measure]:
    """The table with everything that may be a repeat counted once."""
    if design.totals or table.origins is None or not table.origins.reports:
        return []
    counts = measure.cells.counts[0]
    sums, by_key = counts * measure.cells.means[0], defaultdict(list)
    for report in table.origins.reports:
        by_key[report.key].append(report.round)
    keys = [
        _Key(rows, counts[rows].sum(axis=0), sums[rows].sum(axis=0)) for rows in by_key.values()
    ]
    keys = sorted((key for key in keys if key.counts.any()), key=lambda key: key.rounds[-1])
    kept = np.ones(counts.shape, dtype=bool)
    for key in _repeated(keys, design.reward):
        kept[key.rounds] = False
    # Totals may also be of units whose outcomes were posted. Then the larger source has them all.
    summed = (table.rounds.source[0] == Source.TOTALS)[:, None]
    in_totals, posted = (counts * (kept & summed)).sum(axis=0), (counts * ~summed).sum(axis=0)
    both = (in_totals > 0) & (posted > 0)
    kept &= ~(both & (summed == (in_totals[both].sum() <= posted[both].sum())))
    return [measure.only(kept)] if (counts * ~kept).any() else []


def _repeated(keys: list[_Key], family: Family) -> list[_Key]:
    """Copies, sums of all the keys before them, and the earlier ones among running totals."""
    repeated: list[_Key] = []
    by_arms: defaultdict[bytes, list[_Key]] = defaultdict(list)
    by_counts: defaultdict[bytes, list[_Key]] = defaultdict(list)
    counts = sums = np.zeros(1)
    for key in keys:
        twins = by_counts[key.counts.tobytes()]
        if key.equals(counts, sums) or any(key.equals(each.counts, each.sums) for each in twins):
            repeated.append(key)
        else:
            twins.append(key)
            by_arms[(key.counts > 0).tobytes()].append(key)
            counts, sums = counts + key.counts, sums + key.sums
    for series in by_arms.values():
        by_size = sorted(series, key=lambda key: key.counts.sum())
        if all(later.may_contain(earlier, family) for earlier, later in pairwise(by_size)):
            repeated += by_size[:-1]
            continue
        start = len(series) - 1
        while start and series[start].may_contain(series[start - 1], family):
            start -= 1
        if len(series) - start >= SHORTEST_RUN:
            repeated += series[start:-1]
    return repeated


QUESTION = OpenQuestion(CONCERN, readings)
