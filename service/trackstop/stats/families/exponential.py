"""Rewards that are waiting times."""

from decimal import Decimal
from typing import ClassVar, Literal

import numpy as np

from trackstop.stats.bets.boundary import Boundary
from trackstop.stats.bets.prior import Prior
from trackstop.stats.data.totals import Tally, Totals
from trackstop.stats.families.convex import ConvexFamily, Expansion
from trackstop.stats.numerics.arrays import Array
from trackstop.stats.numerics.infimum import cell_minimum, convex_minimum
from trackstop.stats.numerics.logsums import mix
from trackstop.stats.values import SMALLEST_SCALE

NEAR_ZERO = 1e-100


class Exponential(ConvexFamily):
    """Positive waiting times, with a standard deviation equal to their mean."""

    family: Literal["exponential"] = "exponential"

    law: ClassVar[str | None] = "exponential, so they have no heavier tail"

    @property
    def inverts_differences(self) -> bool:
        return False

    @property
    def support(self) -> tuple[float, float]:
        return 0.0, np.inf

    def check_mean(self, mean: float) -> None:
        if mean < SMALLEST_SCALE:
            raise ValueError(f"must be above 0 in the exponential family, not {mean:.15g}")

    def tally(self, count: int, total: Decimal, squares: Decimal | None) -> Tally:
        if count and total / count < SMALLEST_SCALE:
            raise ValueError(f"a sum of exponential rewards is above 0, not {total:f}")
        return super().tally(count, total, squares)

    def variance(self, means: Array, estimated: Array) -> Array:
        return means**2

    def variance_noise(self, means: Array) -> Array:
        return 8.0

    def size_unit(self, means: Array) -> Array:
        return np.maximum(means, NEAR_ZERO)

    def divergence(self, means: Array, step: Array, estimated: Array) -> Array:
        rise = np.maximum(step / np.maximum(means, NEAR_ZERO), 1e-16 - 1)
        return np.maximum(np.log1p(rise) - rise / (1 + rise), 0)

    def effect_sizes(self, gap: float, levels: Array) -> Array:
        return np.log1p(gap / levels)

    def bet(self, totals: Totals, point: Array, sign: Array, tilts: Array) -> Array:
        """The log likelihood ratio of the mean y·e^η to the mean y. It is linear in 1/y."""
        ratio, tilts = totals.means / np.maximum(point, NEAR_ZERO), sign * tilts
        return -totals.counts * (np.expm1(-tilts) * ratio + tilts)

    def bet_slope(self, totals: Totals, point: Array, sign: Array, tilts: Array) -> Array:
        sums = totals.counts * totals.means
        return sums / np.maximum(point, NEAR_ZERO) ** 2 * np.expm1(-sign * tilts)

    def search(self, expand: Expansion, boundary: Boundary, stride: Array, floor: float) -> Array:
        """log F is convex in u = −1/Y, where Y is the larger of the two null means.

        The arm with the smaller null mean has the positive tilt, and 1/(Y − ε) is convex in u.
        """
        shift = np.maximum(np.ravel(boundary.intercept), 0) + np.zeros(len(stride))

        def along(rows: list[int], point: Array) -> tuple[Array, Array, Array]:
            value, slope, curvature = expand(rows, -1 / point - shift[rows])
            return value, slope / point**2, curvature / point**4

        start, low, high = (
            -1 / (each + shift) for each in (boundary.start, boundary.low, boundary.high)
        )
        return convex_minimum(along, start, (low, high), stride * start**2, floor)

    def least_evidence(self, boundary: Boundary, prior: Prior, gap: float, floor: float) -> Array:
        if np.all(boundary.slope > 0):
            return super().least_evidence(boundary, prior, gap, floor)

        # A claim about a sum is not convex, but each bet is monotone along the boundary.
        def bound(rows: Array, low: Array, high: Array) -> tuple[Array, Array]:
            cells, bets = boundary[rows], prior.bets
            ends = [cells.means(low), cells.means(high)]
            first = [self.bet(cells.first, y, cells.first_sign, bets.first) for y, _ in ends]
            second = [self.bet(cells.second, y, cells.second_sign, bets.second) for _, y in ends]
            least = np.minimum(*first) + np.minimum(*second) + bets.log_weights
            return mix(first[0] + second[0] + bets.log_weights)[0], mix(least)[0]

        edges = np.stack([boundary.low, boundary.start, boundary.high], axis=1)
        seen, _ = bound(np.arange(len(edges)), boundary.start, boundary.start)
        return cell_minimum(bound, edges, seen, len(prior.bets.first), floor)

    def draw(
        self, random: np.random.Generator, counts: Array, means: Array, sds: Array | None
    ) -> tuple[Array, Array]:
        return random.gamma(counts, means), (counts - 1) * means**2
