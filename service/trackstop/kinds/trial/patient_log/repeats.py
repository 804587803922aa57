"""Refusing a log whose new rows may be patients whom the trial has already.

A row is certainly someone new only if its id tells it apart from each recorded patient at its dose
whom the log does not name. Outcomes are not compared, because a log is edited between uploads.
"""

from collections.abc import Sequence
from math import inf

from trackstop.experiments.records.subject import Subject
from trackstop.experiments.schemas.errors import ConflictError
from trackstop.kinds.trial.patient_log.rows import PatientRow
from trackstop.kinds.trial.running.events import detail_of
from trackstop.kinds.trial.running.roster import Roster, cohort_of
from trackstop.storage.rows import TrialEventRow


def check_rows_are_new(
    roster: Roster, rows: Sequence[PatientRow], known: Sequence[Subject | None]
) -> None:
    """`known` has the recorded patient whom each row names, or None."""
    named = {subject.number for subject in known if subject}
    absent = {each.number: each for each in roster.treated() if each.number not in named}
    first_cohort = min((cohort_of(subject) for subject in known if subject), default=inf)
    at_dose = _by_dose(list(absent.values()))
    without_id = _by_dose([each for each in absent.values() if each.unit is None])
    passed_over = _by_dose([each for each in absent.values() if cohort_of(each) >= first_cohort])
    events = roster.ledger.store.queries.rows(TrialEventRow, roster.ledger.key, event="unit")
    renamed = {
        detail_of(e).get("previous"): absent[e.subject] for e in events if e.subject in absent
    }
    for row in (row for row, subject in zip(rows, known, strict=True) if subject is None):
        if row.unit is None:
            twin = at_dose.get(row.arm)
            cause = "the row has no unit"
            cure = (
                "give the log a unit column or name it with unit_column, and void any records "
                "of these patients that have no unit"
            )
        elif twin := renamed.get(row.unit):
            cause, cure = f"their id used to be {row.unit!r}", "mend the id in the log"
        elif twin := without_id.get(row.arm):
            cause, cure = "that record has no unit", "void that record, or its import, first"
        else:
            twin = passed_over.get(row.arm)
            cause = "the log covers their part of the trial but does not name them"
            cure = "mend the id in the log, or correct the patient's unit"
        if twin is not None:
            raise ConflictError(
                "patients_may_repeat",
                f"Line {row.line} may be {roster.named(twin)}, since {cause}. If it is, {cure}. "
                "If the new rows are other patients, pass repeats=separate.",
            )


def _by_dose(subjects: Sequence[Subject]) -> dict[int, Subject]:
    """The first patient at each dose. A log may still show a dose that has been corrected."""
    return {arm: each for each in reversed(subjects) for arm in (each.arm, each.origin.arm)}
