"""The rows of the tables from which a clinician reads a rule's decision."""

from typing import Literal

from trackstop.stats.reply import ReplyBody


class DecisionRow(ReplyBody):
    """What a rule does at a dose with this many patients, by their number of toxicities."""

    patients: int
    escalate_at_most: int
    deescalate_at_least: int
    eliminate_at_least: int | None
    stop_at_lowest_at_least: int | None = None
    """With `extra_safe`: the toxicities at the lowest dose that stop the trial."""


class Boundaries(ReplyBody):
    escalation: float
    """Go up when the observed toxicity rate is at most this."""
    deescalation: float
    """Go down when it is above this."""


class PendingRow(ReplyBody):
    """What TITE-BOIN does with patients pending. Their follow-up is summed, in windows."""

    patients: int
    toxicities: int
    pending: int
    decision: Literal["up", "stay", "down", "eliminate", "suspend"]
    """With no follow-up yet."""
    stay_from: float | None = None
    """The follow-up from which it stays instead."""
    up_from: float | None = None
    """The follow-up from which it goes up instead."""


class DesirabilityRow(ReplyBody):
    """How BOIN12 ranks a dose with these outcomes."""

    patients: int
    toxicities: int
    responses: int
    both: int | None
    """Patients with a toxicity and a response; null where the utilities make it irrelevant."""
    rank: float | None
    """Higher is better. Null if the dose is inadmissible."""
