"""Rewards of any law within known bounds."""

from collections.abc import Mapping
from decimal import Decimal
from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, StrictBool, model_validator

from trackstop.stats.data.totals import Tally, Totals
from trackstop.stats.families.base import ROUNDING
from trackstop.stats.families.bernoulli import COMMON_RATES, log_odds_gap
from trackstop.stats.families.convex import ConvexFamily
from trackstop.stats.numerics.arrays import TINY, Array
from trackstop.stats.values import SMALLEST_SCALE, Number


def two_points(totals: Totals, support: tuple[float, float], sign: Array) -> tuple[Array, Array]:
    """The law on 0 and t that has the rewards' mean and variance: t, and its probability.

    Rewards are put on a scale from 0 to 1, mirrored where the sign is negative. No rewards with
    these two moments have a smaller mean of log(1 + g·x), for any g ≥ 0: the third derivative is
    positive, so the quadratic that meets the function at 0 and touches it at t lies below it.
    The bound is exact for rewards at the two ends of the range.
    """
    low, high = support
    means = unit_scale(totals.means, support, sign)
    touch = means + totals.variances / (high - low) ** 2 / np.maximum(means, 1e-100)
    return touch, means / np.maximum(touch, TINY)


def unit_scale(values: Array, support: tuple[float, float], sign: Array) -> Array:
    """Values on a scale from 0 to 1, mirrored where the sign is negative."""
    low, high = support
    return np.maximum(np.where(sign < 0, high - values, values - low), 0) / (high - low)


class Bounded(ConvexFamily):
    """Ratings, capped revenue or anything else between two bounds, whatever its law."""

    family: Literal["bounded"] = "bounded"
    low: Annotated[Number, Field(examples=[0])]
    """The smallest possible reward."""
    high: Annotated[Number, Field(examples=[5])]
    """The largest possible reward. Tight bounds need fewer observations."""
    clip: StrictBool = Field(False, exclude_if=lambda clip: not clip)
    """Count a reward beyond a bound as that bound, instead of refusing it. The record keeps the
    posted value, and the answer is about the clipped rewards."""

    variance_is_fixed: ClassVar[bool] = True
    # The best tilt is the gap over the variance, which lies below a coin's by an unknown factor.
    size_ratios: ClassVar[Mapping[float, float]] = {1: 0.3, 2: 0.3, 4: 0.25, 8: 0.1, 32: 0.05}

    @model_validator(mode="after")
    def _has_room(self) -> Self:
        if self.high - self.low < SMALLEST_SCALE:
            raise ValueError("high must be above low")
        return self

    @property
    def estimates_variance(self) -> bool:
        return True

    @property
    def clips(self) -> bool:
        return self.clip

    @property
    def support(self) -> tuple[float, float]:
        return self.low, self.high

    def check(self, reward: float) -> None:
        if not self.clip:
            super().check(reward)

    def counted(self, reward: float) -> float:
        return min(max(reward, self.low), self.high)

    def size_unit(self, means: Array) -> Array:
        return self.high - self.low

    def tally(self, count: int, total: Decimal, squares: Decimal | None) -> Tally:
        tally = super().tally(count, total, squares)
        widest = (tally.mean - self.low) * (self.high - tally.mean)
        if count and tally.variance > widest + ROUNDING * (self.low**2 + self.high**2):
            raise ValueError("the variance is larger than rewards within the bounds can have")
        return tally

    def variance(self, means: Array, estimated: Array) -> Array:
        return estimated

    def estimates(self, totals: Totals) -> Totals:
        """Add one imagined wide deviation: a run of equal rewards does not rule out a rare one."""
        deviations = totals.counts * totals.variances + (self.high - self.low) ** 2 / 4
        return Totals(totals.counts, totals.means, deviations / (totals.counts + 1))

    def plausible_levels(self) -> Array:
        return self.low + (self.high - self.low) * COMMON_RATES

    def effect_sizes(self, gap: float, levels: Array) -> Array:
        width = self.high - self.low
        return log_odds_gap(gap / width, (levels - self.low) / width)

    def bet(self, totals: Totals, point: Array, sign: Array, tilts: Array) -> Array:
        """A lower bound on Σ log[(1 + g·x)/(1 + g·y)], with g = e^tilt − 1 on the unit scale.

        Each factor has mean at most 1 when the true mean is at most y. The null mean appears
        only in the denominator, which makes the bet convex in it.
        """
        growth, (touch, chance) = np.expm1(tilts), two_points(totals, self.support, sign)
        wealth = chance * np.log1p(growth * touch)
        wealth = wealth - np.log1p(growth * unit_scale(point, self.support, sign))
        wealth *= totals.counts
        return wealth

    def bet_slope(self, totals: Totals, point: Array, sign: Array, tilts: Array) -> Array:
        null = unit_scale(point, self.support, sign)
        return totals.counts * (-sign / (self.high - self.low) / (1 / np.expm1(tilts) + null))

    def draw(
        self, random: np.random.Generator, counts: Array, means: Array, sds: Array | None
    ) -> tuple[Array, Array]:
        """Rewards at the two bounds and at the mean; only at the bounds when no sd is given."""
        below, above = means - self.low, self.high - means
        outer = 1.0 if sds is None else np.minimum(sds**2 / (below * above + TINY), 1)
        ends = random.binomial(counts, outer)
        highs = random.binomial(ends, below / (self.high - self.low))
        excess = highs * above - (ends - highs) * below
        squares = highs * above**2 + (ends - highs) * below**2
        return counts * means + excess, np.maximum(squares - excess**2 / counts, 0)
