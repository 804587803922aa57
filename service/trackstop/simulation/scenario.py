"""A supposed truth about the arms, to plan or simulate against."""

from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, NamedTuple, Protocol, Self

import numpy as np
from pydantic import (
    BeforeValidator,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from trackstop.design.arms import MOST_ARMS
from trackstop.design.metrics import MOST_METRICS
from trackstop.design.model import Design
from trackstop.kinds.space.surrogate.space.space import MOST_POINTS, Point
from trackstop.stats.data.totals import Totals
from trackstop.stats.families.gaussian import Gaussian
from trackstop.stats.goals.base import Comparison
from trackstop.stats.numerics.arrays import Array
from trackstop.stats.part import Part
from trackstop.stats.values import Name, Number


class World(Protocol):
    """Where simulated rewards come from. Only a design with guardrails asks for `guards`, and only
    one with a covariate for `strata`."""

    @property
    def guards(self) -> Sequence["World"]: ...

    def strata(self, shift: float) -> "Strata":
        """The two kinds of unit while the baseline has this shift, which may change their mix."""

    @property
    def truth(self) -> Totals:
        """The arms' true means and variances, shaped (1, arms)."""

    def draw(
        self, random: np.random.Generator, arms: Array, counts: Array, shift: float
    ) -> tuple[Array, Array]:
        """The sums and squared deviations of `counts` rewards from each listed arm."""


class Strata(NamedTuple):
    """Units are of two kinds, whose covariates are the two ends of its range."""

    share: float
    """Of the units of the high kind."""
    low: World
    high: World


class MetricMeans(Part):
    means: tuple[Number, ...] = Field(max_length=MOST_ARMS)
    sds: tuple[Annotated[Number, Field(gt=0)], ...] | None = Field(None, max_length=MOST_ARMS)


ListedMeans = Annotated[
    MetricMeans,
    BeforeValidator(
        lambda given: {"means": given} if isinstance(given, list | tuple) else given,
        json_schema_input_type=list[float] | MetricMeans,
    ),
]


class Scenario(Part):
    points: tuple[Point, ...] | None = Field(None, min_length=2, max_length=MOST_POINTS)
    """For a space: where the `means` are. They stand for its arms, and a smooth function joins
    them. Default: all its points, with the last parameter changing fastest."""
    design: Design
    means: tuple[Number, ...] = Field(max_length=MOST_ARMS)
    """Each arm's true mean, in the order of the arms."""
    sds: tuple[Annotated[Number, Field(gt=0)], ...] | None = Field(None, max_length=MOST_ARMS)
    """Each arm's standard deviation, for `gaussian` without `sd` (default 1) and for `bounded`
    (default: the largest possible)."""
    metrics: dict[Name, ListedMeans] = Field(
        default_factory=dict, max_length=MOST_METRICS, validate_default=True
    )
    """Each guardrail's true means by name, or its `means` and `sds`. They are drawn apart from the
    reward, arrive with it whatever their windows, and do not drift."""
    r_squared: Annotated[Number, Field(ge=0, le=0.99)] = 0
    """The share of the rewards' variance that the design's covariate explains."""

    @field_validator("metrics")
    @classmethod
    def _cover_the_guardrails(cls, given: dict[str, MetricMeans], info: ValidationInfo) -> object:
        design: Design | None = info.data.get("design")
        if design is None:
            return given
        measures = {m.name: each for m, each in zip(design.metrics, design.measures, strict=True)}
        for name in sorted({*given, *design.guardrails}):
            if name not in measures:
                raise ValueError(f"{name!r} is not one of the design's metrics")
            if name not in given:
                raise ValueError(f"the guardrail {name!r} needs its true means")
            if given[name].sds is None and any(m.ratio and m.name == name for m in design.metrics):
                raise ValueError(f'the ratio {name!r} needs its sds too: give {{"means", "sds"}}')
            try:
                Scenario(design=measures[name], **dict(given[name]))
            except ValidationError as error:
                cause = error.errors()[0]["msg"].removeprefix("Value error, ")
                raise ValueError(f"for {name!r}: {cause}") from None
        return given

    @model_validator(mode="after")
    def _has_room_for_strata(self) -> Self:
        if self.r_squared:
            if self.design.covariate is None:
                raise ValueError("r_squared needs a design with a covariate")
            try:
                self.strata(0)
            except ValidationError:
                raise ValueError(
                    "no covariate explains that much at means this far apart"
                ) from None
        return self

    @field_validator("design")
    @classmethod
    def _has_arms(cls, design: Design, info: ValidationInfo) -> Design:
        if design.space is not None and "points" in info.data:
            return design.extended(design.space.names(info.data["points"]))
        if info.data.get("points"):
            raise ValueError("points belong to a space, and this design has arms")
        return design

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

    @cached_property
    def guards(self) -> list["Scenario"]:
        rails = self.design.guardrails.items()
        return [Scenario(design=measure, **dict(self.metrics[name])) for name, measure in rails]

    def strata(self, shift: float) -> Strata:
        return self._strata

    @cached_property
    def _strata(self) -> Strata:
        family, means = self.design.reward, np.array(self.means)
        (low, high), share = family.support, 0.5
        if high < np.inf:
            share = float(np.clip((means.mean() - low) / (high - low), 1e-9, 1 - 1e-9))
        variances = family.variance(means, self.truth.variances[0]) + np.zeros(len(means))
        explained, odds = self.r_squared * variances.min(), share / (1 - share)
        # A declared sd is that of all the units together, so each kind has a smaller one.
        family = Gaussian() if isinstance(family, Gaussian) else family
        sds = np.sqrt(variances - explained).tolist() if family.estimates_variance else None
        plain = Design(arms=self.design.arms, reward=family)
        steps = -np.sqrt(explained * odds), np.sqrt(explained / odds)
        kinds = (Scenario(design=plain, means=(means + step).tolist(), sds=sds) for step in steps)
        return Strata(share, *kinds)

    def wrong(self, answer: Array) -> Array:
        """Which runs' answers name an unsafe arm, or are wrong beside the arms that do no harm."""
        design, harm = self.design, np.zeros((1, len(self.means)))
        if not self.guards:
            return design.goal.wrong(design.names, answer, self.truth.means[0])
        unsafe = harm > 0
        for guard in self.guards:
            losses = guard.losses()
            harm, unsafe = np.maximum(harm, losses), unsafe | (losses >= guard.design.goal.margin)
        beaten = design.goal.wrong(design.names, answer, self.truth.means[0], (harm > 0) & ~answer)
        return beaten | (answer & unsafe).any(axis=1)

    def losses(self) -> Array:
        """For a guardrail's scenario: how much worse each arm is than the reference."""
        goal, means = self.design.goal, self.truth.means
        assert isinstance(goal, Comparison)
        return goal.sign * (means - means[:, [self.design.reference]])

    def draw(
        self, random: np.random.Generator, arms: Array, counts: Array, shift: float
    ) -> tuple[Array, Array]:
        sds = None if self.sds is None else np.array(self.sds)[arms]
        return self.design.reward.draw(random, counts, self.truth.means[0, arms] + shift, sds)
