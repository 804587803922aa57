"""What is known of a series' values beyond their totals, segment by segment."""

import numpy as np

from trackstop.design.model import Design
from trackstop.kinds.comparison.evidence.judge import Judge
from trackstop.kinds.comparison.evidence.scales import fewest_per_arm
from trackstop.kinds.comparison.evidence.scatter import scatter
from trackstop.kinds.comparison.results.slices import Slices
from trackstop.stats.breakdown.matched import Law
from trackstop.stats.data.doubts import Doubt, any_of
from trackstop.stats.data.table import Measure, Table
from trackstop.stats.data.totals import Totals
from trackstop.stats.numerics.arrays import TINY, Array


def law_of(slices: Slices, whole: Table, judge: Judge, cells: Totals) -> Law:
    """`whole` has every series, and the `judge` this one, for all the units."""
    design, series, segments = slices.design, slices.series, slices.by_segment()
    tests, fewest = (design, *design.measures), fewest_per_arm(judge.design)
    if series in design.ratios:
        leans = [np.ones(len(segments))]
        for part in slices.parts:
            low = _floor(tests[part], whole.measures[part])
            tallies = [each.tally(part) for each in segments]
            leans.append(
                np.array([each.variance / ((each.mean - low) ** 2 + TINY) for each in tallies])
            )
            leans.append(np.array([each.shape(part).skewness ** 2 for each in segments]))
        return Law(lean=_by_segment(np.max(leans, axis=0)), fewest=fewest)
    family, variance = judge.design.reward, 0.0
    if not family.estimates_variance:
        arms = cells.over_rounds()[:, None]
        variance = family.variance(arms.means, arms.variances)
        if any_of(judge.failed, Doubt.EXCESS_VARIANCE)[0]:
            variance = variance * max(scatter(family, judge.scales.data)[0][0], 1)
    skews = _by_segment([each.shape(series).skewness for each in segments])
    low = _floor(judge.design, judge.measure)
    return Law(low, family.support[1], skews, variance=variance, fewest=fewest)


def _floor(test: Design, measure: Measure) -> float:
    """The bottom of the range. Where there is none, 0 for as long as nothing has been below it."""
    low = test.reward.support[0]
    is_signed = measure.extremes[0, 0] < 0 or (measure.totals.means < 0).any()
    return low if np.isfinite(low) or is_signed else 0.0


def _by_segment(values: Array) -> Array:
    return np.reshape(values, (-1, 1, 1))
