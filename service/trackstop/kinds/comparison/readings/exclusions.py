"""Were the excluded units picked out by something that their arm had changed?"""

from dataclasses import replace

from trackstop.design.model import Design
from trackstop.kinds.comparison.checks.answered import is_unequal
from trackstop.kinds.comparison.concern import Concern
from trackstop.kinds.comparison.readings.question import OpenQuestion
from trackstop.stats.data.doubts import Doubt
from trackstop.stats.data.table import Measure, Table

CONCERN = Concern(
    Doubt.UNEVEN_EXCLUSIONS,
    "The excluded units fall unevenly on the arms, and the answer does not hold with them",
    "Exclude units only for reasons that no arm can change, and undo the other exclusions",
    acceptance="The excluded units should not count, although one arm has more of them",
)


def readings(design: Design, table: Table, measure: Measure) -> list[Measure]:
    """The table in which they count, if chance does not explain how they fall."""
    everyone, counts = measure.with_excluded, measure.cells.counts
    if everyone is None or not is_unequal(counts, everyone.counts - counts)[0]:
        return []
    return [replace(measure.holding(everyone), pairs=None)]


QUESTION = OpenQuestion(CONCERN, readings, changes_values=True)
