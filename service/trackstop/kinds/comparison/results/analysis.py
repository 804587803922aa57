"""Each arm's effect in each segment, and whether it differs between them."""

from dataclasses import dataclass, field

import numpy as np

from trackstop.design.model import Design
from trackstop.kinds.comparison.concern import Concern
from trackstop.kinds.comparison.evidence.judge import Judge
from trackstop.kinds.comparison.results.laws import law_of
from trackstop.kinds.comparison.results.readings import Readings
from trackstop.kinds.comparison.results.slices import Slices
from trackstop.stats.breakdown.differing import differing_arms, evidence_of_differing
from trackstop.stats.breakdown.effects import Effect, effects
from trackstop.stats.breakdown.matched import Law, matched
from trackstop.stats.data.table import Table
from trackstop.stats.data.totals import Totals
from trackstop.stats.numerics.arrays import TINY, Array, quiet

# As for every check, the chance that it ever fails by luck.
FALSE_ALARM = 0.001


@dataclass
class Analysis:
    """Arrays are shaped (segments, arms)."""

    observations: Array
    pending: Array
    means: Array
    difference: Effect
    lift: Effect
    open_units: int
    """The units that are included although their windows are open."""
    differing: list[int] = field(default_factory=list)
    """The arms whose effect differs between the segments."""
    uneven: list[int] = field(default_factory=list)
    """The segments that make up a larger share of one arm than of another."""
    concerns: list[Concern] = field(default_factory=list)


@quiet
def analyse(slices: Slices, whole: Table, judge: Judge, *, provisional: bool) -> Analysis:
    """`whole` has every series, and the `judge` this one, for all the units."""
    design, readings = slices.design, Readings(slices, judge)
    counted = slices.sliced(readings.rounds, also=".early" if provisional else "")
    law = law_of(slices, whole, judge, counted.cells)
    early = slices.counts(slices.count_name(".early"))
    delta = design.delta / max(len(design.segments), 1)
    alpha = delta / (len(slices.values) * (len(design.arms) - 1))
    pairs = matched(counted.cells, design.reference, law)
    (difference, lift), evidence = effects(pairs, law, alpha), evidence_of_differing(pairs)
    open_units = int(early.sum()) * provisional
    for cells in () if open_units else readings.others(counted):
        pairs = matched(cells, design.reference, law)
        other_difference, other_lift = effects(pairs, law, alpha)
        difference, lift = difference.covering(other_difference), lift.covering(other_lift)
        evidence = np.minimum(evidence, evidence_of_differing(pairs))
    # A ratio that one of the two arms does not have is compared with nothing.
    exists = np.isfinite(counted.means + counted.means[:, design.reference, None])
    return Analysis(
        counted.cells.counts.sum(axis=1),
        np.maximum(slices.counts("waiting"), early).sum(axis=1),
        counted.means,
        Effect(*np.where(exists, difference, np.nan)),
        Effect(*np.where(exists, lift, np.nan)),
        open_units,
        np.flatnonzero(differing_arms(evidence, delta)).tolist(),
        _uneven(design, slices, readings),
        list(readings.concerns.values()),
    )


def _uneven(design: Design, slices: Slices, readings: Readings) -> list[int]:
    """An attribute that was fixed before the draw has the same values in every arm of a round.
    One that an arm can change, or that one arm fails to send, sets unlike units side by side."""
    units = np.zeros(slices.shape)
    into, counts = slices.destinations(readings.rounds), slices.counts("units")
    np.add.at(units.swapaxes(0, 1), into, counts.swapaxes(0, 1))
    everyone = units.sum(axis=0) + 0 * units
    shares, law = units / (everyone + TINY), Law(0, 1)
    pairs = matched(Totals(everyone, shares, shares * (1 - shares)), design.reference, law)
    gaps, _ = effects(pairs, law, FALSE_ALARM / (len(units) * (len(design.arms) - 1)))
    return [*map(int, np.flatnonzero(((gaps.low > 0) | (gaps.high < 0)).any(axis=1)))]
