"""Importing a trial's patients. Those who are known by their unit count once, however often the
log is sent."""

from collections.abc import Sequence
from itertools import compress

from trackstop.experiments.commands.records.correct import Correct
from trackstop.experiments.experiment.experiment import Experiment
from trackstop.experiments.records.subject import Subject
from trackstop.experiments.schemas.errors import ConflictError, InvalidError, RequestError
from trackstop.experiments.schemas.outcomes import NewCorrection, NewObservation
from trackstop.experiments.schemas.replies import Notice
from trackstop.kinds.trial.commands.admission import PatientAdmission, check_room
from trackstop.kinds.trial.commands.cohorts import adds, check_patient, enrol_and_record
from trackstop.kinds.trial.commands.corrections import mark_not_evaluable
from trackstop.kinds.trial.commands.facts import record_facts
from trackstop.kinds.trial.commands.ids import Spellings
from trackstop.kinds.trial.commands.joining import cohort_joined, newcomers_in_turn
from trackstop.kinds.trial.patient_log.repeats import check_rows_are_new
from trackstop.kinds.trial.patient_log.rows import PatientRow
from trackstop.kinds.trial.running.events import THE_RULES
from trackstop.kinds.trial.running.roster import Roster
from trackstop.kinds.trial.schemas import NewPatient
from trackstop.stats.wording import counted
from trackstop.storage.rows import SummaryRow
from trackstop.transfer.files import Cause, FileError, LeftOut


class PatientLog:
    """Making one checks every row, and changes nothing."""

    def __init__(
        self, experiment: Experiment, roster: Roster, rows: Sequence[PatientRow], *, separate: bool
    ) -> None:
        self._experiment, self._roster, self._rows = experiment, roster, rows
        queries, key = experiment.store.queries, experiment.key
        imports = queries.rows(SummaryRow, key, kind="import")
        voids = queries.corrections(key, [row.sequence for row in imports])
        self._voidings = {(row.at, row.reason) for row in voids.values()}
        self._admission = PatientAdmission(experiment, roster, THE_RULES)
        self._spellings = Spellings(roster)
        self._known = [experiment.store.subjects.by_unit(key, row.unit or "") for row in rows]
        self._patients = list(map(self._checked, rows, self._known))
        adding = list(compress(rows, map(self._adds, self._patients, self._known)))
        self.news = sum(row.reward is not None for row in adding)
        """The rows with an outcome that add something."""
        self.without_outcome = len(adding) - self.news
        """The rows with no outcome that add something."""
        if None in self._known:
            self._check_newcomers()
            if not separate:
                check_rows_are_new(roster, rows, self._known)

    def _is_restored(self, subject: Subject) -> bool:
        """Voided with a whole import, and not as someone who cannot be evaluated."""
        last = subject.correction
        return subject.void and last is not None and (last.at, last.reason) in self._voidings

    def _adds(self, patient: NewPatient, subject: Subject | None) -> bool:
        if subject is None or subject.void:
            return subject is None or self._is_restored(subject)
        return adds(self._roster, patient, subject)

    def _checked(self, row: PatientRow, subject: Subject | None) -> NewPatient:
        protocol = self._roster.protocol
        try:
            patient = NewPatient(
                unit=row.unit,
                reward=row.reward,
                response=row.responded()
                if protocol.weighs_response or protocol.backfill or self._roster.stages
                else None,
                started_at=row.started() if protocol.window or protocol.sentinel else None,
                evaluable=row.evaluable,
                stratum=row.stratum if self._roster.stages else None,
            )
            if subject and self._is_restored(subject) and row.reward is None:
                detail = (
                    f"{row.unit!r} was voided with an earlier import, and only an outcome restores "
                    "them. Until there is one, list them under another unit."
                )
                raise ConflictError("assignment_void", detail)
            if subject is None:
                self._spellings.add(row.unit)
            if subject is None or (
                subject.void and subject.number not in self._roster.not_evaluable
            ):
                check_patient(
                    self._experiment, self._roster, self._admission, patient, None, row.arm
                )
            else:
                # The log may still show what a correction has since replaced.
                arm = (
                    subject.arm
                    if row.arm == subject.origin.arm and subject.observation
                    else row.arm
                )
                check_patient(
                    self._experiment, self._roster, self._admission, patient, subject, arm
                )
        except FileError as error:
            raise InvalidError("invalid_file", str(error)) from None
        except RequestError as error:
            raise type(error)(error.code, f"Line {row.line}: {error.detail}") from None
        return patient

    def _check_newcomers(self) -> None:
        """A new row may be an awaited patient whom it does not name."""
        roster, named = self._roster, all(row.unit for row in self._rows)
        answered = {subject.number for subject in self._known if subject}
        overlaps = named and roster.overlaps
        awaited = [
            s for s in roster.pending() if s.number not in answered and not (overlaps and s.unit)
        ]
        if awaited:
            detail = (
                "No new patient can be imported until these outcomes are in, or are in the file "
                f"under their unit: {', '.join(map(roster.named, awaited))}."
            )
            raise ConflictError("awaiting_outcomes", detail)
        check_room(self._roster, self._known.count(None))

    def record(self, author: str) -> list[int]:
        """The subjects whose outcome has come from this file."""
        roster = self._roster
        listed = list(zip(self._rows, self._patients, self._known, strict=True))
        added = [s.number for s in self._known if s and s.reward is None and not s.void]
        self._admission.record()
        for row, patient, subject in listed:
            if subject and self._is_restored(subject):
                self._restore(row, subject, author)
                added.append(subject.number)
            if subject and not subject.void:
                record_facts(roster, subject, patient.response, patient.started_at, author)
                if patient.evaluable is False:
                    mark_not_evaluable(self._experiment, roster, subject, author)
        last: tuple[PatientRow, int] | None = None
        new = [(row.arm, row.cohort, row.backfill) for row, _, subject in listed if subject is None]
        newcomers = iter(newcomers_in_turn(new))
        for row, patient, subject in listed:
            if subject is None:
                cohort = self._cohort(row, last, next(newcomers), author)
                subject = self._add(row, patient, cohort, author)
                added.append(subject.number)
            last = row, subject.origin.round or 0
            if row.backfill and subject.number in added and last[1] not in roster.marks:
                roster.record("backfill", author, cohort=last[1])
        return [number for number in added if roster.subjects[number].reward is not None]

    def _restore(self, row: PatientRow, subject: Subject, author: str) -> None:
        correction = NewCorrection(
            reason="Imported again",
            assignment_id=subject.assignment_id,
            reward=row.reward,
            arm=self._experiment.design.names[row.arm],
        )
        Correct(self._experiment.row.id, correction, author=author).apply(self._experiment)

    def _cohort(
        self, row: PatientRow, last: tuple[PatientRow, int] | None, newcomers: int, author: str
    ) -> int:
        """The cohort of a new patient. `last` is the row before theirs, with its cohort.

        A change of label closes a cohort. Without labels, a dose fills cohorts in turn.
        """
        roster = self._roster
        if row.cohort is None or last is None or roster.stages:
            if row.backfill and not roster.stages:
                return roster.new_cohort()
            return cohort_joined(roster, row.arm, newcomers) or roster.new_cohort()
        before, number = last
        if before.cohort == row.cohort:
            return number
        if number not in roster.marks and not row.backfill:
            roster.record("close", author, cohort=number)
        return roster.new_cohort()

    def _add(self, row: PatientRow, patient: NewPatient, number: int, author: str) -> Subject:
        experiment, roster = self._experiment, self._roster
        admission = PatientAdmission(experiment, roster, author, cohort=number)
        if row.unit is not None or row.reward is None:
            enrol_and_record(
                experiment, roster, admission, [patient], [None], row.arm, number, author
            )
            return roster.newest()
        admission.check(NewObservation(arm=experiment.design.names[row.arm], reward=row.reward))
        admission.record()
        record_facts(roster, roster.newest(), patient.response, patient.started_at, author)
        if patient.evaluable is False:
            mark_not_evaluable(experiment, roster, roster.newest(), author)
        return roster.newest()


def notices(
    rows: Sequence[PatientRow], left_out: Sequence[LeftOut], *, again: bool
) -> list[Notice]:
    found = []
    if unnamed := sum(row.unit is None for row in rows):
        result = (
            "This very file counts already, so nothing was added, even if these are new patients."
            if again
            else "Each counts as a new patient, and a longer log cannot be matched with them later."
        )
        message = (
            f"There is no unit to match {counted(unnamed, 'patient')} by. {result} Give the file a "
            "unit column of patient ids, or name that column with unit_column."
        )
        found.append(Notice(code="patients_without_unit", message=message))
    empty = sum(each.rows for each in left_out if each.cause == Cause.EMPTY_REWARD)
    if (lost := empty - sum(row.reward is None for row in rows)) > 0:
        message = (
            f"The trial was not told of {counted(lost, 'row')} with no outcome. If they are "
            "patients in follow-up, give each a dose and a unit and leave out empty=skip, or post "
            "them as a pending cohort, so that it waits for them."
        )
        found.append(Notice(code="patients_without_outcome", message=message))
    return found
