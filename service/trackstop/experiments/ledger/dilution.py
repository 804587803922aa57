"""The shares of each arm's outcomes that may not show that arm's effect."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from trackstop.design.model import Design
from trackstop.experiments.ledger.progress import Progress
from trackstop.experiments.records.moments import Moments
from trackstop.experiments.records.series import REWARD
from trackstop.stats.data.table import Measure, Table
from trackstop.stats.numerics.arrays import TINY, Array


def with_dilution(
    table: Table, design: Design, progress: Progress, by_arm: Sequence[Moments]
) -> Table:
    """With `crossed` and `unheard` in the measures that have any such units."""
    margins = design.goal.margin, *(metric.margin or 0.0 for metric in design.metrics)
    # A warehouse says only how many units saw two arms, and they may all belong to any one arm.
    synced = progress.syncs.crossed if progress.syncs else 0
    of_warehouse = np.minimum(synced / np.maximum(table.measures[REWARD].totals.counts, 1), 1)
    measures = []
    for series, measure in enumerate(table.measures):
        crossed = of_warehouse + _crossed(measure, by_arm, series, margins[series])
        counts = measure.totals.counts
        unheard = min(progress.unheard.get(series, 0) / max(counts.sum(), 1), 1) + 0 * counts
        measures.append(
            replace(
                measure,
                crossed=crossed if crossed.any() else None,
                unheard=unheard if unheard.any() else None,
            )
        )
    return replace(table, measures=tuple(measures))


def _crossed(measure: Measure, by_arm: Sequence[Moments], series: int, margin: float) -> Array:
    """People who come back buy more than others, so their share of the sum counts if it is the
    larger. Each value is raised by the margin, or one of a few rare events would be most of it."""
    name, totals = f"{series}.crossed", measure.totals
    counts = np.array([each.count(f"{name}.count") for each in by_arm])
    sums = np.array([float(each.get(f"{name}.sum", 0)) for each in by_arm])
    whole = totals.counts * (np.abs(totals.means) + margin)
    of_sum = (np.abs(sums) + margin * counts) / (whole + TINY)
    return np.clip(of_sum, counts / np.maximum(totals.counts, 1), 1)
