"""What is known about each arm: exactly for the record, and as floats for the statistics."""

from dataclasses import dataclass
from decimal import Context, Decimal
from typing import NamedTuple

import numpy as np

from trackstop.stats.numerics.arrays import Array, Bundle

# Holds every digit of 1e12 squared rewards between 1e-60 and 1e15.
EXACT = Context(prec=200)
ZERO = Decimal(0)


def exact(number: float | Decimal) -> Decimal:
    """The decimal that the caller wrote, so that 0.1 and 0.2 add up to 0.3."""
    return Decimal(int(number)) if number == int(number) else Decimal(str(number))


class Tally(NamedTuple):
    """An arm's count, sum and sum of squares, without rounding.

    Exact sums do not depend on the order of arrival, survive rewards near 1e9 with sd 1, and
    let a correction take a wild reward back out without a trace.
    """

    size: int = 0
    total: Decimal = ZERO
    squares: Decimal = ZERO

    @classmethod
    def of(cls, reward: float | Decimal, times: int = 1) -> "Tally":
        value = exact(reward)
        total = EXACT.multiply(value, times)
        return cls(times, total, EXACT.multiply(total, value))

    def plus(self, other: "Tally") -> "Tally":
        return Tally(
            self.size + other.size,
            EXACT.add(self.total, other.total),
            EXACT.add(self.squares, other.squares),
        )

    def negated(self) -> "Tally":
        return Tally(-self.size, EXACT.minus(self.total), EXACT.minus(self.squares))

    def minus(self, other: "Tally") -> "Tally":
        return self.plus(other.negated())

    @property
    def mean(self) -> float:
        return float(EXACT.divide(self.total, self.size)) if self.size else 0.0

    @property
    def variance(self) -> float:
        """The mean squared deviation; negative if no rewards could give these sums."""
        if not self.size:
            return 0.0
        scaled = EXACT.subtract(
            EXACT.multiply(self.squares, self.size), EXACT.multiply(self.total, self.total)
        )
        return float(scaled) / self.size**2


@dataclass(frozen=True)
class Totals(Bundle):
    """Counts, means and mean squared deviations. An arm with no data has mean 0."""

    counts: Array
    means: Array
    variances: Array

    @classmethod
    def empty(cls, *shape: int) -> "Totals":
        return cls(np.zeros(shape), np.zeros(shape), np.zeros(shape))

    def set(self, index: tuple[int, ...], tally: Tally) -> None:
        self.counts[index] = tally.size
        self.means[index] = tally.mean
        self.variances[index] = abs(tally.variance)  # Below 0 only by a sender's rounding.

    def without(self, arms: Array) -> "Totals":
        """As if the arms in this mask had no data."""
        return self.mapped(lambda values: np.where(arms, 0.0, values))

    def scaled(self, factors: Array) -> "Totals":
        """As if every value had been multiplied by its factor."""
        return Totals(self.counts, self.means * factors, self.variances * factors**2)

    def widened(self, arms: int) -> "Totals":
        """With arms that have no data added at the end, or the last ones dropped."""
        wider = Totals.empty(*self.counts.shape[:-1], arms)
        kept = (..., slice(min(arms, self.counts.shape[-1])))
        wider.counts[kept], wider.means[kept] = self.counts[kept], self.means[kept]
        wider.variances[kept] = self.variances[kept]
        return wider

    def merged(self, other: "Totals") -> "Totals":
        """Each arm's two samples as one."""
        counts = self.counts + other.counts
        share, gap = other.counts / np.maximum(counts, 1), other.means - self.means
        variances = (1 - share) * (self.variances + share * gap**2) + share * other.variances
        return Totals(counts, self.means + share * gap, variances)

    def pooled(self) -> "Totals":
        """All arms taken as one sample, shaped (..., 1)."""
        counts = self.counts.sum(axis=-1, keepdims=True)
        shares = self.counts / np.maximum(counts, 1)
        means = (shares * self.means).sum(axis=-1, keepdims=True)
        spread = shares * (self.variances + (self.means - means) ** 2)
        return Totals(counts, means, spread.sum(axis=-1, keepdims=True))

    def over_rounds(self) -> "Totals":
        """Each arm's rounds as one sample, from cells shaped (runs, rounds, arms)."""
        return self.mapped(np.matrix_transpose).pooled()[..., 0]

    def less(self, part: "Totals") -> "Totals":
        """What is left when some of the units are taken out."""
        counts = self.counts - part.counts
        share, gap = part.counts / np.maximum(counts, 1), self.means - part.means
        spread = (1 + share) * (self.variances - share * gap**2) - share * part.variances
        left = Totals(counts, self.means + share * gap, np.maximum(spread, 0))
        return left.mapped(lambda values: np.where(counts > 0, values, 0.0))
