"""Rewards that count events."""

from decimal import Decimal
from typing import ClassVar, Literal

import numpy as np

from trackstop.stats.data.totals import Tally, Totals
from trackstop.stats.families.convex import ConvexFamily
from trackstop.stats.numerics.arrays import Array

# numpy's Poisson sampler loses accuracy, and then refuses, where the normal law is as good.
MOST_EVENTS = 1e12


class Poisson(ConvexFamily):
    """Counts of events, with a variance equal to their mean."""

    family: Literal["poisson"] = "poisson"

    law: ClassVar[str | None] = "Poisson counts, so they have no rare large values"
    has_whole_sums: ClassVar[bool] = True

    @property
    def support(self) -> tuple[float, float]:
        return 0.0, np.inf

    def check(self, reward: float) -> None:
        if reward < 0 or reward != int(reward):
            raise ValueError(f"a poisson reward is a whole number, at least 0, not {reward:.15g}")

    def tally(self, count: int, total: Decimal, squares: Decimal | None) -> Tally:
        if total != total.to_integral_value():
            raise ValueError(f"a sum of poisson rewards is a whole number, not {total:f}")
        return super().tally(count, total, squares)

    def variance(self, means: Array, estimated: Array) -> Array:
        return np.maximum(means, 0)

    def variance_noise(self, means: Array) -> Array:
        return 2 + 1 / np.maximum(means, 1e-200)

    def divergence(self, means: Array, step: Array, estimated: Array) -> Array:
        rates = np.maximum(means, 1e-200)
        return np.maximum(step - rates * np.log1p(np.maximum(step / rates, -1)), 0)

    def pseudo_count(self, level: Array) -> Array:
        return np.maximum(0.5 / np.maximum(level, 1e-9), 1)

    def effect_sizes(self, gap: float, levels: Array) -> Array:
        return np.log1p(gap / levels)

    def bet(self, totals: Totals, point: Array, sign: Array, tilts: Array) -> Array:
        """ηS − N·y·(e^η − 1)."""
        tilts = sign * tilts
        return totals.counts * (tilts * totals.means - point * np.expm1(tilts))

    def bet_slope(self, totals: Totals, point: Array, sign: Array, tilts: Array) -> Array:
        return -totals.counts * np.expm1(sign * tilts)

    def draw(
        self, random: np.random.Generator, counts: Array, means: Array, sds: Array | None
    ) -> tuple[Array, Array]:
        expected = counts * means
        huge = expected > MOST_EVENTS
        sums = random.poisson(expected * ~huge)
        if np.any(huge):
            sums = np.where(huge, random.normal(expected, np.sqrt(expected)).round(), sums)
        return sums, (counts - 1) * means
