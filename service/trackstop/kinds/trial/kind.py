"""A dose trial. It is small, so it is replayed from all its patients after each change."""

from collections.abc import Callable
from typing import Any

from pydantic_core import from_json

from trackstop.design.model import Design
from trackstop.experiments.commands.assign import Assign
from trackstop.experiments.commands.manage import OpenRound, Reopen
from trackstop.experiments.commands.records.correct import Correct
from trackstop.experiments.commands.records.observe import Observe
from trackstop.experiments.commands.records.summarize import Summarize
from trackstop.experiments.experiment.decision import recommend
from trackstop.experiments.experiment.experiment import Experiment
from trackstop.experiments.kind import Choice, Kind, Request, no_rounds
from trackstop.experiments.ledger.effect import Effect
from trackstop.experiments.ledger.progress import Finding, arm_set
from trackstop.experiments.queries.experiments import ReadAllocation
from trackstop.experiments.queries.records import ListAssignments
from trackstop.experiments.records.subject import Subject
from trackstop.experiments.schemas.clock import DAY, SECOND
from trackstop.experiments.schemas.errors import InvalidError
from trackstop.experiments.schemas.replies import (
    Decision,
    ExperimentStatus,
    Reason,
)
from trackstop.kinds.trial.commands import shared
from trackstop.kinds.trial.commands.base import TrialRequest
from trackstop.kinds.trial.patient_log.command import ImportLog
from trackstop.kinds.trial.running import reading, warnings, wording
from trackstop.kinds.trial.running.roster import MOST_RECORDED, THE_RULES, Roster
from trackstop.kinds.trial.trail import TrialTrail
from trackstop.kinds.trial.verify import differences
from trackstop.storage.rows import StateRow
from trackstop.transfer.import_file import ImportFile
from trackstop.transfer.trail import ReadTrail
from trackstop.verify.audit import Audit

# While follow-up grows, a timed trial's stored decision is renewed this often. An ask never waits
# for that: it decides afresh.
RENEWALS_IN_WINDOW = 500
LONGEST_BETWEEN_RENEWALS = 600 * SECOND
NO_SUMMARIES = "a trial needs its patients in order: post cohorts or observations, or import rows"
NO_ROUNDS = "A dose trial has cohorts, not rounds: ask for each patient's assignment."

# The shared requests that a trial carries out in its own way.
OWN_VERSIONS: dict[type, Callable[..., Request[Any]]] = {
    Assign: shared.AssignPatients,
    Observe: shared.ObservePatients,
    Correct: shared.CorrectPatient,
    Reopen: shared.ReopenTrial,
    ListAssignments: shared.ListPatientAssignments,
    ImportFile: ImportLog,
}


class Trial(Kind):
    def __init__(self, experiment: Experiment) -> None:
        super().__init__(experiment)
        self._roster, self._store = Roster(self.ledger), self.ledger.store
        self._is_news = True

    @property
    def roster(self) -> Roster:
        """A new transaction must work on the same patients as the roster, and has a new time."""
        if self._store is not self.ledger.store:
            self._store = self.ledger.store
            self._roster.time_has_passed()
            for subject in self._roster.subjects.values():
                self._store.subjects.remember(subject)
        return self._roster

    def handle(self, request: Request[Any]) -> Any:
        experiment, roster = self.experiment, self.roster
        match request:
            case TrialRequest():
                return request.run(experiment, roster)
            case ReadTrail():
                return TrialTrail(experiment, roster)
            case Audit():
                return list(differences(experiment, roster, request.state))
            case Summarize():
                raise InvalidError("summary_not_allowed", NO_SUMMARIES)
            case OpenRound() | ReadAllocation():
                raise no_rounds(NO_ROUNDS)
        if own := OWN_VERSIONS.get(type(request)):
            request = own(**vars(request), roster=roster)
        return super().handle(request)

    def size(self) -> int:
        return 2 * (self.ledger.observations + self.ledger.pending)

    def note(self, subject: Subject) -> None:
        self.roster.note(subject)

    # The look

    def look(self, effect: Effect) -> Effect:
        """A trial decides afresh in every transaction that brings it any news."""
        effect, stop = self._with_time(effect), self.progress.stop
        if effect >= Effect.OUTCOMES:
            if stop is None and effect == Effect.CORRECTION:
                self.forget()
            if stop is not None:
                self._review()
            self.experiment.looked(effect, None if stop else self._decide(), is_news=self._is_news)
        return effect

    def _with_time(self, effect: Effect) -> Effect:
        """Time alone can change a timed trial's decision, and so can an upgrade of the rules."""
        self._is_news, due = True, self.progress.due_at
        timed = self.roster.protocol.window is not None
        if effect >= Effect.OUTCOMES or due is None or not (timed or due <= self.ledger.store.now):
            return effect
        (state,) = self.ledger.store.queries.rows(StateRow, self.ledger.key)
        dose = self.next_dose()
        name = None if dose is None else self.design.names[dose]
        self._is_news = from_json(state.decision)["next_dose"] != name
        return Effect.OUTCOMES

    def _decide(self) -> Reason | None:
        roster = self.roster
        if roster.standing.closing == "converged" and not roster.converged:
            roster.record("converge", THE_RULES)
        remaining = max(roster.protocol.max_patients - self.ledger.observations, 0)
        self.progress.finding = Finding(self.current_selection(), remaining=remaining)
        return roster.standing.ending

    def _review(self) -> None:
        stop, dose = self.progress.stop, self.progress.finding.recommendation
        assert stop is not None
        now = self.current_selection()
        stop.contradicted = stop.reason != "manual" and dose != now
        too_high = dose is not None and (now is None or now < dose or self._is_ruled_out(dose))
        stop.withdrawn = stop.contradicted and too_high

    def _is_ruled_out(self, dose: int) -> bool:
        return reading.ruled_out(self.roster)[dose]

    def forget(self) -> None:
        if self.roster.converged:
            self.roster.record("resume", THE_RULES)

    def save(self) -> None:
        self.progress.finding.eliminated = arm_set(self._eliminated())
        roster, now = self.roster, self.ledger.store.now
        watched = (s for s in roster.enrolled() if not s.reward and not roster.is_undated(s))
        ends = [end for each in watched if (end := roster.window_end(each)) and end > now]
        pause = round((roster.protocol.window or 0) * DAY / RENEWALS_IN_WINDOW)
        renewal = now + min(max(pause, SECOND), LONGEST_BETWEEN_RENEWALS)
        self.progress.due_at = min(renewal, *ends) if ends else None

    # Enrolment

    def places(self) -> int:
        return min(self.roster.standing.places, MOST_RECORDED - len(self.roster.subjects))

    def choose(self, count: int) -> Choice:
        return [self.roster.standing.dose] * count, self.roster.standing.cohort

    # What callers read

    def _eliminated(self) -> list[int]:
        return [dose for dose, is_out in enumerate(reading.ruled_out(self.roster)) if is_out]

    def next_dose(self) -> int | None:
        return self.roster.standing.dose if self.progress.stop is None and self.places() else None

    def current_selection(self) -> int | None:
        return self.roster.standing.selection(self.roster.protocol)

    def recommendation(self) -> int | None:
        """Until the end, a model's choice goes no higher than the doses that have outcomes."""
        stop, dose = self.progress.stop, self.progress.finding.recommendation
        if dose is None:
            return None
        if stop is None:
            tried = self.roster.standing.data.patients[0]
            return next((each for each in range(dose, -1, -1) if tried[each]), None)
        has_none = stop.reason == "manual" or (stop.withdrawn and self._is_ruled_out(dose))
        return None if has_none else dose

    def verdict(self, decision: Decision) -> None:
        choice, selection = self.recommendation(), self.current_selection()
        recommend(decision, self._name(choice), self.design.guarantee)
        decision.next_dose = self._name(self.next_dose())
        decision.current_selection = self._name(selection)
        decision.warnings[:0] = warnings.of_trial(self.roster, choice, selection)
        decision.summary = wording.sentence(self.roster, decision)

    def _name(self, dose: int | None) -> str | None:
        return None if dose is None else self.design.names[dose]

    def describe(self, status: ExperimentStatus) -> None:
        roster, progress = self.roster, self.progress
        reading.describe_arms(roster, status.arms, self.next_dose())
        status.cohorts = reading.cohorts(roster)
        status.trial = reading.trial(
            roster, 0 if progress.stop or progress.paused else self.places()
        )
        if (budget := roster.protocol.max_patients) != self.design.protocol.max_patients:
            amended = self.design.model_dump() | {"max_observations": budget}
            status.design = Design.model_validate(amended)
