"""An experiment's design, checked as a whole and with every default resolved."""

import secrets
from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from itertools import takewhile
from typing import Annotated, Any, Literal

from pydantic import (
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)

from trackstop.design import spaces
from trackstop.design.arms import MOST_ARMS, Arm, NamedArm, Split
from trackstop.design.metrics import MOST_METRICS, Metric
from trackstop.design.parts import AnyGoal, AnySampling, AnyStopping, usual_sampling
from trackstop.design.segments import MOST_ATTRIBUTES, Attribute
from trackstop.design.targeting import Layer
from trackstop.design.validation import RULES, Draft
from trackstop.design.window import LONGEST_WINDOW, Adding, Aggregate, Span, Window
from trackstop.kinds.space.surrogate.process.sample import Problem
from trackstop.kinds.space.surrogate.space.rules import Model
from trackstop.kinds.space.surrogate.space.space import LONGEST_POINT, Space
from trackstop.kinds.trial.dosing.base import DoseRule
from trackstop.kinds.trial.dosing.protocol import Protocol
from trackstop.stats.bets.prior import Prior
from trackstop.stats.covariates.pairs import Covariate
from trackstop.stats.data.doubts import Accepted, Doubt
from trackstop.stats.families import AnyFamily
from trackstop.stats.families.base import Family
from trackstop.stats.families.bernoulli import Bernoulli
from trackstop.stats.goals.best import Best
from trackstop.stats.goals.control import SharedControl
from trackstop.stats.part import Part
from trackstop.stats.question.question import Guarantee, Question, weakest
from trackstop.stats.question.rules import MethodName
from trackstop.stats.sampling.base import SamplingRule
from trackstop.stats.stopping.base import StoppingRule
from trackstop.stats.values import Count, Number, Share
from trackstop.targeting.conditions import Condition


class Design(Part):
    """What is tested and how. Later, only the answers to a warning's question can be added."""

    space: Space | None = Field(None, exclude_if=lambda space: space is None)
    """In place of `arms`: parameters, of which the best setting is sought."""
    arms: tuple[NamedArm, ...] = Field(max_length=MOST_ARMS)
    """At least two names, or objects with a name and a payload. With a `space`, none."""
    reward: AnyFamily = Bernoulli()
    """The kind of reward."""
    goal: AnyGoal = Best()
    """What the experiment should find."""
    model: Model | None = Field(None, exclude_if=lambda model: model is None)
    """With a `space`: what is known of the function. It asks for the proven rule."""
    delta: Annotated[Number, Field(ge=1e-100, le=0.5)] = 0.05
    """The largest accepted probability of a wrong answer."""
    window: Window | None = Field(
        default_factory=lambda fields: Draft(fields).usual_window(), validate_default=True
    )
    """For outcomes that come late or not at all. Default: a day if the reward is an event."""
    sampling: AnySampling = Field(
        default_factory=lambda fields: Draft(fields).usual_sampling(), validate_default=True
    )
    """How the next arm is chosen. Default: `tracking`; `boin` for a Bernoulli dose goal, and
    `tree_search` for a move."""
    stopping: AnyStopping = Field(
        default_factory=lambda fields: Draft(fields).usual_stopping(), validate_default=True
    )
    """When to stop. Default: `chernoff` with the `mixture` threshold; `betting` for bounded
    rewards that are events or have a window of an hour or more; `boin` with `boin`; `trial` with
    other dose rules."""
    expected_effect: Annotated[Number, Field(gt=0)] | None = None
    """A guess at the gap between the two best means. A wrong one costs time, never validity."""
    baseline: Number | None = None
    """A guess at the level of the means."""
    min_observations: Count = 0
    """Nothing stops or is eliminated before this, except for safety. If it is left out, `numeric`
    values need 1,000 observations of each arm."""
    max_observations: Annotated[Count, Field(ge=1)] | None = Field(None, validate_default=True)
    """Enrolment ends when observations and pending assignments reach this."""
    rounds: Literal["auto", "manual"] = "auto"
    """With `manual`, the published weights change only when a round is opened."""
    fallback_arm: str = Field(
        default_factory=lambda fields: Draft(fields).usual_fallback(), max_length=LONGEST_POINT
    )
    """Served to whoever is not enrolled. Default: the control, else the first arm. In a space it
    names a point, as in `price=20, layout=grid`, and the default is the middle."""
    seed: Annotated[int, Field(strict=True, ge=0, lt=2**53)] = Field(
        default_factory=lambda: secrets.randbelow(2**53)
    )
    """Makes a run repeatable. Default: random."""
    prior: Prior = Field(default_factory=lambda fields: Draft(fields).usual_prior())
    """The mixture's prior. Default: derived from the rest of the design."""
    accept: Accepted = ()
    """Warnings that hold nothing back. While one of them stands, the guarantee is `heuristic`."""
    metrics: tuple[Metric, ...] = Field((), max_length=MOST_METRICS)
    """Further numbers about the same units: guardrails, or only reported."""
    segments: tuple[Attribute, ...] = Field(
        (), max_length=MOST_ATTRIBUTES, exclude_if=lambda attributes: not attributes
    )
    """The attributes, such as `device`, by which results can be divided. A unit keeps the values
    that it had when it was enrolled. Segments are reported, and never decide."""
    covariate: Covariate | None = Field(
        default_factory=lambda fields: Draft(fields).usual_covariate()
    )
    """The range of a number that each assignment may bring, to lower the rewards' variance.
    Default: where the reward is a bounded event, its own value over the four weeks before."""
    coverage: Share = 1.0
    """The share of new units that is enrolled at first. The rest get `fallback_arm`."""
    audience: Condition | None = Field(None, exclude_if=lambda audience: audience is None)
    """Only units whose attributes match this are enrolled, or are served the winner."""
    layer: Layer | None = Field(None, exclude_if=lambda layer: layer is None)
    """Only units in this range of the layer are enrolled. No other experiment may overlap it."""
    on_stop: Literal["recommendation", "if_confident", "fallback"] = Field(
        default_factory=lambda fields: Draft(fields).usual_on_stop()
    )
    """What is served after the stop. `if_confident`, the default, serves `fallback_arm` unless
    the decision is confident or a space has converged. Under `thompson` the default is
    `recommendation`. A withdrawn answer is never served."""
    min_seconds: Annotated[Number, Field(ge=0, le=LONGEST_WINDOW)] = Field(
        default_factory=lambda fields: Draft(fields).usual_min_seconds()
    )
    """No claim about the reward passes until the units that count arrived over this long a time.
    Default: a week if the reward is an event or the window is an hour or more, and otherwise 0."""
    split: Split | None = None
    """The share that you meant each arm to have, in data that the service did not assign. Without
    it, their counts must fit the equal split, the service's assignments or its weights."""
    missing: Literal["skip"] | None = None
    """`skip` says that whether a unit has an outcome does not depend on its arm or its value, so
    that units without one can be left out."""
    totals: Literal["separate"] | None = None
    """`separate` says that every key, file and posted outcome counts different units."""
    links: Literal["count"] | None = None
    """`count` says that no arm changes how often people log in, so that an event counts which
    reaches a unit only through a login after its exposure."""

    @model_validator(mode="before")
    @classmethod
    def _null_means_default(cls, fields: Any) -> Any:
        if not isinstance(fields, dict):
            return fields
        known = cls.model_fields
        given = {k: v for k, v in fields.items() if v is not None or k not in known or k == "arms"}
        if "space" in given and given.get("arms") is None:
            given["arms"] = ()
        rule = usual_sampling(given.get("stopping"))
        return given if rule is None else {"sampling": {"rule": rule}} | given

    @field_validator("arms")
    @classmethod
    def _can_be_compared(cls, arms: tuple[Arm, ...], info: ValidationInfo) -> tuple[Arm, ...]:
        if info.data.get("space", "refused") is not None:
            return arms
        if len(arms) < 2:
            raise ValueError("an experiment needs at least 2 arms")
        name, times = Counter(arm.name for arm in arms).most_common(1)[0]
        if times > 1:
            raise ValueError(f"arm names must differ, but {name!r} appears {times} times")
        return arms

    @field_validator("*")
    @classmethod
    def _suits_the_rest(cls, value: Any, info: ValidationInfo) -> Any:
        """Judge a field by the ones before it, unless one of those has already failed."""
        assert info.field_name is not None
        earlier = takewhile(lambda name: name != info.field_name, cls.model_fields)
        if not info.data.keys() >= set(earlier):
            return value
        name, draft = info.field_name, Draft(info.data)
        if info.data.get("space") is not None:
            value = spaces.check(name, value, cls.model_fields[name].default, draft)
            if name == "fallback_arm":
                return value
        if "goal" in info.data:
            draft.goal.check_setting(name, value)
        return RULES[name](value, draft) if name in RULES else value

    def extended(self, points: Iterable[str]) -> "Design":
        """A space's design with further points, by name, among its arms."""
        return self.with_arms((*self.arms, *map(self.arm_named, points)))

    def with_arms(self, arms: tuple[Arm, ...]) -> "Design":
        fields = {name: getattr(self, name) for name in Design.model_fields}
        fields["arms"] = arms
        return Design.model_construct(**fields)

    def arm_named(self, name: str) -> Arm:
        """Any point of a space is an arm, with its values as the payload."""
        if self.space is None or name in self.positions:
            return self.arms[self.positions[name]]
        values: Any = self.space.values(name)
        return Arm.model_construct(name=name, payload=values)

    def point(self, name: str | None) -> Any:
        return self.arm_named(name).payload if self.space and name else None

    @cached_property
    def problem(self) -> Problem:
        goal = self.goal
        assert self.space is not None, "only a space has a function to model"
        assert isinstance(goal, Best)
        return Problem(
            self.space, self.reward, goal.sign, goal.epsilon, self.delta, self.model, self.seed
        )

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(arm.name for arm in self.arms)

    @cached_property
    def choices(self) -> tuple[str, ...]:
        return self.goal.choices(self.names)

    @property
    def run_by(self) -> MethodName:
        return self.goal.method or self.stopping.method

    @cached_property
    def positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.names)}

    @cached_property
    def question(self) -> Question:
        margin = self.expected_effect + self.goal.margin if self.expected_effect else 0.0
        guardrails = sum(metric.margin is not None for metric in self.metrics)
        goal = self.goal.variant(guardrails, pooled=self.stopping.pools_witnesses)
        return Question(
            self.names, self.reward, goal, self.delta, self.prior, margin, self.max_observations
        )

    @cached_property
    def reference(self) -> int:
        """The arm that the others are compared with: the control, or else the fallback."""
        control = self.goal.reference(self.names)
        return self.positions[self.fallback_arm] if control is None else control

    @cached_property
    def aggregate(self) -> Aggregate:
        return self.window.aggregate if self.window else "once"

    @cached_property
    def adding(self) -> Adding:
        names = [None, *(metric.name for metric in self.metrics)]
        return Adding(
            self.aggregate,
            frozenset(metric.name for metric in self.metrics if not metric.adds_up),
            frozenset(names[series] for series in self.streamed),
        )

    @cached_property
    def is_fed(self) -> bool:
        """Whether the reward is an event, so that SDKs may assign its units."""
        return self.reward.event is not None

    @cached_property
    def leaves_units_out(self) -> bool:
        """Whether some units are served without being enrolled, even while there is room."""
        return self.coverage < 1 or self.audience is not None or self.layer is not None

    @cached_property
    def streamed(self) -> dict[int, Family]:
        """The series whose values are made of the stream's events. The reward is series 0."""
        families = self.reward, *(metric.reward for metric in self.metrics)
        return {series: family for series, family in enumerate(families) if family.event}

    @cached_property
    def events(self) -> frozenset[str]:
        """The names of the events of which those series are made."""
        return frozenset(str(family.event) for family in self.streamed.values())

    @property
    def history_seconds(self) -> float:
        """How long before an exposure the events count for its covariate."""
        return (self.covariate and self.covariate.history_seconds) or 0

    def window_of(self, series: int) -> Span:
        """For a design that has a window."""
        assert self.window is not None
        if series in self.ratios:
            return max(map(self.window_of, self.ratios[series]), key=lambda span: span.lifetime)
        return (series and self.metrics[series - 1].window) or self.window

    @cached_property
    def lingering(self) -> tuple[int, ...]:
        """The series of the metrics whose windows close later than the reward's."""
        own = ((n, self.window and self.window_of(n)) for n in range(1, len(self.metrics) + 1))
        return tuple(n for n, span in own if span and span.lifetime > self.window_of(0).lifetime)

    @cached_property
    def measures(self) -> tuple["Design", ...]:
        """Each metric as a design of its own, in which to beat the reference is to do harm."""
        treatments = len(self.arms) - 1
        more = self.question.goal.multiplicity(len(self.arms)) - treatments
        return tuple(
            Design(
                arms=self.arms,
                reward=metric.reward.as_posted(),
                goal=SharedControl(
                    control=self.names[self.reference],
                    direction="minimize" if metric.direction == "maximize" else "maximize",
                    epsilon=metric.margin or 0.0,
                    more=more,
                ),
                prior=metric.prior,
                missing=metric.missing or self.missing,
                # Harm need not wait for the minimum, but giving one lifts a family's own.
                min_observations=min(self.min_observations, 1),
                **self.model_dump(include={"delta", "seed", "accept", "totals", "links"}),
            )
            for metric in self.metrics
        )

    @cached_property
    def ratios(self) -> dict[int, tuple[int, int]]:
        """For each ratio's series, those of its numerator and its denominator. The reward is
        series 0, and the metrics count from 1."""
        series = {"reward": 0} | {metric.name: n for n, metric in enumerate(self.metrics, 1)}
        return {
            n: (series[metric.ratio[0]], series[metric.ratio[1]])
            for n, metric in enumerate(self.metrics, 1)
            if metric.ratio
        }

    @cached_property
    def guardrails(self) -> dict[str, "Design"]:
        """The `measures` that have a margin, by name."""
        both = zip(self.metrics, self.measures, strict=True)
        return {metric.name: measure for metric, measure in both if metric.margin is not None}

    @cached_property
    def tests(self) -> tuple["Design", ...]:
        """The design of each measure that bears on the decision: the reward, then the
        guardrails."""
        return self, *self.guardrails.values()

    @cached_property
    def accepted(self) -> int:
        """The accepted warnings, as the bits of `Doubt`."""
        return Doubt.named(self.accept).value

    def counted(self, family: Family, value: float) -> float:
        """What the totals take of a unit's reward or metric."""
        is_total = self.aggregate != "once" or family.event is not None
        return family.clamped(value) if is_total else family.counted(value)

    @cached_property
    def protocol(self) -> Protocol:
        assert isinstance(self.sampling, DoseRule), "only a trial has a protocol"
        budget = self.max_observations or 0
        return self.sampling.protocol(self.question, self.min_observations, budget)

    @cached_property
    def sampler(self) -> SamplingRule:
        assert isinstance(self.sampling, SamplingRule), "a trial has no sampler"
        return self.sampling

    @cached_property
    def stopper(self) -> StoppingRule:
        assert isinstance(self.stopping, StoppingRule), "a trial has no stopper"
        return self.stopping

    @cached_property
    def guarantee(self) -> Guarantee:
        own = self.stopping.guarantee(self.question)
        return weakest([own, *(each.guarantee for each in self.guardrails.values())])
