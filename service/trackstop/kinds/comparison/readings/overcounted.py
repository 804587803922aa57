"""Does a metric with more values than its arm has units count some of them several times?"""

from dataclasses import replace

import numpy as np

from trackstop.design.model import Design
from trackstop.kinds.comparison.readings.question import OpenQuestion
from trackstop.kinds.comparison.readings.repeated_totals import CONCERN
from trackstop.stats.data.table import Measure, Table
from trackstop.stats.data.totals import Totals


def readings(design: Design, table: Table, measure: Measure) -> list[Measure]:
    """The table in which each unit has the sum of an equal share of its arm's values."""
    units, cells = table.rounds.units.sum(axis=1), measure.cells
    each = np.maximum(measure.totals.counts / np.maximum(units, 1), 1)[:, None]
    if design.totals or (each == 1).all():
        return []
    sums = np.clip(cells.means * each, *design.reward.support)
    other = measure.holding(Totals(cells.counts / each, sums, cells.variances * each))
    return [replace(other, switched=None, lawless=True)]


QUESTION = OpenQuestion(CONCERN, readings)
