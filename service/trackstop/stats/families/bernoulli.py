"""Rewards of 0 or 1."""

from decimal import Decimal
from typing import ClassVar, Literal, Self

import numpy as np
from pydantic import model_validator

from trackstop.stats.data.totals import Tally, Totals
from trackstop.stats.families.convex import ConvexFamily
from trackstop.stats.numerics.arrays import TINY, Array

COMMON_RATES = np.array([0.005, 0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.75])


def log_odds_gap(gap: float, rates: Array) -> Array:
    """The gap in log odds between each rate and one `gap` above it, or below it near 1."""
    low = np.minimum(rates, 1 - rates)
    return np.log((low + gap) / low * (1 - low) / (1 - low - gap))


class Bernoulli(ConvexFamily):
    """Conversions, clicks or toxicities: each reward is 0 or 1."""

    family: Literal["bernoulli"] = "bernoulli"

    has_whole_sums: ClassVar[bool] = True

    @model_validator(mode="after")
    def _has_no_amount(self) -> Self:
        if self.value is not None:
            raise ValueError(
                "a bernoulli value says only whether there was an event: to add up a property, "
                "use the bounded family"
            )
        return self

    @property
    def support(self) -> tuple[float, float]:
        return 0.0, 1.0

    def check(self, reward: float) -> None:
        if reward not in (0, 1):
            raise ValueError(f"a bernoulli reward is 0 or 1, not {reward:.15g}")

    def tally(self, count: int, total: Decimal, squares: Decimal | None) -> Tally:
        if total != total.to_integral_value():
            raise ValueError(f"a sum of bernoulli rewards is a whole number, not {total:f}")
        if not 0 <= total <= count:
            raise ValueError(f"a sum of {total:f} is impossible for a count of {count}")
        return Tally(count, total, total)

    def variance(self, means: Array, estimated: Array) -> Array:
        return np.maximum(means * (1 - means), 0)

    def divergence(self, means: Array, step: Array, estimated: Array) -> Array:
        ones, zeros = np.maximum(means, TINY), np.maximum(1 - means, TINY)
        gained = ones * np.log1p(np.maximum(step / ones, -1))
        return np.maximum(-gained - zeros * np.log1p(np.maximum(-step / zeros, -1)), 0)

    def pseudo_count(self, level: Array) -> Array:
        return 0.5 / np.maximum(level * (1 - level), 1e-9)

    def plausible_levels(self) -> Array:
        return COMMON_RATES

    def effect_sizes(self, gap: float, levels: Array) -> Array:
        return log_odds_gap(gap, levels)

    def bet(self, totals: Totals, point: Array, sign: Array, tilts: Array) -> Array:
        """ηS − N log(1 + y(e^η − 1)). A bet on a fall is placed on the zeros, to keep digits."""
        end = (1 - sign) / 2
        wealth = tilts * abs(totals.means - end)
        wealth = wealth - np.log1p(abs(point - end) * np.expm1(tilts))
        wealth *= totals.counts
        return wealth

    def bet_slope(self, totals: Totals, point: Array, sign: Array, tilts: Array) -> Array:
        return totals.counts * (-sign / (1 / np.expm1(tilts) + abs(point - (1 - sign) / 2)))

    def draw(
        self, random: np.random.Generator, counts: Array, means: Array, sds: Array | None
    ) -> tuple[Array, Array]:
        ones = random.binomial(counts, means)
        return ones, ones * (1 - ones / counts)
