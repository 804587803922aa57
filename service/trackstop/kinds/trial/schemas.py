"""What callers send about a dose trial's cohorts, and what they are told of its patients."""

from collections import Counter
from datetime import datetime
from typing import Annotated, Self

from pydantic import Field, StrictBool, model_validator

from trackstop.experiments.schemas.clock import Moment
from trackstop.experiments.schemas.outcomes import Reward
from trackstop.experiments.schemas.requests import Text, Unit, example
from trackstop.kinds.trial.dosing.base import LARGEST_COHORT
from trackstop.kinds.trial.dosing.pathways import Pathway
from trackstop.stats.part import Part
from trackstop.stats.reply import ReplyBody
from trackstop.stats.values import Name


class NewPatient(Part):
    unit: Unit | None = None
    """The patient's id. One who is enrolled already is not counted again."""
    reward: Reward | None = None
    """1 for a dose-limiting toxicity, and 0 for none in the whole window. Default: pending."""
    response: Reward | None = None
    """For `boin12`: 1 for a response, and 0 for none. Default: pending."""
    started_at: Moment | None = None
    """When treatment began, with a time zone. Default: now."""
    occurred_at: Moment | None = None
    """When the outcome became known. Default: now."""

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
    """Each of `arm`, `reward`, `void`, `response` and `started_at` that changed: from, and to."""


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
    """True if it is still missing after a timed design's window."""
    void: bool
    started_at: datetime
    follow_up_days: float
    """Since the start, and at most the window. A toxicity ends it, as does any outcome in a design
    with no window."""
    warnings: list[str]
    """Why this patient should not be given their dose, if they have not had it yet."""
    corrections: list[PatientCorrection]


class Patients(ReplyBody):
    items: list[PatientRecord]
    """By cohort, and then in the order of enrolment."""
