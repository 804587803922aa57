"""The exact powers of single rewards, from which their skew follows."""

from decimal import Decimal, localcontext
from typing import NamedTuple

from trackstop.stats.data.totals import EXACT, ZERO, Tally, exact
from trackstop.stats.values import SMALLEST_SCALE


class Shape(NamedTuple):
    tally: Tally = Tally()
    cubes: Decimal = ZERO
    zeros: int = 0

    @classmethod
    def of(cls, reward: float, times: int = 1) -> "Shape":
        tally = Tally.of(reward, times)
        return cls(tally, EXACT.multiply(tally.squares, exact(reward)), times * (reward == 0))

    def plus(self, other: "Shape") -> "Shape":
        cubes = EXACT.add(self.cubes, other.cubes)
        return Shape(self.tally.plus(other.tally), cubes, self.zeros + other.zeros)

    def negated(self) -> "Shape":
        return Shape(self.tally.negated(), EXACT.minus(self.cubes), -self.zeros)

    @property
    def skewness(self) -> float:
        (size, total, squares), variance = self.tally, self.tally.variance
        if variance < SMALLEST_SCALE**2:
            return 0.0
        with localcontext(EXACT):
            third = size * size * self.cubes - 3 * size * total * squares + 2 * total**3
        return float(third) / size**3 / float(variance**1.5)
