"""Real rewards, with a known or an estimated standard deviation."""

from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from trackstop.stats.bets.boundary import Boundary
from trackstop.stats.bets.prior import Prior
from trackstop.stats.data.dataset import Scale
from trackstop.stats.data.totals import Totals
from trackstop.stats.families import self_normalized
from trackstop.stats.families.convex import ConvexFamily
from trackstop.stats.numerics.arrays import Array
from trackstop.stats.values import SMALLEST_SCALE, Number


class Gaussian(ConvexFamily):
    """Measurements. Without `sd`, the proof needs symmetric, unimodal rewards: not revenue."""

    family: Literal["gaussian"] = "gaussian"
    sd: Annotated[Number, Field(ge=SMALLEST_SCALE)] | None = Field(None, examples=[0.5])
    """The standard deviation of every arm, or an upper bound on it. Leave out if unknown."""

    variance_is_fixed: ClassVar[bool] = True
    law: ClassVar[str | None] = "normal, so they have no rare large values"
    assumes_symmetry: ClassVar[bool] = True
    watches_shape: ClassVar[bool] = True

    @property
    def estimates_variance(self) -> bool:
        return self.sd is None

    @property
    def needs_pilot(self) -> bool:
        return self.sd is None

    @property
    def inverts_differences(self) -> bool:
        return self.sd is not None

    def variance(self, means: Array, estimated: Array) -> Array:
        return estimated if self.sd is None else self.sd**2

    def variance_noise(self, means: Array) -> Array | None:
        return None if self.sd is None else 2.0

    def size_unit(self, means: Array) -> Array | None:
        return self.sd

    def estimates(self, totals: Totals) -> Totals:
        return with_borrowed_spread(totals) if self.sd is None else totals

    def plausible_levels(self) -> Array:
        return np.zeros(1)

    def effect_sizes(self, gap: float, levels: Array) -> Array:
        # Without sd the scale comes from the pilot, and the hint is applied then.
        return np.empty(0) if self.sd is None else np.array([gap / self.sd])

    def bet(self, totals: Totals, point: Array, sign: Array, tilts: Array) -> Array:
        """N·η·((m − y)/sd − η/2), which holds for any rewards that are sub-Gaussian with `sd`."""
        return totals.counts * tilts * (sign * (totals.means - point) / self.sd - tilts / 2)

    def bet_slope(self, totals: Totals, point: Array, sign: Array, tilts: Array) -> Array:
        return -sign * totals.counts / self.sd * tilts

    def least_evidence(self, boundary: Boundary, prior: Prior, gap: float, floor: float) -> Array:
        if self.sd is None:
            return self_normalized.least_evidence(boundary, prior, gap, floor)
        return super().least_evidence(boundary, prior, gap, floor)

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
        if self.sd is None:
            return self_normalized.arm_evidence(totals, scale, point, sign, prior, certify=certify)
        return super().arm_evidence(totals, scale, point, sign, prior)

    def draw(
        self, random: np.random.Generator, counts: Array, means: Array, sds: Array | None
    ) -> tuple[Array, Array]:
        return draw_normal(random, counts, means, (self.sd or 1.0) if sds is None else sds)


def with_borrowed_spread(totals: Totals) -> Totals:
    """An arm's first observation has no deviation, so it borrows the spread of all arms."""
    borrowed = totals.pooled().variances / np.maximum(totals.counts, 1)
    variances = np.maximum(totals.variances + borrowed, SMALLEST_SCALE**4)
    return Totals(totals.counts, totals.means, variances)


def draw_normal(
    random: np.random.Generator, counts: Array, means: Array, sds: Array
) -> tuple[Array, Array]:
    sums = random.normal(counts * means, sds * np.sqrt(counts))
    return sums, 2 * sds**2 * random.standard_gamma((counts - 1) / 2)
