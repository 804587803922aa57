"""The time in which a unit's outcome may occur, and how its events make one reward."""

from typing import Annotated, Literal, NamedTuple, Self

from pydantic import Field

from trackstop.stats.data.totals import EXACT, exact
from trackstop.stats.part import Part
from trackstop.stats.values import Number

LONGEST_WINDOW = 366 * 86_400
# Event libraries send in batches and retry for minutes, so their default grace is at least this.
BATCHING_SECONDS = 600

Aggregate = Literal["once", "sum", "max"]


class Span(Part):
    """The time in which a unit's value may occur."""

    seconds: Annotated[Number, Field(gt=0, le=LONGEST_WINDOW)]
    """How long after the assignment a reward may occur."""
    grace_seconds: Annotated[Number, Field(ge=0, le=LONGEST_WINDOW)] = Field(
        default_factory=lambda window: window.get("seconds", 0) / 10
    )
    """How much longer the reward may take to be posted. Default: a tenth of the window, and for
    an event at least ten minutes."""

    @property
    def lifetime(self) -> float:
        """The seconds after which a unit's value counts."""
        return self.seconds + self.grace_seconds

    def for_events(self) -> Self:
        if "grace_seconds" in self.model_fields_set:
            return self
        grace = float(max(self.grace_seconds, BATCHING_SECONDS))
        return self.model_copy(update={"grace_seconds": grace})


class Window(Span):
    """Every assignment counts when its window closes, with its reward or the default."""

    default_reward: Number = 0.0
    """The reward of an assignment that gets none."""
    aggregate: Aggregate = Field("once", exclude_if=lambda how: how == "once")
    """With `sum` or `max`, a unit takes many signed events, each with its own `id`. Their total
    is clamped to the range of the rewards when the window closes."""


Rule = Aggregate | Literal["latest"]


class Adding(NamedTuple):
    """How a unit's events make its reward and its metrics."""

    aggregate: Aggregate = "once"
    measurements: frozenset[str] = frozenset()
    """The metrics of which only the first value counts."""
    streamed: frozenset[str | None] = frozenset()
    """The metrics that are made of the stream's events, with None for the reward. Each of their
    posts holds the unit's whole value so far."""

    @property
    def reward(self) -> Rule:
        return self.of(None)

    def of(self, metric: str | None) -> Rule:
        if metric in self.streamed:
            return "latest"
        return "once" if metric in self.measurements else self.aggregate


def combined(aggregate: Rule, earlier: float | None, amount: float) -> float:
    """A unit's total after one more event."""
    if earlier is None or aggregate == "latest":
        return amount
    if aggregate == "sum":
        return float(EXACT.add(exact(earlier), exact(amount)))
    return max(earlier, amount) if aggregate == "max" else earlier
