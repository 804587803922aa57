"""Is an arm short of exposures by chance, or has it lost those of the visitors who left at once?

Losing them raises the arm's mean, of the reward or of a guardrail, and can do so by enough to
decide before the check of the split is sure. More data settle it either way, since chance fades and
a real loss comes to fail the check.
"""

from dataclasses import replace

import numpy as np
from scipy.special import ndtr, ndtri

from trackstop.design.model import Design
from trackstop.kinds.comparison.checks.split import exposure_counts
from trackstop.kinds.comparison.checks.surprise import FEWEST_ERRORS
from trackstop.kinds.comparison.readings.question import OpenQuestion
from trackstop.stats.data.doubts import Doubt
from trackstop.stats.data.table import Measure, Source, Table
from trackstop.stats.data.totals import Totals
from trackstop.stats.numerics.arrays import TINY


def readings(design: Design, table: Table, measure: Measure) -> list[Measure]:
    """The table in which each arm is made up to the fullest, with units that did nothing."""
    is_fed = table.origins is not None and table.origins.is_fed
    if not is_fed or measure.default is None or design.accepted & Doubt.SAMPLE_RATIO_MISMATCH:
        return []
    counts, expected, variance = exposure_counts(table)
    # Among more than two arms the bar rises, so that chance passes it no more often.
    bar = -ndtri(ndtr(-FEWEST_ERRORS) * 2 / len(design.arms))
    is_odd = (np.abs(counts - expected) > bar * np.sqrt(variance)) & (variance > 0)
    if not is_odd.any(axis=1).all():
        return []
    usual = counts[0, ~is_odd[0]].sum() / (expected[0, ~is_odd[0]].sum() + TINY)
    kept, cells = np.where(is_odd[0], counts[0] / (expected[0] + TINY), usual), measure.cells
    drawn = cells.counts * (table.rounds.source == Source.DRAWN)[..., None]
    lost = drawn * np.maximum(kept.max() / (kept + TINY) - 1, 0)
    absent = Totals(lost, measure.default + 0 * lost, 0 * lost)
    return [replace(measure.holding(cells.merged(absent)), switched=None)]


QUESTION = OpenQuestion(None, readings)
