"""The parts of a trial's status about mixed cohorts, a committee's choice and the expansions."""

from datetime import datetime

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
