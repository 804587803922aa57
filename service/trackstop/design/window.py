"""The time in which a unit's outcome may occur, and how its events make one reward."""

from typing import Annotated, Literal, NamedTuple

from pydantic import Field

from trackstop.stats.data.totals import EXACT, exact
from trackstop.stats.part import Part
from trackstop.stats.values import Number

LONGEST_WINDOW = 366 * 86_400

Aggregate = Literal["once", "sum", "max"]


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
    aggregate: Aggregate = Field("once", exclude_if=lambda how: how == "once")
    """With `sum` or `max`, a unit takes many signed events, each with its own `id`. Their total
    is clamped to the range of the rewards when the window closes."""


class Adding(NamedTuple):
    """How a unit's events make its reward and its metrics."""

    reward: Aggregate = "once"
    measurements: frozenset[str] = frozenset()
    """The metrics of which only the first value counts."""

    def of(self, metric: str) -> Aggregate:
        return "once" if metric in self.measurements else self.reward


def combined(aggregate: Aggregate, earlier: float | None, amount: float) -> float:
    """A unit's total after one more event."""
    if earlier is None:
        return amount
    if aggregate == "sum":
        return float(EXACT.add(exact(earlier), exact(amount)))
    return max(earlier, amount) if aggregate == "max" else earlier
