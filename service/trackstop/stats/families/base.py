"""What every reward family provides."""

from abc import abstractmethod
from collections.abc import Mapping
from decimal import Decimal
from typing import ClassVar, Literal

import numpy as np

from trackstop.stats.bets.boundary import Boundary
from trackstop.stats.bets.prior import Prior
from trackstop.stats.data.dataset import Scale
from trackstop.stats.data.totals import EXACT, Tally, Totals
from trackstop.stats.families.source import EventSource
from trackstop.stats.numerics.arrays import Array
from trackstop.stats.values import LARGEST_REWARD

# Totals from a warehouse were rounded on the way.
ROUNDING = 1e-9


class Family(EventSource):
    """A family knows which rewards are possible, its divergence and its bets."""

    variance_is_fixed: ClassVar[bool] = False
    """Whether the divergence treats the variance as the same at every mean."""
    guarantee: ClassVar[Literal["proven", "asymptotic"]] = "proven"
    """The best that a stop can promise for such rewards."""
    law: ClassVar[str | None] = None
    """For a family with no bounds, what its proof assumes the rewards to be."""
    assumes_symmetry: ClassVar[bool] = False
    has_whole_sums: ClassVar[bool] = False
    watches_shape: ClassVar[bool] = False
    """Whether the skew of single rewards is kept, because no bound says which way they lean."""
    size_ratios: ClassVar[Mapping[float, float]] = {1: 1}
    """Multiples of `effect_sizes` that the best tilt may turn out to be, with their chances."""

    @property
    def estimates_variance(self) -> bool:
        """Whether the evidence uses sums of squares."""
        return False

    @property
    def clips(self) -> bool:
        """Whether a reward may count as another than was posted."""
        return False

    @property
    def needs_pilot(self) -> bool:
        """Whether the bets take their scale from the first observations."""
        return False

    @property
    def inverts_differences(self) -> bool:
        """Whether `least_evidence` is certified, and monotone, for claims with any offset."""
        return True

    @property
    def support(self) -> tuple[float, float]:
        """The range of the rewards and of their mean."""
        return -np.inf, np.inf

    def room(self, means: Array, sign: Array) -> Array:
        """The distance from each mean to the end of the range in one direction."""
        low, high = self.support
        return np.maximum(np.where(sign > 0, high - means, means - low), 0)

    def check(self, reward: float) -> None:
        """Raise ValueError, with the cause, unless an arm can give this reward."""
        self.check_mean(reward)

    def counted(self, reward: float) -> float:
        """What the totals take of a posted reward."""
        return reward

    def check_event(self, amount: float) -> None:
        """Raise ValueError unless a reward can be made up of such signed amounts."""
        low, high = self.support
        if self.has_whole_sums and (amount != int(amount) or abs(amount) > high - low):
            kind = "1, 0 or -1" if high < np.inf else "a whole number"
            raise ValueError(f"an event of this reward family is {kind}, not {amount:.15g}")

    def clamped(self, total: float) -> float:
        """What the totals take of a unit's events."""
        low, high = self.support
        return min(max(total, low, -LARGEST_REWARD), high, LARGEST_REWARD)

    def check_mean(self, mean: float) -> None:
        low, high = self.support
        if not low <= mean <= high:
            limits = f"from {low:.15g} to {high:.15g}" if high < np.inf else f"at least {low:.15g}"
            raise ValueError(f"must be {limits} in this reward family, not {mean:.15g}")

    def tally(self, count: int, total: Decimal, squares: Decimal | None) -> Tally:
        """The tally of `count` rewards; ValueError if no rewards have these sums."""
        if count == 0:
            if total or squares:
                raise ValueError("a count of 0 cannot have a sum")
            return Tally()
        if squares is None:
            if self.estimates_variance and count > 1:
                raise ValueError("this reward family also needs sum_squares, or mean and variance")
            squares = EXACT.divide(EXACT.multiply(total, total), count)
        tally = Tally(count, total, squares)
        low, high = self.support
        slack = ROUNDING * abs(tally.mean)
        if not low - slack <= tally.mean <= high + slack:
            raise ValueError(
                f"a sum of {total:f} is impossible for a count of {count} when each reward "
                f"lies between {low:.15g} and {high:.15g}"
            )
        if tally.variance < -ROUNDING * tally.mean**2:
            raise ValueError("sum_squares is below sum² / count, which is a negative variance")
        return tally

    def could_give(self, tally: Tally) -> bool:
        """Whether some rewards have this count and these sums."""
        try:
            self.tally(tally.size, tally.total, tally.squares if self.estimates_variance else None)
        except ValueError:
            return False
        return tally.size >= 0

    @abstractmethod
    def variance(self, means: Array, estimated: Array) -> Array:
        """The variance of a reward with this mean; `estimated` is the arm's own estimate."""

    def variance_noise(self, means: Array) -> Array | None:
        """n times the variance of (sample variance / `variance`), for a family that takes its
        variance on trust. None where the rewards cannot contradict it."""
        return None

    def size_unit(self, means: Array) -> Array | None:
        """The reward that makes a tilt of the prior's sizes; None for the rewards' own spread."""
        return 1.0

    def divergence(self, means: Array, step: Array, estimated: Array) -> Array:
        """d(m, m + step). The step is passed apart so that near ties keep their precision."""
        return step**2 / (2 * self.variance(means, estimated))

    def estimates(self, totals: Totals) -> Totals:
        """The totals as divergences use them."""
        return totals

    def pseudo_count(self, level: Array) -> Array:
        """How many observations the pooled mean is worth when a sampling rule shrinks to it."""
        return 1.0

    def plausible_levels(self) -> Array:
        """Baselines to consider when an `expected_effect` comes without one."""
        return np.empty(0)

    @abstractmethod
    def effect_sizes(self, gap: float, levels: Array) -> Array:
        """The prior's measure of a gap between two means near each level."""

    @abstractmethod
    def least_evidence(self, boundary: Boundary, prior: Prior, gap: float, floor: float) -> Array:
        """The infimum of log F along each boundary, certified where it reaches the floor.

        `gap` is the hinted margin of a claim, or 0.
        """

    @abstractmethod
    def arm_evidence(
        self,
        totals: Totals,
        scale: Scale | None,
        point: Array,
        sign: Array,
        prior: Prior,
        *,
        certify: bool = True,
    ) -> Array:
        """The log evidence, for each of a flat list of arms, that sign·(μ − point) > 0.

        It is a lower bound on the evidence against every mean on the other side of the point.
        Without `certify` a family may look at the point alone.
        """

    @abstractmethod
    def draw(
        self, random: np.random.Generator, counts: Array, means: Array, sds: Array | None
    ) -> tuple[Array, Array]:
        """Simulate `counts` ≥ 1 rewards each; return their sums and squared deviations."""
