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
from trackstop.kinds.trial.commands.admission import PatientAdmission, check_room
from trackstop.kinds.trial.commands.base import TrialCommand
from trackstop.kinds.trial.commands.corrections import mark_not_evaluable
from trackstop.kinds.trial.commands.facts import (
    check_facts,
    check_followed,
    check_same_response,
    check_stratum,
    record_facts,
)
from trackstop.kinds.trial.commands.ids import Spellings
from trackstop.kinds.trial.commands.joining import cohort_joined
from trackstop.kinds.trial.commands.matching import enrolled
from trackstop.kinds.trial.running.roster import Roster, cohort_of
from trackstop.kinds.trial.schemas import CohortRecorded, NewCohort, NewPatient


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
        known, spellings = enrolled(roster, self.cohort, arm), Spellings(roster)
        admission = PatientAdmission(experiment, roster, self.author)
        for position, (patient, subject) in enumerate(zip(patients, known, strict=True)):
            try:
                check_patient(experiment, roster, admission, patient, subject, arm)
                if subject is None:
                    spellings.add(patient.unit)
            except RequestError as error:
                error.pointer = f"/patients/{position}{error.pointer or ''}"
                raise
        check_room(roster, known.count(None))
        repeated = [s for p, s in zip(patients, known, strict=True) if s and not adds(roster, p, s)]
        units = [subject.unit for subject in repeated if subject.unit]
        number = self._number(roster, arm, known, repeated)
        enrol_and_record(experiment, roster, admission, patients, known, arm, number, self.author)
        changed = experiment.progress.sequence > before
        return Applied(
            lambda: Reply.of(
                CohortRecorded(decision=experiment.decision, repeated=units), created=changed
            ),
            Effect.OUTCOMES if changed else Effect.NONE,
        )

    def _number(
        self, roster: Roster, arm: int, known: list[Subject | None], repeated: list[Subject]
    ) -> int:
        """The cohort that the new patients join. One that is new goes on the record as whole."""
        cohort, numbers = self.cohort, {cohort_of(subject) for subject in known if subject}
        newcomers = sum(
            subject is None and patient.evaluable is not False
            for patient, subject in zip(cohort.patients, known, strict=True)
        )
        number = (
            None if cohort.backfill and not roster.stages else cohort_joined(roster, arm, newcomers)
        )
        if numbers and not roster.stages:
            self._check_belong_together(roster, known, repeated, number)
            number = max(numbers)
        if number is None:
            number = roster.new_cohort()
            roster.record(
                "backfill" if cohort.backfill else "cohort",
                self.author,
                cohort=number,
                note=cohort.note,
            )
        elif cohort.note and None in known:
            roster.record("join", self.author, value=number, note=cohort.note)
        return number

    def _check_belong_together(
        self,
        roster: Roster,
        known: list[Subject | None],
        repeated: list[Subject],
        joinable: int | None,
    ) -> None:
        """New patients may be listed with those of the last cohort, if it has room for them or is
        sent again whole. Any other row that names a recorded patient is probably a mistyped id."""
        numbers = {cohort_of(subject) for subject in known if subject}
        number = max(numbers)
        if self.cohort.backfill and roster.marks.get(number) != "backfill":
            detail = f"These patients are in cohort {number} already, which is no backfill."
            raise ConflictError("cohort_conflict", detail, "/backfill")
        if None not in known:
            return
        members = roster.members(number)
        is_last = len(numbers) == 1 and (number == joinable or number + 1 == roster.new_cohort())
        fits = len(members) + known.count(None) <= roster.protocol.cohort_size
        if not (is_last and (fits or not repeated or all(each in known for each in members))):
            first = (repeated or [each for each in known if each])[0]
            detail = (
                f"The record has {roster.named(first)} in cohort {cohort_of(first)}, which the new "
                "patients cannot join. Check that id, or post the new ones as a cohort "
                "of their own."
            )
            raise ConflictError("cohort_conflict", detail, f"/patients/{known.index(first)}/unit")


def adds(roster: Roster, patient: NewPatient, subject: Subject) -> bool:
    """Whether the row says something about an enrolled patient that the record lacks."""
    if subject.void:
        return False
    responds = patient.response is not None and subject.number not in roster.responses
    start = patient.started_at and as_moment(patient.started_at)
    dates = start not in (None, roster.follow_up.started(subject))
    settles = patient.reward is not None or patient.evaluable is False
    return responds or (subject.reward is None and (settles or dates))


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
    check_stratum(roster, patient.stratum, required=False)
    if patient.reward is not None:
        experiment.check_reward(patient.reward)
    if patient.reward == 0 and start is not None and patient.evaluable is not False:
        check_followed(roster, as_moment(start), patient.occurred_at)
    if subject is None:
        return
    cure = "To change that, post a correction."
    if subject.number in roster.not_evaluable:
        if patient.evaluable or (patient.reward and not subject.reward):
            detail = f"{patient.unit!r} is recorded as not evaluable. {cure}"
            raise ConflictError("evaluable_conflict", detail, "/evaluable")
        return
    if patient.evaluable is False and subject.reward is not None:
        detail = f"{patient.unit!r} is recorded with an outcome that counts. {cure}"
        raise ConflictError("evaluable_conflict", detail, "/evaluable")
    if subject.void:
        raise ConflictError("assignment_void", f"{patient.unit!r} was voided. {cure}", "/unit")
    if subject.arm != arm:
        detail = f"The patient is recorded as {roster.named(subject)}. {cure}"
        raise ConflictError("dose_conflict", detail, "/unit")
    if start is not None and roster.follow_up.starts.get(subject.number) not in (
        None,
        as_moment(start),
    ):
        raise ConflictError(
            "start_conflict", f"The patient has another start. {cure}", "/started_at"
        )
    check_same_response(roster.responses.get(subject.number), patient.response)
    if patient.reward is not None:
        admission.check(
            _outcome(patient, subject), followed=start is not None or patient.evaluable is False
        )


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
        if subject is None and (
            roster.stages or (patient.reward is None and number not in roster.marks)
        ):
            roster.record("listed", author, subject=ask.subject.number)
        if subject is None and patient.stratum is not None:
            roster.record(
                "stratum", author, subject=ask.subject.number, detail={"stratum": patient.stratum}
            )
        if not ask.subject.void:
            record_facts(roster, ask.subject, patient.response, patient.started_at, author)
        if subject is None and patient.reward is not None:
            admission.check(_outcome(patient, ask.subject), followed=True)
    admission.record()
    for patient, ask in zip(patients, asks, strict=True):
        if patient.evaluable is False and ask.subject and not ask.subject.void:
            mark_not_evaluable(experiment, roster, ask.subject, author)


def _outcome(patient: NewPatient, subject: Subject) -> NewObservation:
    assert patient.reward is not None
    return NewObservation(
        assignment_id=subject.assignment_id, reward=patient.reward, occurred_at=patient.occurred_at
    )


@dataclass
class CloseOpenCohort(TrialCommand):
    note: str | None

    def run(self, experiment: Experiment, roster: Roster) -> Applied:
        if roster.standing.open is None or roster.stages:
            raise ConflictError("no_open_cohort", "No cohort is waiting for more patients.")
        roster.record("close", self.author, cohort=roster.standing.open, note=self.note)
        return Applied(lambda: Reply.of(Decided(decision=experiment.decision)), Effect.OUTCOMES)
