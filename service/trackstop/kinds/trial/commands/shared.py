"""A trial's own versions of the requests that every kind of experiment takes."""

from dataclasses import dataclass

from trackstop.experiments.commands.base import Applied, Reply
from trackstop.experiments.commands.manage import Reopen
from trackstop.experiments.commands.records.observe import Observe
from trackstop.experiments.experiment.experiment import Experiment
from trackstop.experiments.ledger.effect import Effect
from trackstop.experiments.queries.records import ListAssignments
from trackstop.experiments.records.subject import Subject
from trackstop.experiments.schemas.errors import ConflictError
from trackstop.experiments.schemas.replies import Notice
from trackstop.kinds.trial.commands.admission import PatientAdmission
from trackstop.kinds.trial.running import verdict, warnings
from trackstop.kinds.trial.running.roster import Roster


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
class ReopenTrial(Reopen):
    roster: Roster

    def apply(self, experiment: Experiment) -> Applied:
        """A trial that is held for a review goes on too, and the note is the review's record."""
        roster, progress = self.roster, experiment.progress
        if progress.stop is not None and self.is_allowed(experiment):
            roster.resume()
            progress.stop, progress.paused = None, False
        elif progress.stop is None and roster.standing.needs_review and not roster.stages:
            roster.record("review", self.author, note=self.note)
        else:
            detail = (
                "Only a trial that is held for a review, was ended by hand, or would end otherwise "
                "on its records as they now stand can be reopened."
            )
            raise ConflictError("cannot_reopen", detail)
        experiment.record("reopen", self.author, self.note)
        return Applied(lambda: Reply.of(experiment.decision), Effect.OUTCOMES)

    def is_allowed(self, experiment: Experiment) -> bool:
        stop = experiment.progress.stop
        differs = stop is not None and (stop.contradicted or verdict.would_go_on(self.roster))
        return differs or self.roster.committee is not None or super().is_allowed(experiment)
