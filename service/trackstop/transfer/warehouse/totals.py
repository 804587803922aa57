"""What passes between `trackstop sync` and the server."""

from datetime import datetime
from typing import Annotated, Self

from pydantic import Field, StrictBool, model_validator

from trackstop.design.arms import MOST_ARMS, Split
from trackstop.design.metrics import MOST_METRICS
from trackstop.design.model import Design
from trackstop.experiments.schemas.clock import Moment
from trackstop.experiments.schemas.outcomes import ArmSummary, MetricSummary, RatioSummary, Sum
from trackstop.experiments.schemas.replies import Decided
from trackstop.experiments.schemas.requests import example
from trackstop.stats.part import Part
from trackstop.stats.reply import ReplyBody
from trackstop.stats.values import Count, Name, Number

MOST_PERIODS = 2000
# Periods times arms, and each of their segments.
MOST_CELLS = 20_000


class Remarks(Part):
    """What the service's questions and checks need to know of some values, beyond their sums."""

    open_windows: Count = 0
    """For a metric: how many of the arm's units have a window for it that is still open."""
    defaults: Count = 0
    """The units that had no event, and count as the default."""
    clipped: Count = 0
    """The units whose total lay above the range."""
    rounding: Annotated[Number, Field(ge=0)] = 0
    """How far the sum may be off, because amounts were rounded."""
    extremes: tuple[Number, Number] | None = None
    """Where the family has no bounds: the least and the greatest value."""
    sum_cubes: Sum | None = None
    """With `zeros`, for `numeric` and `gaussian`: it gives the values' skew."""
    zeros: Count = 0
    in_doubt: MetricSummary | None = None
    """The part of the totals whose units had an event with no amount that can be read."""
    parts_in_doubt: RatioSummary | None = None
    """The same for a ratio, with its `numerator` and its `denominator`."""
    negative: tuple[MetricSummary, MetricSummary] | None = None
    """The units whose total was negative, where the range has no place for that: their part of
    the totals, and what it would be with the signs dropped."""
    parts_negative: tuple[RatioSummary, RatioSummary] | None = None
    """The same for a ratio."""


class Earlier(Part):
    """The rewards of the units that were exposed up to the plan's `counted_until`."""

    count: Count = 0
    sum: Sum = 0


class WarehouseArm(ArmSummary):
    """One arm's units in one period."""

    first_at: Moment
    last_at: Moment
    """With `first_at`: when the first and the last of them were exposed."""
    earlier: Earlier = Earlier()
    """Unless this is just what the server holds, a change to the period is a correction."""
    remarks: Remarks = Remarks()
    """About the rewards."""
    metric_remarks: Annotated[dict[Name, Remarks], Field(max_length=MOST_METRICS)] = Field(
        default_factory=dict
    )

    @model_validator(mode="after")
    def _has_units(self) -> Self:
        if not self.count:
            raise ValueError("leave out an arm that has no units in a period")
        if self.first_at > self.last_at:
            raise ValueError("first_at must not be after last_at")
        return self


class WarehousePeriod(Part):
    """The units that were first exposed in one stretch of time, under one split."""

    name: Annotated[Name, Field(max_length=100)]
    """It must stay the same as the period grows."""
    round: Annotated[Count, Field(ge=1)] | None = None
    """The round whose weights assigned these units."""
    split: Split | None = None
    """The share that each arm was meant to have. Default: the round's weights, or the design's."""
    arms: list[WarehouseArm] = Field(min_length=1, max_length=MOST_ARMS)


class UnitsLeftOut(Part):
    """What the count found beside its totals. It is kept on the record, and decides nothing."""

    open_windows: Count = 0
    """The units whose window had not closed."""
    tied: Count = 0
    """The units whose earliest exposures name two arms at one instant."""
    earlier_phases: Count = 0
    after_the_stop: Count = 0
    unusable_exposures: Count = 0
    """The rows with no unit, arm or time."""
    unusable_events: Count = 0


class WarehouseTotals(Part):
    """Everything that the warehouse has counted so far."""

    model_config = example(
        {
            "basis": "1.0",
            "periods": [
                {
                    "name": "2026-03-02",
                    "arms": [
                        {"arm": arm, "count": count, "sum": total}
                        | {"first_at": "2026-03-02T00:00:07Z", "last_at": "2026-03-02T23:58:40Z"}
                        for arm, count, total in (("blue", 900, 41), ("green", 880, 57))
                    ],
                }
            ],
        }
    )

    basis: Name
    """As `GET` gave it before the count began."""
    periods: list[WarehousePeriod] = Field(max_length=MOST_PERIODS)
    """Oldest first. No unit is in two of them."""
    first_events: Annotated[dict[Name, Moment], Field(max_length=MOST_METRICS + 1)] = Field(
        default_factory=dict
    )
    """By the event's name, the time of its earliest row."""
    new_start: StrictBool = False
    """Accept that the exposures or the events now begin later than they did."""
    in_two_arms: Count = 0
    """How many of the counted units were also exposed to another arm."""
    left_out: UnitsLeftOut = UnitsLeftOut()

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if len({each.name for each in self.periods}) < len(self.periods):
            raise ValueError("the periods' names must differ")
        arms = [arm for period in self.periods for arm in period.arms]
        if sum(1 + sum(map(len, arm.segments.values())) for arm in arms) > MOST_CELLS:
            raise ValueError(f"periods × arms × segments may be at most {MOST_CELLS:,}")
        return self


class WarehousePlan(ReplyBody):
    """What a count must cover."""

    basis: str
    """Send it back with the totals, so that they cannot replace newer ones."""
    design: Design
    now: datetime
    """The server's time."""
    drawn_since: datetime | None
    """Pass over the exposures before this, since a phase then drew every unit again."""
    since: datetime | None
    """Leave out the units that were first exposed before this, in an earlier phase."""
    first_round: int
    """Likewise those whose first exposure names a round before this."""
    until: datetime | None
    """Leave out the units that were first exposed after this, when the experiment had stopped."""
    counted_until: datetime | None
    """When the last unit that the totals hold was exposed. Only later units are new data."""
    rounds_opened_at: list[datetime]
    """When the weights changed. Exposures that name no round are cut into periods there."""
    synced_at: datetime | None
    """When a sync last changed the totals."""


class Synced(Decided):
    observations: int
    """The units that the warehouse's totals now hold."""
    previous_observations: int
    grown: int
    """How many periods are new or have only gained later units."""
    corrected: int
    """How many have changed in another way, as late rows make them."""
    before_their_round: int = 0
    """How many are taken to name no round, because they begin before theirs was opened."""
