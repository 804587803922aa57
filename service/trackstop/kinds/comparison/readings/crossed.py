"""Do the outcomes of the units that saw two arms belong to their own arm, or to the other?

If they belong to the other, the gap between two arms has shrunk by the share of each that crossed.
That hides a winner and cannot make one, but it brings any two arms within a margin. So the margin
must shrink as much.
"""

from dataclasses import replace

from trackstop.design.model import Design
from trackstop.kinds.comparison.concern import Concern
from trackstop.kinds.comparison.readings.question import OpenQuestion
from trackstop.stats.data.doubts import Doubt
from trackstop.stats.data.table import Measure, Table

CONCERN = Concern(
    Doubt.UNITS_CHANGE_ARMS,
    "Some people have seen a second arm, which makes the arms look alike, and the answer does not "
    "hold once its margin has shrunk by their share",
    "Keep the experiment running. If they are many, hash an id that all of a person's devices "
    "share, keep sticky arms in a store that they share too, and start a phase",
    acceptance="Seeing a second arm does not change what a person does",
)


def readings(design: Design, table: Table, measure: Measure) -> list[Measure]:
    if measure.crossed is None or not design.goal.margin:
        return []
    return [replace(measure, dilution=measure.crossed)]


QUESTION = OpenQuestion(CONCERN, readings)
