"""The outcomes that callers send: observations, summaries and corrections."""

from itertools import islice
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    StrictBool,
    ValidationError,
    ValidationInfo,
    WrapValidator,
    field_validator,
    model_validator,
)
from pydantic.json_schema import SkipJsonSchema
from pydantic_core import PydanticCustomError

from trackstop.design.arms import MOST_ARMS, Split
from trackstop.design.metrics import MOST_METRICS
from trackstop.design.segments import MOST_ATTRIBUTES
from trackstop.experiments.schemas.clock import Moment
from trackstop.experiments.schemas.faults import cause_of, hasty, pointer_to
from trackstop.experiments.schemas.requests import MOST_IN_BATCH, Text, Unit, example
from trackstop.kinds.space.surrogate.space.space import Point
from trackstop.stats.part import Part
from trackstop.stats.values import LARGEST_COUNT, LARGEST_REWARD, Count, Name, Number

# The values of one attribute that one arm's totals may list.
MOST_SEGMENTS_SENT = 1000
# A bool passes as it is, because only the experiment knows whether it stands for a reward.
Reward = Annotated[
    Number,
    WrapValidator(
        lambda value, check: value if type(value) is bool else check(value),
        json_schema_input_type=Number | bool,
    ),
]
Values = Annotated[dict[Name, Reward], Field(max_length=MOST_METRICS)]
# Warehouses write a count of 100 as 100.0.
WholeCount = Annotated[
    Count,
    BeforeValidator(
        lambda value: int(value) if type(value) is float and value.is_integer() else value
    ),
]
Sum = Annotated[float, Field(strict=True, allow_inf_nan=False)]
Squares = Annotated[Sum, Field(ge=0, le=LARGEST_COUNT * LARGEST_REWARD**2)]


class NewObservation(Part):
    """A reward, for exactly one of `assignment_id`, `unit`, `arm` and `point`."""

    model_config = example({"unit": "visitor-17", "reward": 1})

    metrics: Values | None = None
    """Values of the design's metrics, by name. They may come with the reward or apart from it."""
    failed: StrictBool = False
    """In a space, in place of a reward: the evaluation gave no value. It uses the budget, and the
    search moves away."""
    reward: Reward | None = Field(None, validate_default=True)
    """A number. A Bernoulli reward may also be `true` or `false`. Only `metrics` can stand in."""
    assignment_id: Name | None = None
    """Null, as returned to someone who was not enrolled, stores nothing."""
    unit: Unit | None = None
    arm: Name | None = None
    """For an outcome that has no assignment."""
    point: Point | None = None
    """The same in a space: a value for each parameter."""
    id: Unit | None = None
    """Your own id, such as an order's. The same id again counts once."""
    occurred_at: Moment | None = None
    """When it happened: a time with its zone, or epoch seconds or milliseconds. Default: now."""
    response: Reward | None = None
    """In a dose trial: 1 for a response, and 0 for none. To add it later, send the reward again."""

    @field_validator("reward")
    @classmethod
    def _has_a_value(cls, reward: float | None, info: ValidationInfo) -> float | None:
        if info.data.get("failed"):
            if reward is not None:
                raise ValueError("an evaluation that failed has no reward")
        elif reward is None and not info.data.get("metrics", True):
            raise PydanticCustomError("missing", "Field required: a number")
        return reward

    @model_validator(mode="after")
    def _has_one(self) -> Self:
        given = (self.assignment_id is not None) + (self.unit is not None) + (self.arm is not None)
        given += self.point is not None
        if given > 1 or not (given or "assignment_id" in self.model_fields_set):
            raise ValueError("give exactly one of assignment_id, unit and arm (or point)")
        return self


class Malformed(Part):
    """A row that is no observation. It is kept in its place, so that the others can go on."""

    pointer: str
    detail: str
    arm: str | None = None
    """With `id`, what the row gave, if that much can be read."""
    id: str | None = None

    @classmethod
    def of(cls, row: Any) -> "NewObservation | Malformed":
        if isinstance(row, dict):
            # One unknown field is as good as a thousand.
            row = dict(islice(row.items(), len(NewObservation.model_fields) + 1))
        try:
            observation: NewObservation = hasty(NewObservation).validate_python(row)
            return observation
        except ValidationError as error:
            first = error.errors(include_url=False, include_input=False)[0]
            given = row if isinstance(row, dict) else {}
            names = {name: given[name] for name in ("arm", "id") if type(given.get(name)) is str}
            return cls(pointer=pointer_to(first, row), detail=cause_of(first), **names)


Row = Annotated[
    NewObservation | SkipJsonSchema[Annotated[Any, AfterValidator(Malformed.of)]],
    Field(union_mode="left_to_right"),
]


class ObservationBatch(Part):
    model_config = example({"observations": [{"arm": "blue", "reward": 0, "id": "order-1"}]})

    observations: list[Row] = Field(max_length=MOST_IN_BATCH)
    """They are stored in one transaction."""
    on_error: Literal["refuse", "skip"] = "refuse"
    """With `refuse`, one bad row refuses them all. With `skip`, the good rows are stored."""


class MetricSummary(Part):
    """Totals: `sum` and `sum_squares`, or `mean` and `variance`."""

    count: WholeCount
    """The units, with those whose value is 0."""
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


class CovariateSummary(Part):
    """Over all of the arm's units."""

    sum: Sum
    sum_squares: Squares
    sum_products: Sum
    """Of each unit's covariate times its reward."""


class RatioSummary(Part):
    """What a ratio needs beyond the totals of its numerator and its denominator."""

    sum_products: Sum
    """Of each unit's numerator times its denominator."""
    numerator: MetricSummary | None = None
    """Over the units that have both parts. Needed only where some units lack one of them."""
    denominator: MetricSummary | None = None
    """Over the same units as `numerator`."""

    @model_validator(mode="after")
    def _has_both_or_neither(self) -> Self:
        if (self.numerator is None) != (self.denominator is None):
            raise ValueError("give both numerator and denominator, or neither")
        return self


class GroupSummary(MetricSummary):
    """The totals of some units: `sum` and `sum_squares`, or `mean` and `variance`."""

    metrics: Annotated[dict[Name, MetricSummary], Field(max_length=MOST_METRICS)] = Field(
        default_factory=dict
    )
    """The totals of the design's metrics, by name. Each has the arm's `count` by default."""
    ratios: Annotated[dict[Name, RatioSummary], Field(max_length=MOST_METRICS)] = Field(
        default_factory=dict
    )
    """For the metrics that are ratios, by name. Without it, a ratio's intervals are wider."""

    @model_validator(mode="before")
    @classmethod
    def _share_the_count(cls, arm: Any) -> Any:
        if not (isinstance(arm, dict) and isinstance(arm.get("metrics"), dict) and "count" in arm):
            return arm
        return arm | {
            "metrics": {
                name: {"count": arm["count"]} | sums if isinstance(sums, dict) else sums
                for name, sums in arm["metrics"].items()
            }
        }


SegmentSummaries = Annotated[dict[Name, GroupSummary], Field(max_length=MOST_SEGMENTS_SENT)]


class ArmSummary(GroupSummary):
    """One arm's totals: `sum` and `sum_squares`, or `mean` and `variance`."""

    arm: Name
    covariate: CovariateSummary | None = None
    segments: Annotated[dict[Name, SegmentSummaries], Field(max_length=MOST_ATTRIBUTES)] = Field(
        default_factory=dict
    )
    """By attribute and then by value: the part of these totals that belongs to each segment. The
    units that have no value of an attribute are left out of it."""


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
    """The round whose weights assigned these units. Under `betting`, the proof needs it."""
    split: Split | None = None
    """The share that you meant each arm to have. Default: the round's weights, or the design's."""
    final: StrictBool = True
    """False for totals to date, whose outcomes may still change. Two snapshots in a row must then
    agree, and the guarantee is `asymptotic` and about the metric to date."""


class NewCorrection(Part):
    """Names one record, and gives a new `reward`, `arm` or `metrics`, or else `void`."""

    model_config = example({"observation_id": "order-1", "reward": 1, "reason": "Paid late."})

    reason: Annotated[Text, Field(pattern=r"\S")]
    """Why, for the audit trail."""
    observation_id: Unit | None = None
    """An observation's id, or an import's."""
    assignment_id: Name | None = None
    reward: Reward | None = None
    """The true outcome. It also restores a voided record."""
    arm: Name | None = None
    """The arm or dose actually given."""
    point: Point | None = None
    """In a space: the point actually tried."""
    void: StrictBool = False
    """Leave the record out altogether."""
    author: Name | None = None
    """Who decided this. The name of the API key is recorded as well."""
    metrics: Values | None = None
    """The true values of these metrics."""
    response: Reward | None = None
    """In a dose trial: the true response."""
    started_at: Moment | None = None
    """In a dose trial: when treatment really began."""
    occurred_at: Moment | None = None
    """In a dose trial: when the toxicity really occurred."""
    evaluable: StrictBool | None = None
    """In a dose trial: false keeps a treated patient on the record without counting them, and
    true counts them again."""
    pending: StrictBool = False
    """In a dose trial: take the toxicity outcome back, so that it is awaited again."""
    unit: Unit | None = None
    """In a dose trial: the patient's true id."""

    @property
    def is_about_a_patient(self) -> bool:
        facts = self.response, self.started_at, self.occurred_at, self.evaluable, self.unit
        return self.pending or any(each is not None for each in facts)

    @model_validator(mode="after")
    def _has_one(self) -> Self:
        if (self.observation_id is None) == (self.assignment_id is None):
            raise ValueError("give either observation_id or assignment_id")
        if self.arm is not None and self.point is not None:
            raise ValueError("give arm or point, not both")
        moves = self.arm is not None or self.point is not None
        if self.pending and self.reward is not None:
            raise ValueError("give a reward or pending: true, not both")
        facts = self.is_about_a_patient
        if self.void == (self.reward is not None or moves or facts or bool(self.metrics)):
            raise ValueError("give a new reward, a new arm or new metrics, or else void: true")
        return self
