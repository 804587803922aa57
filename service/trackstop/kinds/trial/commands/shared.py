"""A trial's own versions of the requests that every kind of experiment takes."""

from dataclasses import dataclass

from trackstop.experiments.commands.assign import Assign
from trackstop.experiments.commands.manage import Reopen
from trackstop.experiments.commands.records.correct import Correct
from trackstop.experiments.commands.records.observe import Observe
from trackstop.experiments.experiment.experiment import Experiment
from trackstop.experiments.queries.records import ListAssignments
from trackstop.experiments.records.subject import Subject
from trackstop.experiments.schemas.errors import ConflictError
from trackstop.experiments.schemas.replies import Notice
from trackstop.kinds.trial.commands.admission import PatientAdmission, awaiting
from trackstop.kinds.trial.commands.facts import check_facts, record_facts
from trackstop.kinds.trial.running import warnings, wording
from trackstop.kinds.trial.running.roster import Roster
from trackstop.storage.rows import CorrectionRow


@dataclass(kw_only=True)
class AssignPatients(Assign):
    roster: Roster

    def why_no_places(self) -> ConflictError:
        cause = wording.why_nobody(self.roster)
        if self.roster.awaited():
            return awaiting(self.roster, f"{cause} These outcomes are awaited")
        return ConflictError("not_enrolling", cause)

    def warnings_for(self, subject: Subject) -> list[Notice]:
        return warnings.of_patient(self.roster, subject)


@dataclass(kw_only=True)
class ListPatientAssignments(ListAssignments):
    roster: Roster

    def warnings_for(self, subject: Subject) -> list[Notice]:
        return warnings.of_patient(self.roster, subject)


@dataclass(kw_only=True)
class ObservePatients(Observe):
    roster: Roster

    def admission(self, experiment: Experiment) -> PatientAdmission:
        return PatientAdmission(experiment, self.roster, self.author)


@dataclass(kw_only=True)
class CorrectPatient(Correct):
    roster: Roster

    def _check_further_facts(self) -> None:
        check_facts(self.roster, self.correction.response, self.correction.started_at)

    def _record_further_facts(self, subject: Subject, row: CorrectionRow) -> None:
        asked = self.correction
        record_facts(self.roster, subject, asked.response, asked.started_at, row.author, row.reason)


@dataclass(kw_only=True)
class ReopenTrial(Reopen):
    roster: Roster

    def is_allowed(self, experiment: Experiment) -> bool:
        stop = experiment.progress.stop
        differs = stop is not None and (stop.contradicted or warnings.would_go_on(self.roster))
        return differs or super().is_allowed(experiment)
