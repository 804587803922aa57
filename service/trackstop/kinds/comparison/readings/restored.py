"""Were the outcomes since a backup sent again after it was restored, or are they lost?

A loss that is alike in all arms shrinks every gap by its share, so a margin must shrink as much.
The share falls as more units come, so nobody need be asked.
"""

from dataclasses import replace

from trackstop.design.model import Design
from trackstop.kinds.comparison.readings.question import OpenQuestion
from trackstop.stats.data.table import Measure, Table


def readings(design: Design, table: Table, measure: Measure) -> list[Measure]:
    if measure.unheard is None or not design.goal.margin:
        return []
    # A claim has two arms, and loses the share once.
    return [replace(measure, dilution=measure.unheard / 2)]


QUESTION = OpenQuestion(None, readings)
