"""Checks a trial's events against its patients, and its stored decision against a new replay."""

from collections.abc import Iterator

from trackstop.experiments.experiment.experiment import Experiment
from trackstop.experiments.schemas.replies import Decision
from trackstop.kinds.trial.running.roster import Roster
from trackstop.storage.rows import StateRow, TrialEventRow


def differences(experiment: Experiment, roster: Roster, state: StateRow) -> Iterator[str]:
    """For a trial whose totals agree with its records."""
    queries, sound = experiment.store.queries, True
    cohorts = {None, *roster.cohorts, *(row.cohort for row in roster.stages)}
    for row in queries.rows(TrialEventRow, state.experiment):
        if row.subject not in (None, *roster.subjects) or row.cohort not in cohorts:
            sound = False
            yield f"record {row.sequence} is about a patient or cohort that is missing"
        elif row.event == "response" and row.value not in (0, 1):
            sound = False
            yield f"record {row.sequence} holds the response {row.value}"
    for number in sorted(roster.not_evaluable.intersection(roster.subjects)):
        if not roster.subjects[number].void:
            yield f"the patient of record {number} is not evaluable, but is counted"
    # While a renewal is due, the decision rests on the time at which it was stored.
    if (
        not sound
        or state.due_at is not None
        or any(map(roster.follow_up.window_end, roster.awaited()))
    ):
        return
    stored = Decision.model_validate_json(state.decision)
    for name in ("next_dose", "current_selection", "recommendation"):
        was, now = getattr(stored, name), getattr(experiment.decision, name)
        if was != now:
            yield f"the decision's {name} is stored as {was!r}, but the records give {now!r}"
