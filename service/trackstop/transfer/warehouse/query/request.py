"""Everything that a query is built from."""

from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Literal

from trackstop.design.model import Design
from trackstop.design.window import Aggregate
from trackstop.experiments.schemas.clock import SECOND
from trackstop.stats.data.totals import exact
from trackstop.stats.families.base import Family
from trackstop.stats.families.bernoulli import Bernoulli
from trackstop.transfer.warehouse.errors import SyncError
from trackstop.transfer.warehouse.query.columns import Columns, Kind
from trackstop.transfer.warehouse.query.dialects import Dialect

# Amounts are added up as decimals, so that no order of the rows changes a sum. A unit's value has
# this many digits after the point and is below the largest, so its square fits in 38 digits.
DECIMALS = 6
LARGEST = 10**12 - 1


@dataclass(frozen=True)
class Series:
    """The reward, or a metric that is made of events."""

    number: int
    family: Family
    seconds: int
    """The length of its window, in microseconds."""
    lifetime: int
    """The length of its window and its grace together, in microseconds."""
    default: float | None
    rule: Aggregate
    """Which of a unit's events make its value: all added up, the largest, or the first."""

    @property
    def adds_up(self) -> bool:
        """Whether a copy of an event would change it."""
        return self.rule == "sum"

    @property
    def flags(self) -> tuple[str, ...]:
        """The faults that an event's amount can have. Each has a column that marks it."""
        return ("rounded", "unreadable") if self.family.value else ()

    @property
    def doubts_signs(self) -> bool:
        """Whether a total can be negative where the range has no place for one."""
        return self.family.value is not None and self.family.support[0] >= 0

    @property
    def is_whole(self) -> bool:
        numbers = *bounds_of(*self.family.support), exact(self.default or 0)
        return self.family.value is None and all(each == int(each) for each in numbers)

    @property
    def remarks(self) -> list[str]:
        """What can be said of a unit's value, and is counted for the service's questions."""
        family = self.family
        applies = {
            "default": self.default is not None,
            "clipped": family.support[1] <= LARGEST and not family.has_whole_sums,
        }
        return [name for name in applies if applies[name]]


@dataclass(frozen=True)
class Request:
    """Its times are microseconds since 1970."""

    design: Design
    dialect: Dialect
    exposures: Columns
    events: Columns
    now: int
    as_of: int | None = None
    """The time up to which both tables are loaded. Default: each event's latest row."""
    drawn_since: int | None = None
    """Exposures before this are passed over, because every unit was then drawn again."""
    since: int | None = None
    """Units that were first exposed before this belong to an earlier phase."""
    first_round: int = 1
    """Units whose first exposure names a round before this belong to an earlier phase."""
    until: int | None = None
    """Units that were first exposed after this came when the experiment had stopped."""
    counted_until: int | None = None
    """When the last unit that the server's totals hold was exposed."""
    cuts: tuple[int, ...] = ()
    """The times at which the split changed, in order. A period ends at each."""
    days: int = 1
    """The length of a period."""
    zone: str | None = None
    """The time zone of the timestamps that have none."""
    repeats: Literal["once", "separate"] | None = None
    spelling: Literal["ignore", "exact"] | None = None
    """Whether ids that differ only in case or separators are one unit. With no answer they are
    counted as one, and the count is refused if there are any."""
    allows_gaps: bool = False
    """Whether an event may truly have ceased for whole periods."""
    trusts_times: bool = False
    """Whether the events' times are right even if they look cut short or shifted."""

    @cached_property
    def has_numbered_units(self) -> bool:
        """Whether both tables hold the ids as numbers. Otherwise they are compared as text."""
        tables = self.exposures, self.events
        kinds = {each.required("unit", Kind.TEXT, Kind.WHOLE).kind for each in tables}
        return kinds == {Kind.WHOLE}

    @property
    def compares_spellings(self) -> bool:
        """Whether each id is also carried as it was written, in the column `spelling`."""
        return self.spelling is None and not self.has_numbered_units

    @cached_property
    def series(self) -> list[Series]:
        design = self.design
        assert design.window is not None, "a reward that is an event has a window"
        defaults = design.window.default_reward, *(each.default_reward for each in design.metrics)
        found = []
        for number, family in design.streamed.items():
            span = design.window_of(number)
            seconds, lifetime = round(span.seconds * SECOND), round(span.lifetime * SECOND)
            default = defaults[number]
            default = None if default is None else family.clamped(default)
            found.append(Series(number, family, seconds, lifetime, default, self._rule(number)))
        return found

    def _rule(self, series: int) -> Aggregate:
        design = self.design
        if isinstance(design.streamed[series], Bernoulli):
            return "max"
        if series and design.metrics[series - 1].name in design.adding.measurements:
            return "once"
        return "max" if design.aggregate == "max" else "sum"


def bounds_of(low: float, high: float) -> tuple[Decimal, Decimal]:
    """A range, as far as the query's decimals reach."""
    return as_decimal(max(low, -LARGEST)), as_decimal(min(high, LARGEST))


def as_decimal(number: float) -> Decimal:
    value = exact(number)
    if abs(value) > LARGEST or value != round(value, DECIMALS):
        raise SyncError(
            f"a warehouse counts numbers below 1e12 with at most {DECIMALS} decimals, and the "
            f"design has {number!r}. Clone the experiment with other bounds or in other units"
        )
    return value
