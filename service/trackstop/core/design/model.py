"""An experiment's design, checked as a whole and with every default resolved."""

import secrets
from collections import Counter
from functools import cached_property
from itertools import takewhile
from typing import Annotated, Any, Literal

from pydantic import (
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)

from trackstop.core.bets.prior import Prior
from trackstop.core.data.doubts import Accepted
from trackstop.core.design.arms import MOST_ARMS, Arm, NamedArm
from trackstop.core.design.validation import RULES, Draft
from trackstop.core.dosing.base import DoseRule, Protocol
from trackstop.core.families import AnyFamily
from trackstop.core.families.bernoulli import Bernoulli
from trackstop.core.goals import AnyGoal
from trackstop.core.goals.best import Best
from trackstop.core.part import Part
from trackstop.core.question.question import Guarantee, Question
from trackstop.core.sampling import AnySampling
from trackstop.core.sampling.base import SamplingRule
from trackstop.core.stopping import AnyStopping
from trackstop.core.stopping.base import StoppingRule
from trackstop.core.values import Count, Name, Number

LONGEST_WINDOW = 366 * 86_400


class Window(Part):
    """Every assignment counts when its window closes, with its reward or the default."""

    seconds: Annotated[Number, Field(gt=0, le=LONGEST_WINDOW)]
    """How long after the assignment a reward may occur."""
    grace_seconds: Annotated[Number, Field(ge=0, le=LONGEST_WINDOW)] = Field(
        default_factory=lambda window: window.get("seconds", 0) / 10
    )
    """How much longer the reward may take to be posted. Default: a tenth of the window."""
    default_reward: Number = 0.0
    """The reward of an assignment that gets none."""


class Design(Part):
    """What is tested and how. It cannot change once the experiment exists."""

    arms: tuple[NamedArm, ...] = Field(max_length=MOST_ARMS, json_schema_extra={"minItems": 2})
    """Names, or objects with a name and a payload."""
    reward: AnyFamily = Bernoulli()
    """The kind of reward."""
    goal: AnyGoal = Best()
    """What the experiment should find."""
    delta: Annotated[Number, Field(ge=1e-100, le=0.5)] = 0.05
    """The largest accepted probability of a wrong answer."""
    sampling: AnySampling = Field(
        default_factory=lambda fields: Draft(fields).usual_sampling(), validate_default=True
    )
    """How the next arm is chosen. Default: `tracking`, or `boin` for a Bernoulli dose goal."""
    stopping: AnyStopping = Field(
        default_factory=lambda fields: Draft(fields).usual_stopping(), validate_default=True
    )
    """When to stop. Default: `chernoff` with the `mixture` threshold, or `boin` with `boin`."""
    expected_effect: Annotated[Number, Field(gt=0)] | None = None
    """A guess at the gap between the two best means. A wrong one costs time, never validity."""
    baseline: Number | None = None
    """A guess at the level of the means."""
    min_observations: Count = 0
    """Nothing stops or is eliminated before this, except for a dose's safety."""
    max_observations: Annotated[Count, Field(ge=1)] | None = Field(None, validate_default=True)
    """Enrolment ends when observations and pending assignments reach this."""
    window: Window | None = None
    """For outcomes that come late or not at all."""
    rounds: Literal["auto", "manual"] = "auto"
    """With `manual`, the published weights change only when a round is opened."""
    fallback_arm: Name = Field(default_factory=lambda fields: Draft(fields).usual_fallback())
    """Served to whoever is not enrolled. Default: the control, else the first arm."""
    seed: Annotated[int, Field(strict=True, ge=0, lt=2**53)] = Field(
        default_factory=lambda: secrets.randbelow(2**53)
    )
    """Makes a run repeatable. Default: random."""
    prior: Prior = Field(default_factory=lambda fields: Draft(fields).usual_prior())
    """The mixture's prior. Default: derived from the rest of the design."""
    method: Annotated[Literal[1, 2], Field(validate_default=True)] = 2
    """The version of the statistical method, which an upgrade never changes. Under 2, a claim must
    also pass a test that compares arms only within a block of traffic."""
    accept: Accepted = ()
    """Warnings that hold nothing back. While one of them stands, the guarantee is `heuristic`."""

    @model_validator(mode="before")
    @classmethod
    def _null_means_default(cls, fields: Any) -> Any:
        if not isinstance(fields, dict):
            return fields
        known = cls.model_fields
        return {k: v for k, v in fields.items() if v is not None or k not in known or k == "arms"}

    @field_validator("arms")
    @classmethod
    def _can_be_compared(cls, arms: tuple[Arm, ...]) -> tuple[Arm, ...]:
        if len(arms) < 2:
            raise ValueError("an experiment needs at least 2 arms")
        name, times = Counter(arm.name for arm in arms).most_common(1)[0]
        if times > 1:
            raise ValueError(f"arm names must differ, but {name!r} appears {times} times")
        return arms

    @field_validator(*RULES)
    @classmethod
    def _suits_the_rest(cls, value: Any, info: ValidationInfo) -> Any:
        """Judge a field by the ones before it, unless one of those has already failed."""
        assert info.field_name is not None
        earlier = takewhile(lambda name: name != info.field_name, cls.model_fields)
        if not info.data.keys() >= set(earlier):
            return value
        return RULES[info.field_name](value, Draft(info.data))

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(arm.name for arm in self.arms)

    @cached_property
    def positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.names)}

    @cached_property
    def question(self) -> Question:
        margin = self.expected_effect + self.goal.margin if self.expected_effect else 0.0
        return Question(self.names, self.reward, self.goal, self.delta, self.prior, margin)

    @cached_property
    def mathematics(self) -> str:
        """Equal for designs whose looks and allocations differ in nothing but names and seeds."""
        control = self.goal.reference(self.names)
        labels = {"arms", "fallback_arm", "seed", "window", "rounds", "max_observations"}
        return f"{len(self.arms)} {control} {self.model_dump_json(exclude=labels)}"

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
        return self.stopping.guarantee(self.question)

    @cached_property
    def tests_in_blocks(self) -> bool:
        """The published thresholds stay as published, under any method."""
        return self.method >= 2 and self.stopper.remembers
