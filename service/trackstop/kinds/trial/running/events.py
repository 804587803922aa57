"""What a trial records beside its assignments, outcomes and corrections."""

from typing import Any, Literal

from pydantic_core import from_json

from trackstop.storage.rows import TrialEventRow

# The author of an event that nobody asked for.
THE_RULES = "rules"

# These names are a storage format.
Event = Literal[
    # About a cohort.
    "cohort",  # It was posted whole.
    "backfill",
    "aside",  # It is a backfill, because it was posted by dose while others were awaited.
    "close",
    "stage",  # It holds the patients of an expansion.
    # About a patient.
    "listed",  # They were entered with no outcome, at a dose that the caller chose.
    "start",
    "onset",  # A correction gave the time of their toxicity.
    "response",
    "evaluable",
    "stratum",
    "unit",  # Their id was mended.
    # About the trial.
    "join",  # Patients were added to the cohort that `value` numbers, with this note.
    "budget",
    "add_dose",
    "close_dose",
    "review",  # It may go on after two toxicities in two at the lowest dose.
    "converge",  # Enrolment has ended before follow-up has.
    "committee",  # A committee has chosen the dose.
    "resume",  # This undoes the last two.
]


def detail_of(row: TrialEventRow) -> dict[str, Any]:
    """Empty if the event has none, or if it named a patient who has since been erased."""
    detail: dict[str, Any] = from_json(row.detail or "{}")
    return detail
