"""The parts of an experiment's status that only a trial has."""

from datetime import datetime

from pydantic import Field

from trackstop.stats.reply import ReplyBody


class CohortPart(ReplyBody):
    """The patients of one cohort who were given one dose."""

    dose: str
    patients: int
    toxicities: int
    pending: int


class CommitteeChoice(ReplyBody):
    selected: str
    design_selection: str | None
    """What the design itself selected at that moment."""
    author: str
    reason: str | None
    at: datetime


class StageDose(ReplyBody):
    """One dose's patients in one expansion. Those of the escalation are not among them."""

    name: str
    patients: int
    pending: int
    toxicities: int
    toxicity_rate: float | None
    toxicity_low: float | None
    """With `toxicity_high`, an exact binomial interval at the design's `delta`."""
    toxicity_high: float | None
    chance_too_toxic: float | None
    """The probability that the rate exceeds the stopping rule's `limit`."""
    assessed: int
    """The patients whose response is known."""
    responses: int
    response_rate: float | None
    response_low: float | None
    response_high: float | None
    failed: bool
    """True if the dose has failed the stage's toxicity rule."""
    open: bool
    """False once it, or a lower dose, has failed, been eliminated or been closed."""


class StageStatus(ReplyBody):
    kind: str
    cohort: int
    """The cohort number that its patients carry."""
    patients: int
    """The planned total."""
    enrolled: int
    strata: dict[str, dict[str, int]]
    """Each stratum's patients by dose."""
    toxicity_stop: dict[str, float]
    doses: list[StageDose]
    author: str
    reason: str | None
    started_at: datetime


class CohortStatus(ReplyBody):
    number: int
    dose: str
    """The dose that most of its patients were given."""
    patients: int
    toxicities: int
    pending: int
    responses: int | None = None
    backfill: bool = False
    next_dose: str | None
    """What the rules decided after this cohort."""
    other_doses: list[CohortPart] = Field(default_factory=list, exclude_if=lambda found: not found)
    """Present only where some of the patients counted here were given another dose."""


class DoseStatus(ReplyBody):
    """What a trial's design works out for one dose. A figure that it does not use is null."""

    name: str
    futile: bool
    """True if it is ruled out for too little response."""
    closed: bool = False
    """True if an amendment has closed it."""
    chance_too_toxic: float | None = None
    """The probability that its rate exceeds the target, or for CRM `stop_limit`."""
    effective_patients: float | None = None
    """For TITE-BOIN: with each pending patient counted by their follow-up."""
    model_low: float | None = None
    """With `model_high`, CRM's 90% limits."""
    model_high: float | None = None
    responses: float | None = None
    chance_futile: float | None = None
    desirability: float | None = None
    utility: float | None = None
    """For BOIN12: the posterior mean, from 0 to 100."""


class TrialStatus(ReplyBody):
    budget: int
    planned_budget: int
    """Before any amendment."""
    enrolled: int
    places: int
    """How many patients may be enrolled now, at `next_dose`."""
    open_cohort: int | None
    """The cohort that is short of its size, and can be closed."""
    suspended: bool
    """True while a timed design waits for more follow-up."""
    model: dict[str, float] | None
    """For CRM: `beta_mean` and `beta_variance`."""
    doses: list[DoseStatus]
    rules: list[str]
    """The design, in words."""
    needs_review: bool = False
    """True while two toxicities in two at the lowest dose hold enrolment."""
    sentinel_until: datetime | None = None
    """While enrolment waits after a dose's first patient: when that wait ends."""
    backfill_dose: str | None = None
    """The dose that an ask with `backfill: true` would get now."""
    committee: CommitteeChoice | None = None
    """The dose on which a committee has ended the trial."""
    stages: list[StageStatus] = Field(default_factory=list)
    """The expansions, oldest first."""
