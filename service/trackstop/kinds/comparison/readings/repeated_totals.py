"""Do keys, files and posted outcomes count different units, or do some repeat others?"""

from collections import defaultdict

import numpy as np

from trackstop.design.model import Design
from trackstop.kinds.comparison.concern import Answer, Concern
from trackstop.kinds.comparison.evidence.rare_events import variances
from trackstop.kinds.comparison.readings.missing import with_unanswered
from trackstop.kinds.comparison.readings.overlaps import Key, counted_once
from trackstop.kinds.comparison.readings.question import OpenQuestion
from trackstop.stats.data.doubts import Doubt
from trackstop.stats.data.table import Measure, Source, Table

CONCERN = Concern(
    Doubt.RUNNING_TOTALS,
    "Some keys, files or posted outcomes may count the same units, as running totals or a file "
    "sent twice would",
    "If they do, keep running totals under one key, put the other keys with counts of 0, and void "
    "the repeated imports. If they do not, say so",
    (Answer("Every key, file and posted outcome counts different units", {"totals": "separate"}),),
)


def readings(design: Design, table: Table, measure: Measure) -> list[Measure]:
    """The table with everything that may be a repeat counted once."""
    if design.totals or table.origins is None or not table.origins.reports:
        return []
    counts = measure.cells.counts[0]
    sums, by_key = counts * measure.cells.means[0], defaultdict(list)
    for report in table.origins.reports:
        # A warehouse counts each unit in one period, so all of its periods are as one key.
        by_key[None if report.is_synced else report.key].append(report.round)
    keys = [Key(rows, counts[rows].sum(axis=0), sums[rows].sum(axis=0)) for rows in by_key.values()]
    keys = sorted((key for key in keys if key.counts.any()), key=lambda key: key.rounds[-1])
    summed = (table.rounds.source[0] == Source.TOTALS)[:, None]
    kept = ~summed & np.ones(counts.shape, dtype=bool)
    spreads = variances(design.reward, design.reward.estimates(measure.totals))[0]
    for key in counted_once(keys, design.reward, spreads):
        kept[key.rounds] = True
    # Totals may also be of units whose outcomes were posted. Then the larger source has them all.
    in_totals, posted = (counts * (kept & summed)).sum(axis=0), (counts * ~summed).sum(axis=0)
    both = (in_totals > 0) & (posted > 0)
    kept &= ~(both & (summed == (in_totals[both].sum() <= posted[both].sum())))
    return [with_unanswered(table, measure.only(kept))] if (counts * ~kept).any() else []


QUESTION = OpenQuestion(CONCERN, readings)
