"""Do the outcomes of the units that saw two arms belong to their own arm, or to the other?

If they belong to the other, the gap between two arms has shrunk by the share of each that crossed.
That hides a winner and cannot make one, but it brings any two arms within a margin. So the margin
must shrink as much. A third arm can make a winner, by drawing one of the two further toward itself
than the other. So a claim must also hold by as much as that pull can be.
"""

from dataclasses import replace

import numpy as np

from trackstop.design.model import Design
from trackstop.kinds.comparison.concern import Concern
from trackstop.kinds.comparison.readings.question import OpenQuestion
from trackstop.stats.data.crossing import Crossing
from trackstop.stats.data.doubts import Doubt
from trackstop.stats.data.table import Measure, Table

CONCERN = Concern(
    Doubt.UNITS_CHANGE_ARMS,
    "Some people have seen a second arm, which draws each arm toward the others, and the answer "
    "does not hold once their share is allowed for",
    "Keep the experiment running. If they are many, hash an id that all of a person's devices "
    "share, keep sticky arms in a store that they share too, and start a phase",
    acceptance="Seeing a second arm does not change what a person does",
)


def readings(design: Design, table: Table, measure: Measure) -> list[Measure]:
    if measure.crossed is None or not design.goal.compares_arms:
        return []
    cells, shares = measure.cells, measure.crossed[0]
    if measure.of_disabled is not None:
        cells = cells.merged(measure.of_disabled)
    if not design.goal.margin and np.count_nonzero(cells.counts.any(axis=1)) < 3:
        return []
    is_synced = table.origins is not None and any(each.is_synced for each in table.origins.reports)
    return [replace(measure, crossing=Crossing.of(shares, cells, is_placed=not is_synced))]


QUESTION = OpenQuestion(CONCERN, readings)
