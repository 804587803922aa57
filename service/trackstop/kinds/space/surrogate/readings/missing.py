"""The readings of units that have no outcome, or that were served another point.

They may be like the others, all at the bottom of the range, or all at the top. The stop must pass
on all three readings of one prefix of whole periods, so that outcomes on their way cost little.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from trackstop.kinds.comparison.checks.answered import is_unequal
from trackstop.kinds.space.surrogate.table import Table
from trackstop.stats.data.table import Source
from trackstop.stats.data.totals import Totals
from trackstop.stats.families.base import Family
from trackstop.stats.numerics.arrays import Array


def without_switched(table: Table) -> Table:
    """The table with the outcomes of units that saw another point taken as missing."""
    if not table.switched.counts.any():
        return table
    cells, missing = table.cells.less(table.switched), table.missing + table.switched.counts
    return replace(table, cells=cells, missing=missing)


def _answered_from(table: Table) -> Array:
    """For each cell, how many periods of assignments, from its own on, have had an outcome."""
    answered = (table.by_period(table.cells.counts) > 0) & table.periods.assigned
    return answered[::-1].cumsum()[::-1][table.period]


def overdue(table: Table) -> Array:
    """The cells whose time has run out, or after which a whole period and part of the next have
    been answered."""
    own = (table.by_period(table.cells.counts) > 0)[table.period]
    return table.periods.settled[table.period] | (_answered_from(table) - own >= 2)


def prefixes(family: Family, table: Table) -> Iterator[list[Table]]:
    """The readings of each prefix: up to the first gap, up to the last period but one with an
    outcome, and up to the last. Data that nobody was assigned belong to all of them."""
    later, gaps = _answered_from(table), table.by_period(table.missing) > 0
    foreign = ~table.periods.assigned[table.period]
    tried: list[Array] = []
    for kept in ((gaps.cumsum() == 0)[table.period], later > 1, later > 0):
        kept = (kept | foreign) & (table.cells.counts + table.missing > 0)
        part = table.only(kept)
        if part.cells.counts.any() and not any(np.array_equal(kept, each) for each in tried):
            tried.append(kept)
            values = ends(family, table) if part.missing.any() else ()
            yield [*(_filled(part, value) for value in values), part]


def is_pressing(family: Family, table: Table, lost: Array) -> bool:
    """Whether these units, by cell, could move the overall mean by over a standard error."""
    whole = table.cells.pooled()
    count, reach = whole.counts[0], np.abs(ends(family, table) - whole.means).max()
    error = np.sqrt(count * whole.variances[0] + reach**2)
    return bool(lost.sum() * reach > error or lost.sum() > count + 1)


def answered_unequally(table: Table) -> bool:
    """Whether the points have had unequal shares of their overdue units answered."""
    due = overdue(table) & (table.periods.sources == Source.DRAWN)[table.period]
    if not (table.missing * due).any() or table.periods.answers.any():
        return False
    answered, missing = (table.dense(e * due)[None] for e in (table.cells.counts, table.missing))
    return bool(is_unequal(answered, missing)[0])


def ends(family: Family, table: Table) -> Array:
    """The ends of the range. Where there is none, the furthest value seen."""
    cells, support = table.cells[table.cells.counts > 0], np.array(family.support)
    # Totals show no single value, but some value lies about a standard deviation from each mean.
    sds = np.sqrt(cells.variances)
    least = np.fmin.reduce([table.ends[0], *(cells.means - sds)])
    most = np.fmax.reduce([table.ends[1], *(cells.means + sds)])
    return np.where(np.isfinite(support), support, np.nan_to_num([least, most]))


def _filled(table: Table, value: float) -> Table:
    counts = table.missing
    filling = Totals(counts, np.full(len(counts), value), np.zeros(len(counts)))
    return replace(table, cells=table.cells.merged(filling), missing=np.zeros(len(counts)))
