"""A ratio as a measure like any other, so that every reading and check applies to it."""

from itertools import product

import numpy as np

from trackstop.design.model import Design
from trackstop.kinds.comparison.evidence import rare_events
from trackstop.kinds.comparison.readings import clipped
from trackstop.stats.breakdown.ratios import Tangent, linearised, observed_ratios
from trackstop.stats.covariates.pairs import Pairs
from trackstop.stats.data.table import Measure, Shapes, Table
from trackstop.stats.data.totals import Totals
from trackstop.stats.numerics.arrays import Array, quiet


@quiet
def measure_of(design: Design, table: Table, series: int) -> Measure:
    """From a table that has every series."""
    stored = table.measures[series]
    if stored.parts is None:
        return stored
    parts = [((design, *design.measures)[n], table.measures[n]) for n in design.ratios[series]]
    counted, step = stored.parts.counted, _step(*parts[0], design.metrics[series - 1].margin or 0)

    def other_reading(other: Pairs) -> Totals | None:
        both = (other.rewards, counted.rewards), (other.covariates, counted.covariates)
        is_same = all((a.counts == b.counts).all() and (a.means == b.means).all() for a, b in both)
        return None if is_same else linearised(other, design.reference, step)[0]

    cells, tangent = linearised(counted, design.reference, step)
    totals, switched = cells.over_rounds(), tangent.cells(stored.parts.switched)
    above, below = (measure for _, measure in parts)
    is_silent = np.any([each.totals.counts <= each.defaults for each in (above, below)], axis=0)
    # An arm that has had no denominator has no ratio, just as if nothing had been posted for it.
    is_silent |= np.isnan(observed_ratios(counted))
    rounding = above.rounding + np.abs(tangent.ratio[:, 0]) * below.rounding
    cut = [measure.clipped for test, measure in parts if clipped.readings(test, table, measure)]
    return Measure(
        cells,
        totals,
        _extremes(parts, tangent),
        shapes=shapes_of(parts, totals.counts),
        defaults=totals.counts * is_silent,
        as_posted=other_reading(stored.parts.as_posted),
        unlinked=other_reading(stored.parts.unlinked),
        with_excluded=other_reading(stored.parts.with_excluded),
        unclosed=stored.unclosed,
        sent=_of_either(np.minimum, above.sent, below.sent),
        crossed=_of_either(np.maximum, above.crossed, below.crossed),
        unheard=_of_either(np.maximum, above.unheard, below.unheard),
        switched=switched if switched.counts.any() else None,
        rounding=np.where(tangent.base[:, 0] > 0, rounding / tangent.base[:, 0], 0),
        clipped=np.array(cut).sum(axis=0) if cut else None,
    )


def observed_means(measure: Measure) -> Array:
    """For one run of a stored measure: each arm's mean or ratio, or NaN if it has none."""
    if measure.parts is not None:
        return observed_ratios(measure.parts.counted)[0]
    return np.where(measure.totals.counts[0] > 0, measure.totals.means[0], np.nan)


def shapes_of(parts: list[tuple[Design, Measure]], counts: Array) -> Shapes:
    """A ratio is as far from normal as the rarer of its parts. A part that never varies in any arm,
    such as one session for each visitor, is not rare."""
    lean = np.ones(counts.shape)
    for test, measure in parts:
        events = rare_events.events(test.reward, measure.totals, measure.shapes)
        varies = measure.totals.pooled().variances > 0
        lean = np.maximum(lean, varies * measure.totals.counts / np.maximum(events, 1))
    return Shapes(counts, 0 * counts, np.sqrt(lean), 0 * counts)


def _of_either(worse: np.ufunc, above: Array | None, below: Array | None) -> Array | None:
    """What has gone wrong with either part has gone wrong with the ratio."""
    if above is None or below is None:
        return below if above is None else above
    return worse(above, below)


def _step(test: Design, numerator: Measure, margin: float) -> float:
    """A count moves by 1. An amount that has never varied may yet move by many margins."""
    if test.reward.has_whole_sums:
        return 1.0
    has_varied = numerator.totals.pooled().variances[0, 0] > 0
    return 0.0 if has_varied else min(np.ptp(test.reward.support), rare_events.RAREST * margin)


def _extremes(parts: list[tuple[Design, Measure]], tangent: Tangent) -> Array:
    """What a unit could count as, if each part may be anywhere in its range or in what was seen."""
    ends = [
        np.where(np.isfinite(test.reward.support), test.reward.support, measure.extremes[0])
        for test, measure in parts
    ]
    corners = np.ravel([tangent.value(*corner) for corner in product(*ends)])
    return np.array([[np.fmin.reduce(corners), np.fmax.reduce(corners)]])
