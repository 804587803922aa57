"""Families whose bets are convex and monotone in the null mean."""

from abc import abstractmethod
from collections.abc import Callable

import numpy as np

from trackstop.stats.bets.boundary import Boundary
from trackstop.stats.bets.prior import Bets, Prior, single_arm
from trackstop.stats.data.dataset import Scale
from trackstop.stats.data.totals import Totals
from trackstop.stats.families.base import Family
from trackstop.stats.numerics.arrays import Array
from trackstop.stats.numerics.infimum import convex_minimum
from trackstop.stats.numerics.logsums import chunks, mix

# With so few claims, looking at one point first would cost more than it saves.
FEW_CLAIMS = 4

Expansion = Callable[[list[int], Array], tuple[Array, Array, Array]]


class ConvexFamily(Family):
    """Such a family supplies one arm's bet and its slope, and the infimum follows."""

    @abstractmethod
    def bet(self, totals: Totals, point: Array, sign: Array, tilts: Array) -> Array:
        """B(y, η) for η = sign·tilt: the log wealth from betting that sign·(μ − y) > 0.

        Where that is false, exp B lies below a supermartingale that starts at 1. B is convex in
        y, and falls as y moves in the direction of the sign. Tilts are at least 0.
        """

    @abstractmethod
    def bet_slope(self, totals: Totals, point: Array, sign: Array, tilts: Array) -> Array:
        """∂B/∂y, exactly: the certificate depends on it."""

    def least_evidence(self, boundary: Boundary, prior: Prior, gap: float, floor: float) -> Array:
        bets, claims = prior.bets, len(boundary.start)
        if claims <= FEW_CLAIMS:
            return self._least(boundary, bets, floor)
        # Any one point bounds the infimum from above, and that ends most looks.
        width = boundary.first.counts.shape[1] * len(bets.first)
        parts = (boundary[rows] for rows in chunks(claims, width))
        result = np.concatenate(
            [mix(self._logs(part, bets, *part.means(part.start)))[0] for part in parts]
        )
        promising = np.flatnonzero(result >= floor)
        for part in chunks(len(promising), width):
            result[promising[part]] = self._least(boundary[promising[part]], bets, floor)
        return result

    def search(self, expand: Expansion, boundary: Boundary, stride: Array, floor: float) -> Array:
        """Minimise log F in a coordinate that makes it convex."""
        return convex_minimum(expand, boundary.start, (boundary.low, boundary.high), stride, floor)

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
        tilts, log_weights = single_arm(np.array(prior.sizes), prior.size_shares)
        bets = self.bet(totals[:, None], point[:, None], np.reshape(sign, (-1, 1)), tilts)
        return mix(bets + log_weights)[0]

    def _logs(self, boundary: Boundary, bets: Bets, first: Array, second: Array) -> Array:
        """The logarithm of each weighted term of F at these null means."""
        logs = self.bet(boundary.first, first, boundary.first_sign, bets.first)
        shared = self.bet(boundary.second, second, boundary.second_sign, bets.second)
        logs += shared + bets.log_weights
        return logs

    def _least(self, boundary: Boundary, bets: Bets, floor: float) -> Array:
        def expand(rows: list[int], point: Array) -> tuple[Array, Array, Array]:
            some = boundary if len(rows) == len(boundary.start) else boundary[np.array(rows)]
            first, second = some.means(point)
            value, terms, total = mix(self._logs(some, bets, first, second))
            slopes = self.bet_slope(some.first, first, some.first_sign, bets.first)
            slopes *= some.slope
            slopes += self.bet_slope(some.second, second, some.second_sign, bets.second)
            slopes = slopes.reshape(terms.shape)
            slope = np.vecdot(terms, slopes) / total
            return value, slope, np.vecdot(terms * slopes, slopes) / total - slope * slope

        counts = boundary.second.counts[:, 0, 0] + 1
        variances = self.variance(boundary.start, boundary.second.variances[:, 0, 0])
        error = np.sqrt(variances / counts)
        return self.search(expand, boundary, np.where(error > 0, error, 1 / counts), floor)
