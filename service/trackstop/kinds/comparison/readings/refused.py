"""Should the outcomes that were refused, or that repeat a unit's first, have counted?"""

from dataclasses import replace

import numpy as np

from trackstop.design.model import Design
from trackstop.kinds.comparison.concern import Answer, Concern
from trackstop.kinds.comparison.readings.question import OpenQuestion
from trackstop.stats.data.doubts import Doubt
from trackstop.stats.data.table import Measure, Source, Table

RESENT = Answer(
    "The outcomes by arm that were refused so far have been sent again, or were no outcomes",
    {"resent": True},
)
CONCERN = Concern(
    Doubt.OUTCOMES_REFUSED,
    "Outcomes that could change the answer did not count, because they were out of range, too "
    "late, or a unit's second order or refund; or were events with a negative total, too near the "
    "exposure to be put in order, or under an id that the same person was enrolled with again; or "
    "an order or an event that may have been sent twice counted both times",
    "Send or correct those outcomes, or start a phase or a clone whose range, window or aggregate "
    "fits",
    acceptance="The refused outcomes should not count",
)


def readings(design: Design, table: Table, measure: Measure) -> list[Measure]:
    """The table in which each unit has the sum of everything that was posted for it."""
    posted, cells = measure.as_posted, measure.cells
    if posted is None:
        return []
    if np.array_equal(posted.counts, cells.counts) and np.array_equal(posted.means, cells.means):
        return []
    missing = measure.missing
    if missing is not None:
        missing = np.maximum(missing + cells.counts - posted.counts, 0)
    other = measure.holding(posted)
    # Totals do not say how their refused values go with the covariate.
    summed = table.rounds.source == Source.TOTALS
    is_paired = np.array_equal(posted.means[summed], cells.means[summed])
    pairs = measure.pairs_as_posted if is_paired else None
    return [replace(other, pairs=pairs, switched=None, missing=missing, lawless=True)]


QUESTION = OpenQuestion(CONCERN, readings, changes_values=True)
