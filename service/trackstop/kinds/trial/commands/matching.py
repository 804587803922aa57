"""Which of a posted cohort's patients are enrolled already."""

from trackstop.experiments.records.subject import Subject
from trackstop.experiments.schemas.clock import as_moment
from trackstop.kinds.trial.running.roster import Roster
from trackstop.kinds.trial.schemas import NewCohort, NewPatient


def enrolled(roster: Roster, cohort: NewCohort, arm: int) -> list[Subject | None]:
    """Patients are matched by their unit.

    A cohort with no units is matched if it is an earlier one sent again with its outcomes. Where
    each cohort is awaited, an outcome with no unit also answers a pending patient at that dose.
    """
    ledger, patients = roster.ledger, cohort.patients
    known = [ledger.store.subjects.by_unit(ledger.key, each.unit or "") for each in patients]
    cohorts = [
        roster.members(number)
        for number in sorted(roster.cohorts)
        if not cohort.backfill or roster.marks.get(number) == "backfill"
    ]
    for members in cohorts:
        if _restates(roster, patients, members, arm):
            return list(members)
    if roster.overlaps:
        return known
    waiting = (s for members in cohorts for s in members if s.reward is None and s.arm == arm)
    free = (s for s in waiting if s not in known and (s.unit is None or roster.was_asked(s)))
    return [
        next(free, None) if patient.unit is None and patient.reward is not None else subject
        for patient, subject in zip(patients, known, strict=True)
    ]


def _restates(roster: Roster, patients: list[NewPatient], members: list[Subject], arm: int) -> bool:
    """Whether these are the members in order: they add an outcome, and contradict nothing."""
    if len(patients) != len(members):
        return False
    adds = False
    for patient, subject in zip(patients, members, strict=True):
        if patient.unit not in (None, subject.unit) or not subject.assignment or subject.arm != arm:
            return False
        if patient.unit is None and subject.unit is not None and not roster.was_asked(subject):
            return False
        start = None if patient.started_at is None else as_moment(patient.started_at)
        outcomes = (
            (patient.reward, subject.reward),
            (patient.response, roster.responses.get(subject.number)),
        )
        facts = (*outcomes, (start, roster.follow_up.starts.get(subject.number)))
        if any(None not in (new, old) and new != old for new, old in facts):
            return False
        adds |= any(new is not None and old is None for new, old in outcomes)
    return adds
