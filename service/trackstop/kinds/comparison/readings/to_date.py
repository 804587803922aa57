"""Totals to date: a claim must not rest on one snapshot, nor on the steps between snapshots."""

from dataclasses import replace

import numpy as np

from trackstop.design.model import Design
from trackstop.kinds.comparison.readings.question import OpenQuestion
from trackstop.stats.data.table import Measure, Table
from trackstop.stats.data.totals import Totals

# Keys that are put within this many seconds of each other belong to one snapshot.
LONGEST_LOAD = 1800


def has_totals_to_date(table: Table) -> bool:
    return table.origins is not None and not all(each.final for each in table.origins.reports)


def readings(design: Design, table: Table, measure: Measure) -> list[Measure]:
    """The table before the latest snapshot, which may be stale or half loaded. And the latest
    snapshot as one round, since outcomes that come late distort the steps between them."""
    if table.origins is None or table.rounds.times is None or not has_totals_to_date(table):
        return []
    counts, times = measure.cells.counts[0], table.rounds.times[0, :, 1]
    reports = [
        each for each in table.origins.reports if not each.final and counts[each.round].any()
    ]
    earlier, keys = np.ones((len(counts), 1), dtype=bool), set()
    for report in reversed(reports):
        if report.key in keys or times[report.round] < times[reports[-1].round] - LONGEST_LOAD:
            break
        earlier[report.round] = False
        # A version in which only one arm has moved is half loaded, and ends no snapshot.
        if np.count_nonzero(counts[report.round]) > 1 or _holds_one_arm(report.key, table, counts):
            keys.add(report.key)
    if not reports:
        return []
    whole = Totals.empty(*measure.cells.counts.shape)
    for name, values in vars(whole).items():
        values[:, reports[-1].round] = getattr(measure.totals, name)
    merged = replace(measure, cells=whole, as_posted=None, switched=None, missing=None, pairs=None)
    merged = replace(merged, arrivals=measure.arrived)
    # A covariate's line comes from earlier rounds, so one round alone could not use it.
    return [measure.only(earlier), *([merged] if measure.pairs is None else [])]


def _holds_one_arm(key: str, table: Table, counts: np.ndarray) -> bool:
    assert table.origins is not None
    rounds = [each.round for each in table.origins.reports if each.key == key]
    return bool(np.count_nonzero(counts[rounds].sum(axis=0)) == 1)


QUESTION = OpenQuestion(None, readings)
