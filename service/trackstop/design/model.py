"""An experiment's design, and everything that follows from its fields."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

from trackstop.design.arms import Arm
from trackstop.design.fields import DesignFields
from trackstop.design.window import Adding, Aggregate, Span
from trackstop.kinds.space.surrogate.process.sample import Problem
from trackstop.kinds.trial.dosing.base import DoseRule
from trackstop.kinds.trial.dosing.protocol import Protocol
from trackstop.stats.data.doubts import Doubt
from trackstop.stats.families.base import Family
from trackstop.stats.goals.best import Best
from trackstop.stats.goals.control import SharedControl
from trackstop.stats.question.question import Guarantee, Question, weakest
from trackstop.stats.question.rules import MethodName
from trackstop.stats.sampling.base import SamplingRule
from trackstop.stats.stopping.base import StoppingRule


class Design(DesignFields):
    """What is tested and how. Later, only the answers to a warning's question can be added."""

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
    def defaults(self) -> tuple[float | None, ...]:
        """By series, what a unit counts as if its window closes with no value."""
        own = self.window.default_reward if self.window else None
        return own, *(metric.default_reward for metric in self.metrics)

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
