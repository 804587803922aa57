"""Which keys and files may hold units that another one holds too."""

from collections import defaultdict
from itertools import chain, pairwise
from typing import NamedTuple, TypeAlias

import numpy as np

from trackstop.stats.families.base import Family
from trackstop.stats.numerics.arrays import Array

# Among separate periods, two or three in a row often grow by chance, and this many seldom do.
SHORTEST_RUN = 4
# Likewise for several series that report in turn, which must all grow.
FEWEST_TURNS = 3
# Totals that grow for fewer days than this and then level off are taken for a ramp.
SHORTEST_WINDOW = 7
# Sums that were worked out twice agree to about this share.
AGREEMENT = 1e-6


class Key(NamedTuple):
    """A summary's key or a file, with each arm's totals."""

    rounds: list[int]
    counts: Array
    sums: Array

    def has_sums(self, others: Array) -> bool:
        """Whether any row of the others agrees with its sums."""
        return bool((np.abs(others - self.sums) <= AGREEMENT * np.abs(self.sums)).all(-1).any())

    def may_contain(self, other: "Key", family: Family) -> bool:
        """Whether adding more units to the other key could have given this one."""
        more, gain = self.counts - other.counts, self.sums - other.sums
        if (more < 0).any():
            return False
        low, high = (np.where(more > 0, more * bound, 0) for bound in family.support)
        slack = AGREEMENT * np.abs(self.sums)
        return bool(((gain >= low - slack) & (gain <= high + slack)).all())


Keys: TypeAlias = list[Key]
"""In the order in which they were sent."""


def counted_once(keys: Keys, family: Family) -> Keys:
    """What is left without copies, subtotals, and all but the last of any running totals."""
    keys = _without_subtotals(_without_subtotals(_without_copies(keys))[::-1])[::-1]
    by_arms: defaultdict[tuple[int, ...], Keys] = defaultdict(list)
    for key in keys:
        by_arms[tuple(np.flatnonzero(key.counts))].append(key)
    latest = {arms: _latest(series, family) for arms, series in by_arms.items()}
    # The keys of one arm each are running totals for every arm or for none, or else their counts
    # would not fit the split.
    single = {arms: series for arms, series in by_arms.items() if len(arms) == 1 < len(series)}
    if any(len(latest[arms]) == len(series) for arms, series in single.items()):
        latest |= single
    return [*chain(*latest.values())]


def _without_copies(keys: Keys) -> Keys:
    kept: Keys = []
    by_counts: defaultdict[bytes, list[Array]] = defaultdict(list)
    for key in keys:
        twins = by_counts[key.counts.tobytes()]
        if not (twins and key.has_sums(np.array(twins))):
            twins.append(key.sums)
            kept.append(key)
    return kept


def _without_subtotals(keys: Keys) -> Keys:
    """Without each key that is the sum of some that came just before it."""
    kept: Keys = []
    starts: dict[bytes, int] = {}
    counts = np.zeros(1)
    for key in keys:
        counts = counts + 0 * key.counts
        start = starts.get((counts - key.counts).tobytes())
        if start is None or not key.has_sums(sum(each.sums for each in kept[start:])):
            starts[counts.tobytes()] = len(kept)
            kept.append(key)
            counts = counts + key.counts
    return kept


def _latest(keys: Keys, family: Family) -> Keys:
    """What counts under the shape of running totals that fits the keys and leaves the least. Each
    shape gives no keys if it does not fit."""
    shapes = _largest, _last_turn, _ends_of_few, _ends_of_runs, _windows_apart
    found = filter(None, (shape(keys, family) for shape in shapes))
    return min(found, key=lambda kept: sum(map(_size, kept)), default=keys)


def _largest(keys: Keys, family: Family) -> Keys:
    """For one series that was sent in any order: the key that may contain all the others.

    Separate days can be sorted by size too, but the last of n running totals is about n times the
    first. Here it must be over half of that.
    """
    by_size = sorted(keys, key=_size)
    is_steep = 2 * _size(by_size[-1]) >= (len(keys) + 1) * _size(by_size[0])
    return by_size[-1:] if is_steep and _have_grown(by_size[:-1], by_size[1:], family) else []


def _last_turn(keys: Keys, family: Family) -> Keys:
    """For series that report in turn, as regions do each day: their last complete turn."""

    def follows(earlier: Keys, later: Keys) -> bool:
        if len(later) < len(earlier):
            return all(any(key.may_contain(each, family) for each in earlier) for key in later)
        return _have_grown(earlier, later, family) or _have_grown(
            sorted(earlier, key=_size), sorted(later, key=_size), family
        )

    for width in range(2, len(keys) // FEWEST_TURNS + 1):
        turns = (keys[start : start + width] for start in range(0, len(keys), width))
        if all(follows(*pair) for pair in pairwise(turns)):
            end = len(keys) - len(keys) % width
            return keys[end - width : end]
    return []


def _ends_of_few(keys: Keys, family: Family) -> Keys:
    """For one series, or a few that report at any times: the last key of each.

    By chance, n separate keys can be dealt into about 2√n series that grow. Here they must fit
    into a third as many.
    """
    ends: Keys = []
    for key in keys:
        within = [place for place, end in enumerate(ends) if key.may_contain(end, family)]
        if within:
            del ends[max(within, key=lambda place: _size(ends[place]))]
        ends.append(key)
        if 2 * len(ends) ** 2 > len(keys):
            return []
    return ends


def _ends_of_runs(keys: Keys, family: Family) -> Keys:
    """For totals that start afresh each week or month, or that have only lately begun to run."""
    runs = [keys[:1]]
    for earlier, later in pairwise(keys):
        if not later.may_contain(earlier, family):
            runs.append([])
        runs[-1].append(later)
    for run, following in pairwise(runs):
        if len(run) >= SHORTEST_RUN and 2 * _size(following[0]) < _size(run[-1]):
            return [each[-1] for each in runs]
    return [*chain(*runs[:-1]), keys[-1]] if len(runs[-1]) >= SHORTEST_RUN else []


def _windows_apart(keys: Keys, family: Family) -> Keys:
    """For totals of the last week or more, which grow until their window is full and then overlap:
    the keys that lie a whole window apart."""
    width = 1
    while width < len(keys) and keys[width].may_contain(keys[width - 1], family):
        width += 1
    fills = width >= SHORTEST_WINDOW and _largest(keys[:SHORTEST_WINDOW], family)
    return keys[::-width] if fills else []


def _have_grown(earlier: Keys, later: Keys, family: Family) -> bool:
    return all(new.may_contain(old, family) for old, new in zip(earlier, later, strict=True))


def _size(key: Key) -> float:
    return float(key.counts.sum())
