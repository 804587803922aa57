"""Further numbers that are measured on the same units as the reward."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from trackstop.design.default_prior import default_prior
from trackstop.design.window import Span
from trackstop.stats.bets.prior import Prior
from trackstop.stats.families import AnyFamily
from trackstop.stats.families.base import Family
from trackstop.stats.families.bernoulli import Bernoulli
from trackstop.stats.families.numeric import Numeric
from trackstop.stats.numerics.arrays import quiet
from trackstop.stats.part import Part
from trackstop.stats.values import Name, Number

MOST_METRICS = 20
# Arms times metrics.
MOST_METRIC_CELLS = 10_000


class Metric(Part):
    """With a `margin` it is a guardrail. Without, it is only reported."""

    name: Annotated[Name, Field(examples=["refund"])]
    ratio: tuple[Name, Name] | None = Field(None, exclude_if=lambda parts: parts is None)
    """A numerator and a denominator: two other metrics, or `reward` and one. The metric is then
    the total of the first over the total of the second, such as revenue per order, and takes no
    values of its own."""
    reward: AnyFamily = Bernoulli()
    """The kind of its values."""
    direction: Literal["maximize", "minimize"] = "maximize"
    """Whether high or low values are good. A guardrail must say: refunds, errors and latency are
    `minimize`."""
    margin: Annotated[Number, Field(gt=0)] | None = None
    """An arm is safe if it is less than this much worse than the control or the fallback arm."""
    default_reward: Number | None = 0.0
    """What a unit counts as if its window closes with no value. Null says that such a unit was
    not measured. With a window, a metric that is not `bernoulli` must give it."""
    missing: Literal["skip"] | None = None
    """`skip` says that whether a unit has a value does not depend on its arm or on that value."""
    adds_up: bool | None = None
    """Whether `window.aggregate` applies to it. If not, a unit's first value counts, so that fewer
    page views cannot pass for a lower latency. Default: yes, but for a number whose
    `default_reward` is null."""
    window: Span | None = Field(None, exclude_if=lambda window: window is None)
    """Its own window, such as two weeks for refunds. Default: the design's."""
    prior: Prior | None = None
    """The prior of its test. Default: derived from the rest."""

    @model_validator(mode="before")
    @classmethod
    def _a_ratio_is_a_number(cls, fields: Any) -> Any:
        if isinstance(fields, dict) and fields.get("ratio") is not None:
            return {"reward": {"family": "numeric"}, "default_reward": None} | fields
        return fields

    @model_validator(mode="after")
    def _suits_its_family(self) -> Self:
        has_values = self.reward != Numeric() or self.default_reward is not None or self.adds_up
        if self.ratio and (has_values or self.window):
            raise ValueError(
                "a ratio has no values of its own: give reward, default_reward, adds_up and "
                "window to its numerator and its denominator"
            )
        low, high = self.reward.support
        if self.margin is not None and self.margin >= high - low:
            raise ValueError("margin is in the metric's own units, so it must be below their range")
        if self.margin and "direction" not in self.model_fields_set:
            raise ValueError(
                'a guardrail needs its direction: "minimize" if low values are good, as with '
                'refunds or latency, or "maximize"'
            )
        return self

    @property
    def has_default(self) -> bool:
        """Whether it is known what a unit with no value counts as. An event that was not reported
        did not happen, but a number that was not reported may be 0 or may be unknown."""
        is_event = isinstance(self.reward, Bernoulli) or self.reward.event is not None
        return "default_reward" in self.model_fields_set or is_event

    @quiet
    def resolved(self) -> Self:
        prior = self.prior or default_prior(
            self.reward,
            arms=2,
            even=False,
            star=False,
            margin=self.margin or 0.0,
            effect=None,
            baseline=None,
        )
        silence = self.default_reward if self.has_default else None
        measured = silence is None and not isinstance(self.reward, Bernoulli)
        adds_up = not measured if self.adds_up is None else self.adds_up
        settled = {"prior": prior, "default_reward": silence, "adds_up": adds_up}
        window = self.window.for_events() if self.window and self.reward.event else self.window
        return self.model_copy(update=settled | {"window": window})


def check_ratios(metrics: tuple[Metric, ...], reward: Family) -> None:
    families = {"reward": reward} | {each.name: each.reward for each in metrics if not each.ratio}
    for metric in metrics:
        if metric.ratio is None:
            continue
        for part in metric.ratio:
            if part == "reward" and any(each.name == part for each in metrics):
                raise ValueError("in a ratio, 'reward' is the reward: rename the metric 'reward'")
            if part not in families:
                raise ValueError(
                    f"in the ratio {metric.name!r}, {part!r} must be 'reward' or a metric that is "
                    "not a ratio itself"
                )
        if metric.ratio[0] == metric.ratio[1]:
            raise ValueError(f"the ratio {metric.name!r} needs two different parts")
