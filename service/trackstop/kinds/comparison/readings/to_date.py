"""Totals to date: a claim must not rest on one snapshot, nor on the steps between snapshots."""

from dataclasses import replace
from itertools import chain, pairwise

import numpy as np

from trackstop.design.model import Design
from trackstop.kinds.comparison.readings.question import OpenQuestion
from trackstop.stats.data.table import Measure, Table
from trackstop.stats.data.totals import Totals
from trackstop.stats.numerics.arrays import Array

# Keys that are put within this many seconds of each other belong to one snapshot.
LONGEST_LOAD = 1800
# A step whose mean is this many standard errors above the one before shows a rise.
RISING_ERRORS = 2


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
    if design.goal.margin:
        rounds = [each.round for each in reports]
        lost = design.goal.margin * (1 - _share_arrived(measure, rounds, earlier[:, 0]))
        measure = replace(measure, slack=np.array([lost]) + (measure.slack or 0))
    whole = Totals.empty(*measure.cells.counts.shape)
    for name, values in vars(whole).items():
        values[:, reports[-1].round] = getattr(measure.totals, name)
    merged = replace(measure, cells=whole, as_posted=None, switched=None, missing=None, pairs=None)
    merged = replace(merged, arrivals=measure.arrived)
    # A covariate's line comes from earlier rounds, so one round alone could not use it.
    return [measure.only(earlier), *([merged] if measure.pairs is None else [])]


def _share_arrived(measure: Measure, rounds: list[int], earlier: Array) -> float:
    """How much of their final sum the earlier units have reached, judging by the steps.

    Outcomes that are still to come shrink every gap, so a margin must shrink as much. Each step
    brings new units' first outcomes and older units' late ones, so once the steps have stopped
    rising, they show a unit's whole outcome. Until then nothing is known of the share.
    """
    width = int((~earlier).sum())
    steps = [
        rounds[start : start + width] for start in range(len(rounds) % width, len(rounds), width)
    ]
    if len(steps) < 2:
        return 1.0

    def pooled(some: list[int]) -> Totals:
        return measure.cells[:, some].over_rounds().pooled()[0, 0]

    spread, before = measure.totals.pooled().variances[0, 0], pooled(rounds[:-width]).means
    for place, (previous, step) in enumerate(pairwise(map(pooled, steps)), start=1):
        error = np.sqrt(spread * (1 / previous.counts + 1 / step.counts))
        if step.means - previous.means <= RISING_ERRORS * error:
            whole = pooled([*chain(*steps[place:])]).means
            return float(before / whole) if 0 <= before < whole else 1.0
    return 0.0


def _holds_one_arm(key: str, table: Table, counts: Array) -> bool:
    assert table.origins is not None
    rounds = [each.round for each in table.origins.reports if each.key == key]
    return bool(np.count_nonzero(counts[rounds].sum(axis=0)) == 1)


QUESTION = OpenQuestion(None, readings)
