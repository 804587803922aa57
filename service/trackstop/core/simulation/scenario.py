"""A supposed truth about the arms, to plan or simulate against."""

from functools import cached_property
from typing import Annotated, Protocol

import numpy as np
from pydantic import Field, ValidationInfo, field_validator

from trackstop.core.data.totals import Totals
from trackstop.core.design.arms import MOST_ARMS
from trackstop.core.design.model import Design
from trackstop.core.numerics.arrays import Array
from trackstop.core.part import Part
from trackstop.core.values import Number


class World(Protocol):
    """Where simulated rewards come from."""

    @property
    def truth(self) -> Totals:
        """The arms' true means and variances, shaped (1, arms)."""

    def draw(
        self, random: np.random.Generator, arms: Array, counts: Array, shift: float
    ) -> tuple[Array, Array]:
        """The sums and squared deviations of `counts` rewards from each listed arm."""


class Scenario(Part):
    design: Design
    means: tuple[Number, ...] = Field(max_length=MOST_ARMS)
    """Each arm's true mean, in the order of the arms."""
    sds: tuple[Annotated[Number, Field(gt=0)], ...] | None = Field(None, max_length=MOST_ARMS)
    """Each arm's standard deviation, for `gaussian` without `sd` (default 1) and for `bounded`
    (default: the largest possible)."""

    @field_validator("means", "sds")
    @classmethod
    def _fit_the_design(cls, values: tuple[float, ...] | None, info: ValidationInfo) -> object:
        design: Design | None = info.data.get("design")
        if design is None or values is None:
            return values
        if len(values) != len(design.arms):
            raise ValueError(f"needs one value for each of the {len(design.arms)} arms")
        if info.field_name == "means":
            for mean in values:
                design.reward.check_mean(mean)
        elif not design.reward.estimates_variance:
            raise ValueError("sds apply only where the family estimates each arm's variance")
        return values

    @cached_property
    def truth(self) -> Totals:
        means, (low, high) = np.array([self.means]), self.design.reward.support
        widest = (means - low) * (high - means) if high < np.inf else np.inf
        usual = widest if high < np.inf else np.ones(means.shape)
        variances = usual if self.sds is None else np.minimum(np.square([self.sds]), widest)
        return Totals(np.ones(means.shape), means, np.maximum(variances, 1e-100))

    def draw(
        self, random: np.random.Generator, arms: Array, counts: Array, shift: float
    ) -> tuple[Array, Array]:
        sds = None if self.sds is None else np.array(self.sds)[arms]
        return self.design.reward.draw(random, counts, self.truth.means[0, arms] + shift, sds)
