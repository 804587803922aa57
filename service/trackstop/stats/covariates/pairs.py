"""A covariate's range, and its totals beside the rewards'."""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from pydantic import Field, StrictBool, model_validator

from trackstop.stats.data.totals import Totals
from trackstop.stats.numerics.arrays import Array, Bundle
from trackstop.stats.part import Part
from trackstop.stats.values import SMALLEST_SCALE, Number


class Covariate(Part):
    """A number that is known before the assignment and predicts the reward."""

    low: Annotated[Number, Field(examples=[0])]
    high: Annotated[Number, Field(examples=[500])]
    """A covariate beyond `low` or `high` counts as that bound."""
    before_assignment: StrictBool = False
    """For a covariate that comes with totals: that it was fixed before each unit was assigned.
    Otherwise a claim must also pass without it."""
    history_seconds: Annotated[Number, Field(gt=0, le=366 * 86_400)] | None = Field(
        None, exclude_if=lambda seconds: seconds is None
    )
    """Where the reward is an event: the covariate is the same value over this long before the
    unit's exposure, and nobody sends it."""

    @model_validator(mode="after")
    def _has_room(self) -> Self:
        if self.high - self.low < SMALLEST_SCALE:
            raise ValueError("high must be above low")
        return self

    def counted(self, value: float) -> float:
        return min(max(value, self.low), self.high)


@dataclass(frozen=True)
class Pairs(Bundle):
    """The outcomes that have a covariate, shaped (runs, rounds, arms)."""

    covariates: Totals
    rewards: Totals
    covariances: Array

    @classmethod
    def empty(cls, *shape: int) -> "Pairs":
        return cls(Totals.empty(*shape), Totals.empty(*shape), np.zeros(shape))

    @classmethod
    def of(cls, covariates: Totals, rewards: Totals, sums: Totals) -> "Pairs":
        """`sums` are the totals of each reward plus its covariate."""
        joint = (sums.variances - covariates.variances - rewards.variances) / 2
        largest = np.sqrt(covariates.variances * rewards.variances)
        return cls(covariates, rewards, np.clip(joint, -largest, largest))

    def residuals(self, totals: Totals, slopes: Array, pivots: Array) -> Totals:
        """The totals of reward − slope·(covariate − pivot). A missing covariate is the pivot."""
        share = self.covariates.counts / np.maximum(totals.counts, 1)
        step = slopes * (self.covariates.means - pivots)
        spread = share * (slopes**2 * self.covariates.variances + (1 - share) * step**2)
        joint = share * (slopes * self.covariances + step * (self.rewards.means - totals.means))
        variances = np.maximum(totals.variances + spread - 2 * joint, 0)
        return Totals(totals.counts, totals.means - share * step, variances)
