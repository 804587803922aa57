"""How far the people who saw a second arm can have moved the gap between two arms."""

from dataclasses import dataclass

import numpy as np

from trackstop.stats.data.levels import levelled
from trackstop.stats.data.totals import Totals
from trackstop.stats.numerics.arrays import TINY, Array
from trackstop.stats.numerics.logsums import chunks

# A third arm's own people cross too, so it lies further off than it seems. It is taken to show at
# least this share of its distance, since one sale can be the whole sum of an arm that lost early.
LEAST_SHOWN = 0.5


@dataclass(frozen=True)
class Crossing:
    """For one run. The methods take flat lists of pairs of arms."""

    shares: Array
    """The share of each arm's outcomes whose units saw a second arm, shaped (arms,)."""
    counts: Array
    """Shaped (rounds, arms)."""
    means: Array
    """Each arm's mean at the average level of the rounds."""
    is_placed: bool
    """Whether each arm's share is known. If not, only their number is, and `shares` has what each
    arm's would be if they were all its own."""

    @classmethod
    def of(cls, shares: Array, cells: Totals, *, is_placed: bool) -> "Crossing":
        totals = cells.over_rounds()
        origin = totals.pooled().means
        means = levelled(cells, origin, totals.means - origin)
        return cls(shares, cells.counts[0], means[0], is_placed)

    def lost(self, first: Array, second: Array) -> Array:
        """The share of their own gap that two arms may have lost."""
        return (np.add if self.is_placed else np.maximum)(self.shares[first], self.shares[second])

    def pull(self, high: Array, low: Array) -> Array:
        """How much of the lead of `high` over `low` third arms may have made, by lifting the one or
        by lowering the other. A pull the other way is given no credit."""
        found = np.zeros(len(high))
        for part in chunks(len(high), sum(self.counts.shape)):
            found[part] = self._pull(high[part], low[part])
        return found

    def _pull(self, high: Array, low: Array) -> Array:
        arms, means = np.arange(len(self.means)), self.means
        is_third = self.counts.any(axis=0) & (arms != high[:, None]) & (arms != low[:, None])
        lifts = np.maximum(means - means[low, None], 0) * is_third
        drops = np.maximum(means[high, None] - means, 0) * is_third
        if not self.is_placed:
            return np.maximum(self.shares[high] * lifts.max(1), self.shares[low] * drops.max(1))
        # The second arm is drawn as the first was, so it follows the split of the pair's rounds.
        splits = self.counts / (self.counts.sum(axis=1, keepdims=True) + TINY)
        first, second = self.counts.T[high], self.counts.T[low]
        weights = first * second / (first + second + TINY)
        chances = weights @ splits / (weights.sum(axis=1, keepdims=True) + TINY)
        chances /= np.maximum(1 - self.shares, LEAST_SHOWN)
        # Those who were drawn into their own arm again are not among the shares.
        elsewhere = (self.counts * (1 - splits)).sum(axis=0) / (self.counts.sum(axis=0) + TINY)
        redrawn = self.shares / (elsewhere + TINY)
        return redrawn[high] * np.vecdot(chances, lifts) + redrawn[low] * np.vecdot(chances, drops)
