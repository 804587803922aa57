"""Could the rounding of a summary's means be what makes a claim pass?"""

from dataclasses import replace

import numpy as np

from trackstop.design.model import Design
from trackstop.kinds.comparison.concern import Concern
from trackstop.kinds.comparison.evidence.rare_events import variances
from trackstop.kinds.comparison.readings.question import OpenQuestion
from trackstop.stats.data.doubts import Doubt
from trackstop.stats.data.table import Measure, Table
from trackstop.stats.numerics.arrays import Array

CONCERN = Concern(
    Doubt.ROUNDED_MEANS,
    "The means were sent with too few digits to tell the arms apart",
    "Put the summaries again with sum in place of mean",
    acceptance="The means are exact as they were sent",
)


def readings(design: Design, table: Table, measure: Measure) -> list[Measure]:
    """The table in which both arms of every claim were rounded in the claim's favour."""
    slack = 2 * _slack(measure).max(axis=1)
    return [replace(measure, slack=slack)] if slack.any() else []


def is_pressing(design: Design, table: Table, measure: Measure) -> bool:
    """Once rounding outweighs chance, more data will not help arms that look level."""
    totals, slack = measure.totals, _slack(measure)
    errors = np.sqrt(variances(design.reward, totals) / np.maximum(totals.counts, 1))
    gaps = np.diff(np.sort(totals.means[totals.counts > 0]))
    return bool((slack > errors).any() and (gaps <= 2 * slack.max()).any())


def _slack(measure: Measure) -> Array:
    rounding = 0.0 if measure.rounding is None else measure.rounding
    return rounding / np.maximum(measure.totals.counts, 1) * (measure.totals.counts > 0)


QUESTION = OpenQuestion(CONCERN, readings, is_pressing)
