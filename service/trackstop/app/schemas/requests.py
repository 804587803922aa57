"""What callers send."""

from datetime import UTC, datetime
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    AwareDatetime,
    BeforeValidator,
    ConfigDict,
    Field,
    StrictBool,
    WrapValidator,
    model_validator,
)

from trackstop.core.data.doubts import Accepted
from trackstop.core.design.arms import MOST_ARMS
from trackstop.core.design.model import Design
from trackstop.core.part import Part
from trackstop.core.values import LARGEST_COUNT, LARGEST_REWARD, Count, Name, Number, storable

MOST_IN_BATCH = 10_000
ID_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9._-]*$"
LONGEST_ID = 128


def _is_whole(value: Any) -> bool:
    """A float beyond 2⁵³ has lost digits on the way, so it may stand for another unit."""
    return type(value) is int or (
        type(value) is float and value.is_integer() and abs(value) < 2**53
    )


ExperimentId = Annotated[str, Field(pattern=ID_PATTERN, max_length=LONGEST_ID)]
Title = Annotated[str, Field(max_length=256), AfterValidator(storable)]
Text = Annotated[str, Field(max_length=10_000), AfterValidator(storable)]
# A bool passes as it is, because only the experiment knows whether it stands for a reward.
Reward = Annotated[
    Number,
    WrapValidator(
        lambda value, check: value if type(value) is bool else check(value),
        json_schema_input_type=Number | bool,
    ),
]
# Warehouses write a count of 100 as 100.0.
WholeCount = Annotated[
    Count,
    BeforeValidator(
        lambda value: int(value) if type(value) is float and value.is_integer() else value
    ),
]
Sum = Annotated[float, Field(strict=True, allow_inf_nan=False)]
Squares = Annotated[Sum, Field(ge=0, le=LARGEST_COUNT * LARGEST_REWARD**2)]
Moment = Annotated[
    AwareDatetime,
    Field(strict=True, ge=datetime(1970, 1, 1, tzinfo=UTC), lt=datetime(9999, 1, 1, tzinfo=UTC)),
]
# An id is often a number in one system and text in another.
Unit = Annotated[
    Name,
    BeforeValidator(
        lambda unit: str(int(unit)) if _is_whole(unit) else unit,
        json_schema_input_type=Name | int,
    ),
]
State = Literal["running", "paused", "stopped"]


def example(*bodies: Any) -> ConfigDict:
    return ConfigDict(json_schema_extra={"examples": list(bodies)})


class NewExperiment(Design):
    """A design, with the labels that identify it. Only `arms` is required."""

    model_config = example({"id": "checkout", "arms": ["blue", "green", "red"]})

    id: ExperimentId | None = None
    """A letter or digit, then letters, digits, `.`, `_` or `-`. Default: generated."""
    name: Title | None = None
    """Free text for people."""
    description: Text | None = None
    """Free text for people."""


class ExperimentChange(Part):
    """The fields that may change. Those left out stay as they are."""

    model_config = example({"paused": True})

    name: Title | None = None
    description: Text | None = None
    paused: StrictBool = False
    """While paused nobody new is enrolled, and rewards still count."""
    accept: Accepted = ()
    """Warnings that hold nothing back, in place of those accepted so far. While one of them
    stands, the guarantee is `heuristic`."""


class StopRequest(Part):
    model_config = example({"note": "The campaign is over."})

    note: Text | None = None
    """Why, for the audit trail."""


class ReopenRequest(Part):
    model_config = example({"note": "The tracking fault is mended."})

    note: Annotated[Text, Field(pattern=r"\S")]
    """Why, for the audit trail."""


class RoundRequest(Part):
    """It has no fields: the weights follow from the outcomes so far."""

    model_config = example({})


class AssignmentRequest(Part):
    model_config = example({"unit": "visitor-17"})

    unit: Unit | None = None
    """A visitor or patient, who keeps one assignment however often they ask."""


class AssignmentBatchRequest(Part):
    """Give either `count` or `units`."""

    model_config = example({"count": 100})

    count: Annotated[Count, Field(ge=1, le=MOST_IN_BATCH)] | None = None
    """How many anonymous assignments to make."""
    units: Annotated[list[Unit], Field(min_length=1, max_length=MOST_IN_BATCH)] | None = None
    """The units to assign, in the order of the answer."""

    @model_validator(mode="after")
    def _has_one(self) -> Self:
        if (self.count is None) == (self.units is None):
            raise ValueError("give either count or units")
        return self


class NewObservation(Part):
    """A reward, for exactly one of `assignment_id`, `unit` and `arm`."""

    model_config = example({"unit": "visitor-17", "reward": 1})

    reward: Reward
    """A number. A Bernoulli reward may also be `true` or `false`."""
    assignment_id: Name | None = None
    """Null, as returned to someone who was not enrolled, stores nothing."""
    unit: Unit | None = None
    arm: Name | None = None
    """For an outcome that has no assignment."""
    id: Name | None = None
    """Your own id. The same id again counts once."""
    occurred_at: Moment | None = None
    """When it happened, with a time zone. Default: now."""

    @model_validator(mode="after")
    def _has_one(self) -> Self:
        given = (self.assignment_id is not None) + (self.unit is not None) + (self.arm is not None)
        if given > 1 or not (given or "assignment_id" in self.model_fields_set):
            raise ValueError("give exactly one of assignment_id, unit and arm")
        return self


class ObservationBatch(Part):
    model_config = example({"observations": [{"arm": "blue", "reward": 0, "id": "order-1"}]})

    observations: list[NewObservation] = Field(max_length=MOST_IN_BATCH, fail_fast=True)
    """Stored all or not at all, with one look at the evidence."""


class ArmSummary(Part):
    """One arm's totals: `sum` and `sum_squares`, or `mean` and `variance`."""

    arm: Name
    count: WholeCount
    """The units, with those whose reward is 0."""
    sum: Sum | None = None
    sum_squares: Squares | None = None
    """Needed for `bounded`, `numeric`, and for `gaussian` without `sd`."""
    mean: Number | None = None
    variance: Squares | None = None
    """Over count − 1."""

    @model_validator(mode="after")
    def _has_one(self) -> Self:
        if self.sum is not None and self.mean is not None:
            raise ValueError("give sum or mean, not both")
        if self.sum_squares is not None and self.variance is not None:
            raise ValueError("give sum_squares or variance, not both")
        if self.count and self.sum is None and self.mean is None:
            raise ValueError("give sum or mean")
        if self.sum is not None and abs(self.sum) > LARGEST_REWARD * max(self.count, 1):
            raise ValueError(f"a mean reward may be at most {LARGEST_REWARD:g} in size")
        return self


class Summary(Part):
    model_config = example(
        {
            "arms": [
                {"arm": "blue", "count": 900, "sum": 41},
                {"arm": "green", "count": 880, "sum": 57},
            ]
        }
    )

    arms: list[ArmSummary] = Field(min_length=1, max_length=MOST_ARMS)
    round: Annotated[Count, Field(ge=1)] | None = None
    """The round whose weights assigned these units. Required under `betting`."""
    final: StrictBool = True
    """False for totals to date, whose outcomes may still change. Two snapshots in a row must then
    agree, and the guarantee is `asymptotic` and about the metric to date."""


class NewCorrection(Part):
    """Names one record, and gives a new `reward`, a new `arm`, both, or `void`."""

    model_config = example({"observation_id": "order-1", "reward": 1, "reason": "Paid late."})

    reason: Annotated[Text, Field(pattern=r"\S")]
    """Why, for the audit trail."""
    observation_id: Name | None = None
    """An observation's id, or an import's."""
    assignment_id: Name | None = None
    reward: Reward | None = None
    """The true outcome. It also restores a voided record."""
    arm: Name | None = None
    """The arm or dose actually given."""
    void: StrictBool = False
    """Leave the record out altogether."""
    author: Name | None = None
    """Who decided this. The name of the API key is recorded as well."""

    @model_validator(mode="after")
    def _has_one(self) -> Self:
        if (self.observation_id is None) == (self.assignment_id is None):
            raise ValueError("give either observation_id or assignment_id")
        if self.void == (self.reward is not None or self.arm is not None):
            raise ValueError("give a new reward, a new arm or both, or else void: true")
        return self
