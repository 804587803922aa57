"""Which keys and files may hold units that another one holds too."""

import math
from collections import defaultdict
from itertools import chain, pairwise
from typing import NamedTuple, TypeAlias

import numpy as np

from trackstop.stats.families.base import Family
from trackstop.stats.numerics.arrays import TINY, Array

# Among separate periods, two or three in a row often grow by chance, and this many seldom do.
SHORTEST_RUN = 4
# Likewise for several series that report in turn, which must all grow.
FEWEST_TURNS = 3
# Totals that grow for fewer days than this and then level off are taken for a ramp.
SHORTEST_WINDOW = 7
# Sums that were worked out twice agree to about this share.
AGREEMENT = 1e-6
# Separate keys pass for near copies in at most one experiment of so many.
COPY_ODDS = 100
# Corrections between two copies may add the noise of this many units.
CORRECTED = 4


class Key(NamedTuple):
    """A summary's key or a file, with each arm's totals."""

    rounds: list[int]
    counts: Array
    sums: Array

    def has_sums(self, others: Array) -> bool:
        """Whether any row of the others agrees with its sums."""
        return bool((np.abs(others - self.sums) <= AGREEMENT * np.abs(self.sums)).all(-1).any())

    def nesting(self, others: "Key", spreads: Array) -> Array:
        """The log odds that this key shares all the units it can with each of the others, against
        sharing none. Shared units cancel from the difference of two means, and so does their noise.
        """
        shared, larger = (each(self.counts, others.counts) for each in (np.minimum, np.maximum))
        gaps = self.sums / (self.counts + TINY) - others.sums / (others.counts + TINY)
        # Both variances are in units of the spread.
        nested, apart = larger - shared + CORRECTED, larger + shared + CORRECTED
        squares = gaps**2 * shared * larger / (spreads + TINY)
        odds = (np.log(apart / nested) - squares * (1 / nested - 1 / apart)) / 2
        return odds.sum(axis=-1)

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


def counted_once(keys: Keys, family: Family, spreads: Array) -> Keys:
    """What is left without copies, subtotals, and all but the last of any running totals.

    `spreads` has the variance of each arm's values.
    """
    keys = _without_subtotals(_without_subtotals(_without_copies(keys, spreads))[::-1])[::-1]
    if len(keys) > 1 and _shrink_like_running_totals(keys, family, spreads):
        return keys[:1]
    by_arms: defaultdict[tuple[int, ...], Keys] = defaultdict(list)
    for key in keys:
        by_arms[tuple(np.flatnonzero(key.counts))].append(key)
    latest = {arms: _latest(series, family) for arms, series in by_arms.items()}
    # The keys of one arm each are running totals for every arm or for none, or else their counts
    # would not fit the split.
    single: dict[tuple[int, ...], Keys] = {
        arms: series for arms, series in by_arms.items() if len(arms) == 1 < len(series)
    }
    if any(len(latest[arms]) == len(series) for arms, series in single.items()):
        latest |= single
    return [*chain(*latest.values())]


def _without_copies(keys: Keys, spreads: Array) -> Keys:
    """Without each key that agrees with an earlier one, or with all of them together, far better
    than other units would by chance. A file that was saved again may have lost a few rows."""
    kept: Keys = []
    counts, sums = np.zeros((2, len(keys) + 1, len(spreads)))
    odds = np.log(COPY_ODDS * max(math.comb(len(keys), 2), 1))
    for key in keys:
        # The first row is the sum of the others.
        earlier = Key([], counts[: len(kept) + 1], sums[: len(kept) + 1])
        twins = (earlier.counts == key.counts).all(axis=1)
        twins[0] = False
        if not (key.has_sums(earlier.sums[twins]) or key.nesting(earlier, spreads).max() > odds):
            kept.append(key)
            counts[[0, len(kept)]] += key.counts
            sums[[0, len(kept)]] += key.sums
    return kept


def _shrink_like_running_totals(keys: Keys, family: Family, spreads: Array) -> bool:
    """Whether they may be one series, sent newest first."""
    fit = sum(later.nesting(earlier, spreads) for earlier, later in pairwise(keys))
    return _have_grown(keys[1:], keys[:-1], family) and fit > -np.log(COPY_ODDS)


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
