"""Recording a whole cohort at the dose that was given, and closing one early."""

from dataclasses import dataclass

from trackstop.experiments.commands.base import Applied, Reply
from trackstop.experiments.experiment.enrolment import Ask
from trackstop.experiments.experiment.experiment import Experiment
from trackstop.experiments.ledger.effect import Effect
from trackstop.experiments.records.subject import Subject
from trackstop.experiments.schemas.clock import as_moment
from trackstop.experiments.schemas.errors import ConflictError, RequestError
from trackstop.experiments.schemas.outcomes import NewObservation
from trackstop.experiments.schemas.replies import Decided
from trackstop.kinds.trial.commands.admission import PatientAdmission, check_followed, check_room
from trackstop.kinds.trial.commands.base import TrialCommand
from trackstop.kinds.trial.commands.facts import check_facts, check_same_response, record_facts
from trackstop.kinds.trial.commands.matching import enrolled
from trackstop.kinds.trial.running.roster import Roster
from trackstop.kinds.trial.schemas import NewCohort, NewPatient


@dataclass
class RecordCohort(TrialCommand):
    """Patients who are enrolled already get their outcomes, and any others join their cohort."""

    cohort: NewCohort

    @property
    def size(self) -> int:
        return len(self.cohort.patients)

    def run(self, experiment: Experiment, roster: Roster) -> Applied:
        patients = self.cohort.patients
        arm, before = experiment.position(self.cohort.arm, "/arm"), experiment.progress.sequence
        known, admission = (
            enrolled(roster, self.cohort, arm),
            PatientAdmission(experiment, roster, self.author),
        )
        for position, (patient, subject) in enumerate(zip(patients, known, strict=True)):
            try:
                check_patient(experiment, roster, admission, patient, subject, arm)
            except RequestError as error:
                error.pointer = f"/patients/{position}{error.pointer or ''}"
                raise
        check_room(roster, known.count(None))
        number = self._closed(roster, known)
        enrol_and_record(experiment, roster, admission, patients, known, arm, number, self.author)
        changed = experiment.progress.sequence > before
        return Applied(
            lambda: Reply.of(Decided(decision=experiment.decision), created=changed),
            Effect.OUTCOMES if changed else Effect.NONE,
        )

    def _closed(self, roster: Roster, known: list[Subject | None]) -> int:
        """The cohort's number, once it is on the record as whole."""
        cohort = self.cohort
        numbers = {subject.origin.round or 0 for subject in known if subject}
        if not numbers:
            number = roster.new_cohort()
            roster.record(
                "backfill" if cohort.backfill else "cohort",
                self.author,
                cohort=number,
                note=cohort.note,
            )
            return number
        number = max(numbers)
        is_backfill = roster.marks.get(number) == "backfill"
        if cohort.backfill and not is_backfill:
            detail = f"These patients are in cohort {number} already, which is no backfill."
            raise ConflictError("cohort_conflict", detail, "/backfill")
        if None in known and (len(numbers) > 1 or number + 1 < roster.new_cohort()):
            detail = (
                "Some of these patients are in an earlier cohort, which takes nobody else. Post "
                "the new ones as a cohort of their own."
            )
            raise ConflictError("cohort_conflict", detail, "/patients")
        if number not in roster.marks:
            roster.record("close", self.author, cohort=number, note=cohort.note)
        return number


def check_patient(
    experiment: Experiment,
    roster: Roster,
    admission: PatientAdmission,
    patient: NewPatient,
    subject: Subject | None,
    arm: int,
) -> None:
    start = patient.started_at
    check_facts(roster, patient.response, start)
    if patient.reward is not None:
        experiment.check_reward(patient.reward)
    if patient.reward == 0 and start is not None:
        check_followed(roster, as_moment(start), patient.occurred_at)
    if subject is None:
        return
    cure = "To change that, post a correction."
    if subject.void:
        raise ConflictError("assignment_void", f"{patient.unit!r} was voided. {cure}", "/unit")
    if subject.arm != arm:
        detail = f"The patient is recorded as {roster.named(subject)}. {cure}"
        raise ConflictError("dose_conflict", detail, "/unit")
    if start is not None and roster.starts.get(subject.number) not in (None, as_moment(start)):
        raise ConflictError(
            "start_conflict", f"The patient has another start. {cure}", "/started_at"
        )
    check_same_response(roster.responses.get(subject.number), patient.response)
    if patient.reward is not None:
        admission.check(_outcome(patient, subject), followed=start is not None)


def enrol_and_record(
    experiment: Experiment,
    roster: Roster,
    admission: PatientAdmission,
    patients: list[NewPatient],
    known: list[Subject | None],
    arm: int,
    number: int,
    author: str,
) -> None:
    """For patients who have all been checked. Those not yet enrolled join this cohort."""
    asks = [Ask(patient.unit, subject) for patient, subject in zip(patients, known, strict=True)]
    experiment.enrolment.asks = fresh = [ask for ask in asks if ask.subject is None]
    experiment.enrolment.admit(([arm] * len(fresh), number))
    for patient, ask, subject in zip(patients, asks, known, strict=True):
        assert ask.subject is not None
        record_facts(roster, ask.subject, patient.response, patient.started_at, author)
        if subject is None and patient.reward is not None:
            admission.check(_outcome(patient, ask.subject), followed=True)
    admission.record()


def _outcome(patient: NewPatient, subject: Subject) -> NewObservation:
    assert patient.reward is not None
    return NewObservation(
        assignment_id=subject.assignment_id, reward=patient.reward, occurred_at=patient.occurred_at
    )


@dataclass
class CloseOpenCohort(TrialCommand):
    note: str | None

    def run(self, experiment: Experiment, roster: Roster) -> Applied:
        if roster.standing.open is None:
            raise ConflictError("no_open_cohort", "No cohort is waiting for more patients.")
        roster.record("close", self.author, cohort=roster.standing.open, note=self.note)
        return Applied(lambda: Reply.of(Decided(decision=experiment.decision)), Effect.OUTCOMES)
