"""How a design's fields depend on each other: their defaults, and what is refused."""

from collections.abc import Callable
from typing import Any

from trackstop.core.bets.prior import Prior
from trackstop.core.design.default_prior import default_prior
from trackstop.core.families.base import Family
from trackstop.core.goals.base import Goal
from trackstop.core.numerics.arrays import quiet
from trackstop.core.question.rules import Sampling, Stopping


class Draft:
    """The fields of a design that have been accepted so far."""

    def __init__(self, fields: dict[str, Any]) -> None:
        self.fields = fields
        self.family: Family = fields["reward"]

    @property
    def names(self) -> list[str]:
        return [arm.name for arm in self.fields["arms"]]

    @property
    def goal(self) -> Goal:
        goal: Goal = self.fields["goal"]
        return goal

    @property
    def sampling(self) -> Sampling:
        sampling: Sampling = self.fields["sampling"]
        return sampling

    def usual_sampling(self) -> Any:
        return {"rule": self.goal.usual_sampling}

    def usual_stopping(self) -> Any:
        return {"rule": self.sampling.usual_stopping}

    def usual_fallback(self) -> str:
        return self.names[self.goal.reference(self.names) or 0]

    @quiet
    def usual_prior(self) -> Prior:
        return default_prior(
            self.family,
            arms=len(self.names),
            even=len(self.names) == 2 or self.sampling.even,
            star=self.goal.star,
            margin=self.goal.margin,
            effect=self.fields["expected_effect"],
            baseline=self.fields["baseline"],
        )


def _goal(goal: Goal, draft: Draft) -> Goal:
    goal.check(draft.names, draft.family)
    return goal


def _sampling(rule: Sampling, draft: Draft) -> Sampling:
    return rule.resolved(draft.names, draft.family, draft.goal)


def _stopping(rule: Stopping, draft: Draft) -> Stopping:
    rule.check(draft.sampling, len(draft.names), draft.family, draft.goal)
    return rule


def _expected_effect(effect: float | None, draft: Draft) -> float | None:
    low, high = draft.family.support
    if effect is not None and effect > high - low:
        raise ValueError("expected_effect is in reward units, so it cannot exceed their range")
    return effect


def _baseline(baseline: float | None, draft: Draft) -> float | None:
    if baseline is not None:
        draft.family.check_mean(baseline)
    return baseline


def _max_observations(budget: int | None, draft: Draft) -> int | None:
    draft.sampling.check_budget(budget)
    if budget is not None and budget < draft.fields["min_observations"]:
        raise ValueError("max_observations cannot be below min_observations")
    return budget


def _window(window: Any, draft: Draft) -> Any:
    if draft.goal.treats_patients:
        raise ValueError(
            "a dose goal takes no window: its default_reward would read a missing outcome as "
            "no toxicity"
        )
    try:
        draft.family.check(window.default_reward)
    except ValueError as error:
        raise ValueError(f"default_reward does not suit the rewards: {error}") from None
    return window


def _rounds(rounds: str, draft: Draft) -> str:
    draft.sampling.check_rounds(rounds)
    return rounds


def _method(version: int, draft: Draft) -> int:
    if version < 2 and draft.family.guarantee != "proven":
        raise ValueError("numeric rewards rest on the within-block test, which method 1 lacks")
    return version


def _arm(name: str, draft: Draft) -> str:
    if name not in draft.names:
        raise ValueError(f"{name!r} is not one of the arms")
    return name


RULES: dict[str, Callable[[Any, Draft], Any]] = {
    "goal": _goal,
    "sampling": _sampling,
    "stopping": _stopping,
    "expected_effect": _expected_effect,
    "baseline": _baseline,
    "max_observations": _max_observations,
    "window": _window,
    "rounds": _rounds,
    "fallback_arm": _arm,
    "method": _method,
}
