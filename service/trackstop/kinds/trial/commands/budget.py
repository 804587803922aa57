"""Amending a trial's budget. The design keeps the planned one, and the amendment is a record."""

from dataclasses import dataclass

from trackstop.experiments.commands.base import Applied, Reply
from trackstop.experiments.experiment import status
from trackstop.experiments.experiment.experiment import Experiment
from trackstop.experiments.ledger.effect import Effect
from trackstop.experiments.schemas.errors import ConflictError, InvalidError
from trackstop.experiments.schemas.requests import ExperimentChange
from trackstop.kinds.trial.commands.base import TrialCommand
from trackstop.kinds.trial.running.roster import Roster

_POINTER = "/max_observations"


@dataclass
class AmendBudget(TrialCommand):
    """A trial that ended at its budget goes on when that is raised."""

    change: ExperimentChange

    def run(self, experiment: Experiment, roster: Roster) -> Applied:
        progress = experiment.progress
        budget, note = self._checked(experiment, roster), self.change.note
        applied = Applied(lambda: Reply.of(status.of_experiment(experiment)))
        if budget == (earlier := roster.protocol.max_patients):
            return applied
        if progress.stop is not None and progress.stop.reason not in ("budget", "manual"):
            detail = "The trial did not end at its budget, so another budget would change nothing."
            raise ConflictError("experiment_stopped", detail, _POINTER)
        if roster.stages or roster.committee:
            detail = "The escalation is over. Start an expansion for more patients."
            raise ConflictError("experiment_stopped", detail, _POINTER)
        roster.record("budget", self.author, value=budget, note=note)
        if (
            progress.stop
            and progress.stop.reason == "budget"
            and roster.standing.ending != "budget"
        ):
            progress.stop = None
        experiment.record("amend", self.author, f"From {earlier} to {budget} patients. {note}")
        return applied._replace(effect=Effect.OUTCOMES)

    def _checked(self, experiment: Experiment, roster: Roster) -> int:
        change, budget = self.change, self.change.max_observations
        if change.model_fields_set - {"max_observations", "note"}:
            detail = "an amendment of max_observations takes a note, and no other change"
            raise InvalidError("invalid_amendment", detail, _POINTER)
        if not (change.note or "").strip():
            raise InvalidError("invalid_amendment", "an amendment needs a note of why", "/note")
        if budget is None or budget < max(experiment.design.min_observations, 1):
            detail = "a trial's budget is at least 1, and at least min_observations"
            raise InvalidError("invalid_amendment", detail, _POINTER)
        try:
            experiment.design.sampling.check_budget(budget)
        except ValueError as error:
            raise InvalidError("invalid_amendment", str(error), _POINTER) from None
        enrolled = int(roster.standing.data.budgeted[0])
        if budget < enrolled:
            detail = f"{enrolled} patients are enrolled already."
            raise ConflictError("budget_below_enrolment", detail, _POINTER)
        return budget
