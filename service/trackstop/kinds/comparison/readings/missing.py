"""What became of the units that have no value, and of those that were served another arm?

They may be like the others, all at the bottom of the range, or all at the top. A claim must pass
on all three readings of one prefix of whole rounds. The prefix lets outcomes that are only on
their way cost little.

The bottom reading is right if the arms report their high values alike, and the top one if they
report their low values alike. So the claim is right if either is so.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from trackstop.design.model import Design
from trackstop.kinds.comparison.concern import Answer, Concern
from trackstop.kinds.comparison.evidence.rare_events import variances
from trackstop.stats.data.doubts import Doubt
from trackstop.stats.data.table import Measure, Source, Table
from trackstop.stats.data.totals import Totals
from trackstop.stats.numerics.arrays import TINY, Array

WINDOW = Answer(
    "A unit with no outcome a day after its assignment counts as 0", {"window": {"seconds": 86_400}}
)
SKIP = Answer(
    "Whether a unit has an outcome has nothing to do with its arm or its value", {"missing": "skip"}
)
CONCERN = Concern(
    Doubt.MISSING_OUTCOMES,
    "Enough units to change the answer have no outcome that can be read, or were served another "
    "arm",
    "Send the outcomes that are missing, or say what a missing one means. If they are only on "
    "their way, this ends when they come",
    (WINDOW, SKIP),
)
CURE_FOR_AMOUNTS = (
    "GET /v1/events shows any events that gave no amount, as those in a second currency do. For "
    "several currencies, start a phase whose value is a converted property such as revenue_eur, or "
    "whose where lists the currencies that may be added as they are"
)


class Prefix(NamedTuple):
    readings: list[Measure]
    """A claim must pass on all of them."""
    margins: list[Array]
    """For each reading, the share of a claim's margin that each run may use."""
    filled: Array
    """The runs in which the prefix has any unit without a value."""


def with_missing(table: Table, measure: Measure) -> Measure:
    """The measure, with the units that lack a value, if there are any."""
    units, counts = table.rounds.units * ~table.disabled[:, None], measure.cells.counts
    if measure.unclosed is not None:
        units = units - measure.unclosed
    missing = np.maximum(units - counts, 0)
    if table.origins is not None:
        owed = np.maximum(units.sum(axis=1) - table.origins.answered - measure.totals.counts, 0)
        if (owed != missing.sum(axis=1)).any():
            # Some values came apart from their units, so nobody knows which rounds lack them.
            spread = np.where(measure.totals.counts[:, None] > 0, counts, units)
            missing = owed[:, None] * spread / (spread.sum(axis=1, keepdims=True) + TINY)
    return replace(measure, missing=missing) if missing.any() else measure


def with_unanswered(table: Table, measure: Measure) -> Measure:
    """For a reading that leaves repeats out. A repeat answers no assignment, so each arm lacks at
    least as many values as it has fewer than its assignments."""
    ours, counts = (table.rounds.source <= Source.PILOT)[..., None], measure.cells.counts
    units = table.rounds.units - (0 if measure.unclosed is None else measure.unclosed)
    assigned = units * ours * ~table.disabled[:, None]
    known = 0 * counts if measure.missing is None else measure.missing
    owed = np.maximum((assigned - counts - known).sum(axis=1, keepdims=True), 0)
    if not owed.any():
        return measure
    apart = (counts * ~ours).any(axis=1, keepdims=True)
    spread = np.where(apart, counts, np.maximum(assigned - counts - known, 0))
    return replace(
        measure, missing=known + owed * spread / (spread.sum(axis=1, keepdims=True) + TINY)
    )


def without_switched(measure: Measure) -> Measure:
    """The measure with the outcomes of units that saw another arm taken as missing."""
    switched = measure.switched
    if switched is None or not switched.counts.any():
        return measure
    missing = switched.counts + (0 if measure.missing is None else measure.missing)
    left = measure.holding(measure.cells.less(switched))
    return replace(left, missing=missing, switched=None, pairs=None)


def overdue_rounds(table: Table, measure: Measure) -> Array:
    """Shaped (runs, rounds, 1): those whose time has run out, or after which a whole round and
    part of the next have been answered."""
    answered = measure.cells.counts.any(axis=2)
    later = answered[:, ::-1].cumsum(axis=1)[:, ::-1] - answered
    return (table.rounds.settled | (later >= 2))[..., None]


def prefixes(design: Design, table: Table, measure: Measure) -> Iterator[Prefix]:
    """Up to the last round with an answer, up to the one before, and up to the first gap."""
    assert measure.missing is not None
    answered, gaps = measure.cells.counts.any(axis=2), measure.missing.any(axis=2)
    later = answered[:, ::-1].cumsum(axis=1)[:, ::-1]
    # A pilot is no stretch of time, so it belongs to every prefix.
    pilot = table.rounds.source == Source.PILOT
    tried: list[Array] = []
    for kept in (gaps.cumsum(axis=1) == 0, later > 1, later > 0):
        kept = kept | pilot
        if (kept & answered).any() and not any(np.array_equal(kept, each) for each in tried):
            tried.append(kept)
            part, filled = measure.only(kept[..., None]), (kept & gaps).any(axis=1)
            ends = ends_of(design, measure).T if filled.any() else ()
            yield Prefix(
                [part, *(_filled(part, end) for end in ends)],
                [np.ones(len(filled)), *(_share_seen(part, end, ends) for end in ends)],
                filled,
            )


def is_pressing(design: Design, table: Table, measure: Measure) -> Array:
    """The runs in which the overdue units could move an arm's mean by over a standard error."""
    assert measure.missing is not None
    totals, lost = measure.totals, (measure.missing * overdue_rounds(table, measure)).sum(axis=1)
    reach = np.abs(ends_of(design, measure)[:, None] - totals.means[..., None]).max(axis=2)
    spread = variances(design.reward, design.reward.estimates(totals))
    # One more wide deviation keeps a short run of equal values from passing for no noise at all.
    errors = np.sqrt(totals.counts * spread + reach**2)
    return ((lost * reach > errors) | (lost > totals.counts + 1)).any(axis=1)


def ends_of(design: Design, measure: Measure) -> Array:
    """The ends of the range, shaped (runs, 2). Where there is none, the furthest value seen."""
    cells, support = measure.cells, np.array(design.reward.support)
    if np.isfinite(support).all():
        return np.broadcast_to(support, measure.extremes.shape)
    # Totals show no single value, but some value lies about a standard deviation from each mean.
    means, sds = np.where(cells.counts > 0, cells.means, np.nan), np.sqrt(cells.variances)
    least = np.fmin(measure.extremes[:, 0], np.fmin.reduce(means - sds, axis=(1, 2)))
    most = np.fmax(measure.extremes[:, 1], np.fmax.reduce(means + sds, axis=(1, 2)))
    return np.where(np.isfinite(support), support, np.nan_to_num(np.stack([least, most], axis=1)))


def _share_seen(measure: Measure, values: Array, ends: Array) -> Array:
    """The least share that has been reported of the units' whole distance from these values.

    Filling both arms alike shrinks their gap to the share that was reported, so a margin must
    shrink as much. Otherwise any two arms would look level while most of their units are missing.
    """
    assert measure.missing is not None
    seen = np.vecdot(measure.totals.counts, np.abs(measure.totals.means - values[:, None]))
    lost = measure.missing.sum(axis=(1, 2))
    return np.where(lost > 0, seen / (seen + lost * (ends[1] - ends[0]) + TINY), 1)


def _filled(measure: Measure, values: Array) -> Measure:
    assert measure.missing is not None
    counts = measure.missing
    cells = measure.cells.merged(Totals(counts, values[:, None, None] + 0 * counts, 0 * counts))
    return replace(measure.holding(cells), missing=None)
