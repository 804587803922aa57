"""Cuts a dated file into periods, which then count as if each had been put under a key."""

from collections import Counter
from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from trackstop.experiments.records.series import REWARD
from trackstop.experiments.records.summaries import FilePeriod
from trackstop.kinds.comparison.evidence.rare_events import variances
from trackstop.kinds.comparison.readings.overlaps import SHORTEST_RUN, Key, counted_once
from trackstop.stats.data.shape import Shape
from trackstop.stats.data.totals import Tally, Totals
from trackstop.stats.families.base import Family
from trackstop.stats.numerics.arrays import Array
from trackstop.transfer.daily import Daily
from trackstop.transfer.files import Question
from trackstop.transfer.files.cells.days import written

MOST_PERIODS = 366
MOST_CELLS = 20_000
# A period with fewer units than this for each arm would often lack an arm, or equal another
# period, by chance.
FEWEST_UNITS_PER_ARM = 50


def periods_of(series: Mapping[int, Daily], family: Family) -> list[FilePeriod]:
    """In date order, or none if the file is one period. The first series decides where they are
    cut, and `family` is its family. Rows with no date count with the first day."""
    width = max(daily.width for daily in series.values())
    for daily in series.values():
        if daily.width < width:
            daily.widen(width)
    number, first = next(iter(series.items()))
    arms = sorted({arm for _, arm in first.tallies})
    days = {day for daily in series.values() for day, _ in daily.tallies if day is not None}
    sizes, earliest = Counter(dict.fromkeys(days, 0)), min(days, default=0)
    for (day, _), tally in first.tallies.items():
        sizes[earliest if day is None else day] += tally.size
    groups = _groups(sizes, max(len(arms), 1), has_sums=first.has_sums)
    if len(groups) < 2:
        return []
    periods = _added_up(series, groups)
    keys = [_key(place, each.series.get(number, {}), arms) for place, each in enumerate(periods)]
    with np.errstate(invalid="ignore"):  # An unbounded family's range is infinite.
        spreads = _spreads(first, arms, family)
        share_a_key = _only_seem_to_overlap(keys, family, spreads, has_sums=first.has_sums)
    for period in periods:
        period.has_own_key = not share_a_key
    return periods


def _groups(sizes: Mapping[int, int], arms: int, *, has_sums: bool) -> list[list[int]]:
    """The days of each period. Sparse days join their neighbours, as do days that are too many."""
    groups: list[list[int]] = []
    lacking = 0
    for day in sorted(sizes):
        if lacking <= 0:
            groups.append([])
            lacking = FEWEST_UNITS_PER_ARM * arms
        groups[-1].append(day)
        lacking -= sizes[day]
    if lacking > 0 and len(groups) > 1:
        groups[-2:] = [groups[-2] + groups[-1]]
    most = max(2, min(MOST_PERIODS, MOST_CELLS // arms))
    if len(groups) <= most:
        return groups
    in_order = [sizes[day] for day in sorted(sizes)]
    if has_sums and in_order == sorted(in_order) and in_order[-1] > 2 * in_order[0]:
        # Sums of running totals would count units twice under every reading of the table.
        raise Question(
            f"The counts never fall in over {most} days, as if each day held the earlier ones.",
            "If they are running totals, send only the last day. If not, send fewer days in each "
            "file, or pass period_column=none.",
            ("period_column",),
            suggested={"period_column": "none"},
        )
    edges = (len(groups) * place // most for place in range(most + 1))
    return [[day for each in groups[start:end] for day in each] for start, end in pairwise(edges)]


def _added_up(series: Mapping[int, Daily], groups: list[list[int]]) -> list[FilePeriod]:
    periods = [
        FilePeriod(days="/".join(map(written, sorted({days[0], days[-1]})))) for days in groups
    ]
    by_day: dict[int | None, FilePeriod] = {
        day: period for days, period in zip(groups, periods, strict=True) for day in days
    }
    by_day[None] = periods[0]
    for number, daily in series.items():
        for (day, arm), tally in daily.tallies.items():
            tallies = by_day[day].series.setdefault(number, {})
            tallies[arm] = tallies.get(arm, Tally()).plus(tally)
        for (day, arm), shape in daily.shapes.items() if number == REWARD else ():
            shapes = by_day[day].shapes
            shapes[arm] = shapes.get(arm, Shape()).plus(shape)
    return periods


def _key(place: int, tallies: Mapping[int, Tally], arms: list[int]) -> Key:
    each = [tallies.get(arm, Tally()) for arm in arms]
    counts, sums = np.array([(tally.size, float(tally.total)) for tally in each]).T
    return Key([place], counts, sums)


def _spreads(daily: Daily, arms: list[int], family: Family) -> Array:
    """The variance of each arm's values over the whole file."""
    tallies = dict.fromkeys(arms, Tally())
    for (_, arm), tally in daily.tallies.items():
        tallies[arm] = tallies[arm].plus(tally)
    totals = Totals.empty(1, len(arms))
    for place, tally in enumerate(tallies.values()):
        totals.set((0, place), tally)
    spreads: Array = variances(family, family.estimates(totals))[0]
    return spreads


def _only_seem_to_overlap(
    keys: list[Key], family: Family, spreads: Array, *, has_sums: bool
) -> bool:
    """Whether separate keys would be taken for running totals, though the file shows otherwise.

    Single outcomes are never totals. Nor do sums run if they fail to grow from the first day on,
    and look as if they did only because the first or the last day is partial.
    """

    def overlap(some: list[Key]) -> bool:
        return len(some) > 1 and len(counted_once(some, family, spreads)) < len(some)

    if not has_sums:
        return overlap(keys)
    grow = all(new.may_contain(old, family) for old, new in pairwise(keys[:SHORTEST_RUN]))
    return not grow and overlap(keys) and not overlap(keys[1:-1])
