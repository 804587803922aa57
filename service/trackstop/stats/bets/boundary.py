"""The mixture of two arms' bets, along the boundary of a claim."""

from dataclasses import dataclass

from trackstop.stats.data.dataset import Scale
from trackstop.stats.data.totals import Totals
from trackstop.stats.numerics.arrays import Array, Bundle


@dataclass(frozen=True)
class Boundary(Bundle):
    """Claims laid out for bets, on axes (claims, witnesses, components).

    The second arm's null mean is y, between `low` and `high`, and the first arm's is
    slope·y + intercept. Several witnesses may stand in the first arm's place, and their
    evidence adds up.
    """

    first: Totals
    second: Totals
    first_sign: Array
    second_sign: Array
    slope: Array
    intercept: Array
    start: Array
    low: Array
    high: Array
    scale: Scale | None

    def means(self, point: Array) -> tuple[Array, Array]:
        second = point[:, None, None]
        return self.slope * second + self.intercept, second
