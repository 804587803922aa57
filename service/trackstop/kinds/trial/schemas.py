"""What callers send about a dose trial's cohorts, and what they are told of its patients."""

from collections import Counter
from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, StrictBool, model_validator

from trackstop.design.arms import Arm
from trackstop.experiments.schemas.clock import Moment
from trackstop.experiments.schemas.outcomes import Reward
from trackstop.experiments.schemas.replies import Decided
from trackstop.experiments.schemas.requests import Text, Unit, example
from trackstop.kinds.trial.dosing.base import (
    LARGEST_COHORT,
    MOST_DOSES,
    MOST_PATIENTS,
    Cutoff,
    Rate,
)
from trackstop.kinds.trial.dosing.pathways import Pathway
from trackstop.stats.part import Part
from trackstop.stats.reply import ReplyBody
from trackstop.stats.values import Count, Name

MOST_STRATA = 100
Why = Annotated[Text, Field(pattern=r"\S")]


class NewPatient(Part):
    unit: Unit | None = None
    """The patient's id. One who is enrolled already is not counted again."""
    reward: Reward | None = None
    """1 for a dose-limiting toxicity, and 0 for none in the whole window. Default: pending."""
    response: Reward | None = None
    """1 for a response, and 0 for none. Only `boin12` waits for it."""
    started_at: Moment | None = None
    """When treatment began, with a time zone. Default: now."""
    occurred_at: Moment | None = None
    """When the outcome became known. Default: now."""
    evaluable: StrictBool | None = None
    """False for someone who was treated and stays on the record, but does not count."""
    stratum: Name | None = None
    """In an expansion that has `strata`: the patient's own."""

    @model_validator(mode="after")
    def _is_in_order(self) -> Self:
        if self.occurred_at is not None and self.reward is None:
            raise ValueError("occurred_at needs a reward")
        if self.occurred_at and self.started_at and self.occurred_at < self.started_at:
            raise ValueError("occurred_at cannot be before started_at")
        return self


class NewCohort(Part):
    model_config = example(
        {"arm": "20mg", "patients": [{"unit": "P04", "reward": 0}, {"unit": "P05"}]}
    )

    arm: Name
    """The dose that was given, whether or not the rules called for it."""
    patients: list[NewPatient] = Field(min_length=1, max_length=LARGEST_COHORT, fail_fast=True)
    backfill: StrictBool = False
    """Count the patients at their dose, and do not move the trial there."""
    note: Text | None = None
    """Why this dose, for the audit trail."""

    @model_validator(mode="after")
    def _names_nobody_twice(self) -> Self:
        for unit, times in Counter(each.unit for each in self.patients if each.unit).items():
            if times > 1:
                raise ValueError(f"the unit {unit!r} appears {times} times")
        return self


class CohortRecorded(Decided):
    repeated: list[str]
    """The units whose rows added nothing, because the record held all that they said."""


class NewDose(Arm):
    after: Name | None
    """The dose just below the new one, or null for a new lowest dose."""


class NewAmendment(Part):
    """Adds a dose, closes one, or both."""

    model_config = example(
        {"add_dose": {"name": "30mg", "after": "20mg"}, "reason": "Two toxicities at 40mg."}
    )

    add_dose: NewDose | None = None
    close_dose: Name | None = None
    """Nobody else gets it, and it is not selected. Unless it lies below the dose that the trial
    stands at, all higher doses close with it."""
    reason: Why
    """Why, for the audit trail."""

    @model_validator(mode="after")
    def _changes_something(self) -> Self:
        if self.add_dose is None and self.close_dose is None:
            raise ValueError("give add_dose or close_dose")
        return self


class ToxicityStop(Part):
    """A dose fails, and closes with all above it, once its rate in the stage exceeds `limit` with
    a probability above `confidence`, under a uniform prior."""

    limit: Rate | None = None
    """Default: the design's target."""
    confidence: Cutoff = 0.95
    min_patients: Annotated[Count, Field(ge=1, le=MOST_PATIENTS)] = 3
    """A dose cannot fail on fewer patients than this."""


class NewStage(Part):
    model_config = example(
        {"kind": "expansion", "arms": ["20mg", "40mg"], "patients": 40, "reason": "Compare two."}
    )

    kind: Literal["expansion"] = "expansion"
    arms: list[Name] = Field(min_length=1, max_length=MOST_DOSES)
    """With several doses, patients are randomised among them in permuted blocks."""
    patients: Annotated[Count, Field(ge=1, le=MOST_PATIENTS)]
    """The stage's total."""
    strata: list[Name] = Field(default_factory=list, max_length=MOST_STRATA)
    """The names of the groups that are randomised apart. Each ask then gives its `stratum`."""
    toxicity_stop: Annotated[
        ToxicityStop,
        BeforeValidator(
            lambda rule: {"limit": rule} if isinstance(rule, float) else rule,
            json_schema_input_type=ToxicityStop | Rate,
        ),
    ] = ToxicityStop()
    """The stopping rule, or just its `limit`."""
    reason: Why
    """Why, for the audit trail."""

    @model_validator(mode="after")
    def _names_nothing_twice(self) -> Self:
        if any(len(set(names)) < len(names) for names in (self.arms, self.strata)):
            raise ValueError("list each dose and each stratum once")
        return self


class CloseCohort(Part):
    model_config = example({"note": "No third patient could be found."})

    note: Text | None = None
    """Why, for the audit trail."""


class PathwayDepth(Part):
    cohorts: Annotated[int, Field(ge=1, le=5)] = Field(2, description="How many to look ahead.")


class Pathways(ReplyBody):
    items: list[Pathway]
    """Empty once the trial has ended."""


class PatientCorrection(ReplyBody):
    id: str
    at: datetime
    author: str
    reason: str
    changes: dict[str, tuple[str | float | bool | None, str | float | bool | None]]
    """Each of `arm`, `reward`, `void`, `evaluable`, `unit`, `response`, `started_at` and
    `occurred_at` that changed: from, and to."""


class PatientRecord(ReplyBody):
    """A patient as they stand after any corrections."""

    unit: str | None
    assignment_id: str | None
    observation_id: str | None
    cohort: int
    backfill: bool
    arm: str
    """The dose that was given."""
    reward: float | None
    """1 for a toxicity and 0 for none."""
    response: float | None
    pending: bool
    """True while an outcome that the design needs is missing."""
    overdue: bool
    """True if it is still missing after the design's `window_days`."""
    void: bool
    evaluable: bool
    """False for someone who was treated, but does not count."""
    stratum: str | None
    started_at: datetime
    occurred_at: datetime | None = None
    """When the toxicity was seen, if it was recorded with that time."""
    follow_up_days: float
    """Since the start, and at most the window. A toxicity ends it, as does any outcome in a design
    with no window."""
    warnings: list[str]
    """Why this patient should not be given their dose, if they have not had it yet."""
    corrections: list[PatientCorrection]


class Patients(ReplyBody):
    items: list[PatientRecord]
    """By cohort, and then in the order of enrolment."""
