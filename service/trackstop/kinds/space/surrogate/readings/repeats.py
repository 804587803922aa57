"""Does a file hold evaluations that count already, as a log that has grown or an export does?"""

from dataclasses import replace

import numpy as np

from trackstop.kinds.space.surrogate.table import Table
from trackstop.stats.data.table import Source
from trackstop.stats.families.base import Family
from trackstop.stats.numerics.arrays import Array

# Sums that were worked out twice, or written with fewer digits, agree to about this share.
AGREEMENT = 1e-6


def counted_once(family: Family, table: Table) -> Table | None:
    """The table without whatever another source may contain. None if nothing may be a repeat.

    A file is compared with everything before it, with each earlier file, and with the outcomes
    that were posted before it. What came later cannot be in the file.
    """
    is_file = table.periods.sources == Source.TOTALS
    if not is_file.any():
        return None
    cells, order = table.cells, np.arange(len(is_file))
    data = np.stack([table.dense(cells.counts), table.dense(cells.counts * cells.means)], axis=1)
    used = data[:, 0].any(axis=1)
    kept = np.array(used)
    for file in np.flatnonzero(is_file & used):
        before = kept & (order < file)
        files = (order == each for each in np.flatnonzero(before & is_file))
        for source in (before, before & ~is_file, *files):
            other = data[source & kept].sum(axis=0)
            if _may_contain(family, other, data[file]):
                kept[file] = False
                break
            if _may_contain(family, data[file], other):
                kept &= ~source
    if (kept == used).all():
        return None
    return replace(table, cells=cells.without(~kept[table.period]))


def _may_contain(family: Family, whole: Array, part: Array) -> bool:
    """Whether adding evaluations to the part could give the whole. Each is counts and sums."""
    more, gain = whole - part
    if (more < 0).any():
        return False
    low, high = (more * np.where(more > 0, bound, 0) for bound in family.support)
    slack = AGREEMENT * np.abs(whole[1])
    return bool(((gain >= low - slack) & (gain <= high + slack)).all())
