"""How a design's fields depend on each other: their defaults, and what is refused."""

import math
from collections.abc import Callable
from typing import Any

from trackstop.design.arms import check_split
from trackstop.design.default_prior import default_prior
from trackstop.design.metrics import MOST_METRIC_CELLS, Metric, check_ratios
from trackstop.design.segments import check_segments
from trackstop.design.targeting import Layer, check_audience
from trackstop.design.window import Window
from trackstop.stats.bets.prior import Prior
from trackstop.stats.covariates.pairs import Covariate
from trackstop.stats.families.base import Family
from trackstop.stats.goals.base import Goal
from trackstop.stats.numerics.arrays import quiet
from trackstop.stats.question.rules import Sampling, Stopping
from trackstop.targeting.conditions import Condition
from trackstop.targeting.ranges import MOST_PUBLISHED_ARMS

# A design whose window is at least this many seconds long is taken to run on live traffic.
LIVE_WINDOW = 3600
DAY = 86_400
WEEK = 7 * DAY


class Draft:
    """The fields of a design that have been accepted so far."""

    def __init__(self, fields: dict[str, Any]) -> None:
        self.fields = fields

    @property
    def family(self) -> Family:
        family: Family = self.fields["reward"]
        return family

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

    @property
    def stopping(self) -> Stopping:
        stopping: Stopping = self.fields["stopping"]
        return stopping

    @property
    def is_live(self) -> bool:
        """Whether it faces traffic that changes with the hour and the day of the week."""
        window: Window | None = self.fields["window"]
        on_traffic = self.goal.compares_arms and self.goal.serves_outsiders
        is_long = window is not None and window.seconds >= LIVE_WINDOW
        return on_traffic and (is_long or self.family.event is not None)

    def needs(self, field: str) -> None:
        """Refuse a field that this kind of experiment would not honour."""
        if field not in self.stopping.honours or not self.goal.compares_arms:
            raise ValueError(f"only the goals best, top and control take {field}")

    def usual_window(self) -> Any:
        return {"seconds": DAY} if self.family.event else None

    def usual_covariate(self) -> Covariate | None:
        low, high = self.family.support
        if self.family.event is None or not math.isfinite(high - low):
            return None
        try:
            self.stopping.check_covariate(self.family)
        except ValueError:
            return None
        return Covariate(low=low, high=high, before_assignment=True, history_seconds=4 * WEEK)

    def usual_sampling(self) -> Any:
        return {"rule": "surrogate" if self.fields["space"] else self.goal.usual_sampling}

    def usual_stopping(self) -> Any:
        if self.fields["model"]:
            return {"rule": "norm_bound"}
        bounded = all(map(math.isfinite, self.family.support))
        if self.is_live and bounded and self.sampling.has_weights:
            return {"rule": "betting"}
        return {"rule": self.sampling.usual_stopping}

    def usual_on_stop(self) -> Any:
        may_decide = self.goal.serves_outsiders and not self.sampling.earns
        return "if_confident" if may_decide else "recommendation"

    def usual_min_seconds(self) -> float:
        return WEEK if self.is_live else 0

    def usual_fallback(self) -> str:
        if space := self.fields["space"]:
            return str(space.middle)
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
            lopsided=self.goal.lopsided,
            starves_rivals=self.sampling.earns,
        )


def _reward(family: Family, draft: Draft) -> Family:
    if family.event and len(draft.names) > MOST_PUBLISHED_ARMS:
        raise ValueError(
            f"a reward can be an event among at most {MOST_PUBLISHED_ARMS} arms, because SDKs "
            "share out only 10,000 buckets"
        )
    return family


def _goal(goal: Goal, draft: Draft) -> Goal:
    goal.check(draft.names, draft.family)
    return goal


def _model(model: Any, draft: Draft) -> Any:
    if model is not None and draft.fields["space"] is None:
        raise ValueError("a model describes a function on a space, and this design has arms")
    return model


def _sampling(rule: Sampling, draft: Draft) -> Sampling:
    return rule.resolved(draft.names, draft.family, draft.goal)


def _stopping(rule: Stopping, draft: Draft) -> Stopping:
    rule.check(draft.sampling, len(draft.names), draft.family, draft.goal)
    if draft.family.event and getattr(rule, "as_published", False):
        raise ValueError("an SDK cannot follow this threshold's fixed order of arms: leave it out")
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
    if budget is None and draft.stopping.uses_budget:
        raise ValueError("this stopping rule spends delta by max_observations, so it needs one")
    if budget is not None and budget < draft.fields["min_observations"]:
        raise ValueError("max_observations cannot be below min_observations")
    return budget


def _window(window: Window | None, draft: Draft) -> Window | None:
    if window is None:
        return None
    if draft.family.event:
        if draft.fields["space"] or not (draft.goal.compares_arms and draft.goal.serves_outsiders):
            raise ValueError("a reward can be an event only among arms, for best, top and control")
        window = window.for_events()
    if draft.goal.treats_patients:
        raise ValueError(
            "a dose goal takes no window: its default_reward would read a missing outcome as "
            "no toxicity"
        )
    try:
        draft.family.check(window.default_reward)
    except ValueError as error:
        raise ValueError(f"default_reward does not suit the rewards: {error}") from None
    _takes_events(window, draft.family)
    return window


def _takes_events(window: Window, family: Family) -> None:
    try:
        if window.aggregate != "once" or family.event:
            family.check(family.clamped(0))
    except ValueError:
        raise ValueError(
            "events can add up to 0, which this family cannot take: use numeric"
        ) from None


def _rounds(rounds: str, draft: Draft) -> str:
    draft.sampling.check_rounds(rounds)
    return rounds


def _arm(name: str, draft: Draft) -> str:
    if name not in draft.names:
        raise ValueError(f"{name!r} is not one of the arms")
    return name


def _metrics(metrics: tuple[Metric, ...], draft: Draft) -> tuple[Metric, ...]:
    if not metrics:
        return metrics
    draft.needs("metrics")
    if len({metric.name for metric in metrics}) < len(metrics):
        raise ValueError("metric names must differ")
    if len(metrics) * len(draft.names) > MOST_METRIC_CELLS:
        raise ValueError(f"arms × metrics may be at most {MOST_METRIC_CELLS:,}")
    check_ratios(metrics, draft.family)
    if guardrails := sum(metric.margin is not None for metric in metrics):
        draft.goal.variant(guardrails, pooled=False)
        draft.stopping.check_guardrails(draft.sampling)
    for metric in metrics:
        if draft.fields["window"] is None and (metric.window or metric.reward.event):
            raise ValueError(f"{metric.name!r} has an event or a window, so the design needs one")
        if window := draft.fields["window"]:
            _takes_events(window, metric.reward)
            if not metric.has_default:
                raise ValueError(
                    f"give the default_reward of {metric.name!r}: 0 if a unit with no value has "
                    "had none, as with an amount refunded, or null if it was only not measured, "
                    "as with a latency"
                )
        if window and metric.default_reward is not None:
            try:
                metric.reward.check(metric.default_reward)
            except ValueError as error:
                raise ValueError(f"the default_reward of {metric.name!r}: {error}") from None
    return tuple(metric.resolved() for metric in metrics)


def _segments(attributes: tuple[str, ...], draft: Draft) -> tuple[str, ...]:
    if attributes:
        draft.needs("segments")
    return check_segments(attributes, len(draft.names))


def _covariate(covariate: Covariate, draft: Draft) -> Covariate:
    draft.needs("covariate")
    draft.stopping.check_covariate(draft.family)
    if covariate.history_seconds and draft.family.event is None:
        raise ValueError("history_seconds needs a reward that is an event")
    return covariate


def _coverage(share: float, draft: Draft) -> float:
    if share < 1 and draft.goal.treats_patients:
        raise ValueError("a dose is never served to someone who is not enrolled")
    return share


def _audience(audience: Condition, draft: Draft) -> Condition:
    _leaves_units_out(draft)
    return check_audience(audience, is_fed=draft.family.event is not None)


def _layer(layer: Layer, draft: Draft) -> Layer:
    _leaves_units_out(draft)
    return layer


def _leaves_units_out(draft: Draft) -> None:
    if not draft.goal.serves_outsiders:
        raise ValueError("a dose or a playout is never served to someone who is not enrolled")


def _on_stop(served: str, draft: Draft) -> str:
    if served != "recommendation" and draft.goal.treats_patients:
        raise ValueError("no dose is served after the stop")
    return served


def _min_seconds(seconds: float, draft: Draft) -> float:
    if seconds:
        draft.needs("min_seconds")
    return seconds


def _split(split: dict[str, float], draft: Draft) -> dict[str, float]:
    draft.needs("split")
    return check_split(split, draft.names)


def _about_outcomes(answer: str, draft: Draft) -> str:
    if draft.sampling.escalates:
        raise ValueError("a dose trial records and awaits each patient, so it does not take this")
    return answer


RULES: dict[str, Callable[[Any, Draft], Any]] = {
    "reward": _reward,
    "goal": _goal,
    "model": _model,
    "sampling": _sampling,
    "stopping": _stopping,
    "expected_effect": _expected_effect,
    "baseline": _baseline,
    "max_observations": _max_observations,
    "window": _window,
    "rounds": _rounds,
    "fallback_arm": _arm,
    "metrics": _metrics,
    "segments": _segments,
    "covariate": _covariate,
    "coverage": _coverage,
    "audience": _audience,
    "layer": _layer,
    "on_stop": _on_stop,
    "min_seconds": _min_seconds,
    "split": _split,
    "missing": _about_outcomes,
    "totals": _about_outcomes,
    "links": _about_outcomes,
}
