"""What callers send."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    StrictBool,
    ValidationError,
    model_validator,
)
from pydantic_core import InitErrorDetails, to_json

from trackstop.design.arms import MOST_ARMS, Split
from trackstop.design.model import Design
from trackstop.design.window import Window
from trackstop.kinds.trial.dosing.amounts import check_rising
from trackstop.stats.data.doubts import Accepted
from trackstop.stats.part import Part
from trackstop.stats.values import (
    ArmName,
    Count,
    Name,
    Number,
    Share,
    storable,
)

MOST_IN_BATCH = 10_000
MOST_OVERRIDES = 200
ID_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9._-]*$"
LONGEST_ID = 128
LONGEST_ATTRIBUTES = 32_768


def _is_whole(value: Any) -> bool:
    """A float beyond 2⁵³ has lost digits on the way, so it may stand for another unit."""
    return type(value) is int or (
        type(value) is float and value.is_integer() and abs(value) < 2**53
    )


def check_attributes(attributes: dict[str, JsonValue]) -> dict[str, JsonValue]:
    if len(to_json(attributes)) > LONGEST_ATTRIBUTES:
        raise ValueError(f"a unit's attributes may take at most {LONGEST_ATTRIBUTES:,} bytes")
    return attributes


Attributes = Annotated[dict[str, JsonValue], AfterValidator(check_attributes)]
ExperimentId = Annotated[str, Field(pattern=ID_PATTERN, max_length=LONGEST_ID)]
Title = Annotated[str, Field(max_length=256), AfterValidator(storable)]
Text = Annotated[str, Field(max_length=10_000), AfterValidator(storable)]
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


def _arms_or_space(schema: dict[str, Any]) -> None:
    del schema["required"]
    schema["examples"] = [{"id": "checkout", "arms": ["blue", "green", "red"]}]


class NewExperiment(Design):
    """A design, with the labels that identify it. Only `arms` or `space` is required."""

    model_config = ConfigDict(json_schema_extra=_arms_or_space)

    id: ExperimentId | None = None
    """A letter or digit, then letters, digits, `.`, `_` or `-`. Default: generated."""
    name: Title | None = None
    """Free text for people."""
    description: Text | None = None
    """Free text for people."""

    @model_validator(mode="after")
    def _doses_rise(self) -> Self:
        """Only a new trial is checked, so a stored one always opens."""
        try:
            if self.sampling.escalates:
                check_rising(self.names, [arm.amount for arm in self.arms])
        except ValueError as error:
            fault = InitErrorDetails(
                type="value_error", loc=("arms",), input=None, ctx={"error": error}
            )
            raise ValidationError.from_exception_data("NewExperiment", [fault]) from None
        return self


class CovariateChange(Part):
    before_assignment: StrictBool
    """Whether the covariate that comes with totals was fixed before each unit was assigned."""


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
    split: Split | None = None
    """As in a design. Null takes it back, as it does for `missing`, `totals` and `links`."""
    missing: Literal["skip"] | None = None
    totals: Literal["separate"] | None = None
    links: Literal["count"] | None = None
    window: Window | None = None
    """For an experiment that has none. It applies to the earlier assignments too."""
    covariate: CovariateChange | None = None
    resent: StrictBool = False
    """True says that every outcome by arm that has been refused so far has been sent again, or
    was no outcome. It says nothing of later ones."""
    serve: ArmName | None = None
    """Everyone gets this arm at once, in any state, and nobody is enrolled. Null lifts it."""
    disabled: Annotated[tuple[Name, ...], Field(max_length=MOST_ARMS)] = ()
    """All the arms that are never served or recommended. Their units get `fallback_arm`."""
    coverage: Share = 1.0
    """The share of new units that is enrolled. Raising it keeps everyone who was in."""
    overrides: Annotated[dict[Name, ArmName], Field(max_length=MOST_OVERRIDES)] = Field(
        default_factory=dict
    )
    """All the units that are served a given arm and never counted, such as testers."""
    max_observations: Count | None = None
    """Amends a dose trial's budget. It needs a `note`, and goes with no other change."""
    note: Text | None = None
    """Why, for the audit trail. Sent alone, it is a note in the timeline."""


class StopRequest(Part):
    model_config = example({"note": "The campaign is over."})

    note: Text | None = None
    """Why, for the audit trail."""
    serve: ArmName | None = None
    """The arm that everyone gets from now on, whatever the design's `on_stop`."""
    selected: Name | None = None
    """In a dose trial: the committee's dose, which becomes the recommendation and is recorded
    beside the design's own."""


class Deletion(Part):
    note: Text | None = Field(
        None, description="Why. It goes to the server's log, since the timeline is deleted too."
    )


class ArchiveRequest(Part):
    model_config = example({"note": "The export is in the team's folder."})

    note: Text | None = None
    """Why, for the audit trail."""


class ReopenRequest(Part):
    model_config = example({"note": "The tracking fault is mended."})

    note: Annotated[Text, Field(pattern=r"\S")]
    """Why, for the audit trail."""


class CloneRequest(BaseModel):
    """Any fields of a new experiment. Each replaces the original's."""

    model_config = example({"id": "checkout-2", "delta": 0.01}) | ConfigDict(extra="allow")


class RoundRequest(Part):
    """It has no fields: the weights follow from the outcomes so far."""

    model_config = example({})


class _PatientOptions(Part):
    backfill: StrictBool = False
    """In a dose trial with `sampling.backfill`: enrol at a lower dose that is open for backfill."""
    stratum: Name | None = None
    """In a dose trial's expansion that has `strata`: the patient's own."""


class AssignmentRequest(_PatientOptions):
    model_config = example({"unit": "visitor-17"})

    unit: Unit | None = None
    """A visitor or patient, who keeps one assignment however often they ask."""
    covariate: Number | None = None
    """For a design with a `covariate`. A unit keeps its first."""
    attributes: Attributes | None = None
    """What is known of the unit, for the design's `audience` and `segments`."""


class AssignmentBatchRequest(_PatientOptions):
    """Give either `count` or `units`."""

    model_config = example({"count": 100})

    count: Annotated[Count, Field(ge=1, le=MOST_IN_BATCH)] | None = None
    """How many anonymous assignments to make."""
    units: Annotated[list[Unit], Field(min_length=1, max_length=MOST_IN_BATCH)] | None = None
    """The units to assign, in the order of the answer."""
    covariates: (
        Annotated[list[Number | None], Field(max_length=MOST_IN_BATCH, fail_fast=True)] | None
    ) = None
    """For a design with a `covariate`: one for each assignment, or null where it is not known."""
    attributes: (
        Annotated[list[Attributes | None], Field(max_length=MOST_IN_BATCH, fail_fast=True)] | None
    ) = None
    """For the design's `audience` and `segments`: an object for each assignment, or null."""

    @model_validator(mode="after")
    def _has_one(self) -> Self:
        if (self.count is None) == (self.units is None):
            raise ValueError("give either count or units")
        size = self.count or len(self.units or ())
        if self.covariates is not None and len(self.covariates) != size:
            raise ValueError("give one of the covariates for each assignment")
        if self.attributes is not None and len(self.attributes) != size:
            raise ValueError("give one object of attributes for each assignment")
        return self
