"""Real rewards of any law that has a variance."""

from collections.abc import Mapping
from typing import ClassVar, Literal

import numpy as np

from trackstop.stats.data.totals import Totals
from trackstop.stats.families.convex import ConvexFamily
from trackstop.stats.families.gaussian import draw_normal, with_borrowed_spread
from trackstop.stats.numerics.arrays import Array
from trackstop.stats.values import SMALLEST_SCALE


class Numeric(ConvexFamily):
    """Revenue with no cap, latency, or counts that bunch. The guarantee is asymptotic."""

    family: Literal["numeric"] = "numeric"

    guarantee: ClassVar[Literal["proven", "asymptotic"]] = "asymptotic"
    variance_is_fixed: ClassVar[bool] = True
    watches_shape: ClassVar[bool] = True
    # Such rewards spread widely, so the gaps that matter are small parts of a standard deviation.
    size_ratios: ClassVar[Mapping[float, float]] = {1: 0.4, 1 / 4: 0.35, 1 / 16: 0.25}

    @property
    def estimates_variance(self) -> bool:
        return True

    def variance(self, means: Array, estimated: Array) -> Array:
        return estimated

    def size_unit(self, means: Array) -> None:
        return None

    def estimates(self, totals: Totals) -> Totals:
        return with_borrowed_spread(totals)

    def effect_sizes(self, gap: float, levels: Array) -> Array:
        """The spread is not known yet, so the test within rounds applies a hint itself."""
        return np.empty(0)

    def bet(self, totals: Totals, point: Array, sign: Array, tilts: Array) -> Array:
        """The normal bet with the estimated spread, for intervals and plans. No stop uses it."""
        return totals.counts * tilts * (sign * (totals.means - point) / _sd(totals) - tilts / 2)

    def bet_slope(self, totals: Totals, point: Array, sign: Array, tilts: Array) -> Array:
        return -sign * totals.counts / _sd(totals) * tilts

    def draw(
        self, random: np.random.Generator, counts: Array, means: Array, sds: Array | None
    ) -> tuple[Array, Array]:
        return draw_normal(random, counts, means, 1.0 if sds is None else sds)


def _sd(totals: Totals) -> Array:
    return np.maximum(np.sqrt(totals.variances), SMALLEST_SCALE)
