"""Should the events count that reach a unit only through a login made after its exposure?

Logging in is itself an outcome. An arm that makes more people log in has more of their events
found, even if it makes nobody buy more.
"""

from dataclasses import replace

import numpy as np

from trackstop.design.model import Design
from trackstop.kinds.comparison.concern import Answer, Concern
from trackstop.kinds.comparison.readings.question import OpenQuestion
from trackstop.stats.data.doubts import Doubt
from trackstop.stats.data.table import Measure, Table

CONCERN = Concern(
    Doubt.LATER_LOGINS,
    "The answer rests on events that reach their units only through a login after the exposure, "
    "which misleads if an arm makes more people log in",
    "Send each event with the id that was hashed, or say that no arm changes who logs in",
    (Answer("No arm changes how often people log in", {"links": "count"}),),
)


def readings(design: Design, table: Table, measure: Measure) -> list[Measure]:
    """The table with only the links that were there at each exposure."""
    unlinked = measure.unlinked
    if unlinked is None or design.links or np.array_equal(unlinked.means, measure.cells.means):
        return []
    return [replace(measure.holding(unlinked), pairs=measure.pairs_unlinked, switched=None)]


QUESTION = OpenQuestion(CONCERN, readings, changes_values=True)
