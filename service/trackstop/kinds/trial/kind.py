"""A dose trial: an escalation, and then any expansions. It decides on every request."""

from collections.abc import Callable
from itertools import compress
from typing import Any

from pydantic_core import from_json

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
from trackstop.experiments.records.designs import stored_design
from trackstop.experiments.records.subject import Subject
from trackstop.experiments.schemas.clock import DAY, SECOND
from trackstop.experiments.schemas.errors import InvalidError
from trackstop.experiments.schemas.replies import (
    Decision,
    ExperimentStatus,
    Reason,
)
from trackstop.kinds.trial.commands import shared
from trackstop.kinds.trial.commands.asks import AssignPatients
from trackstop.kinds.trial.commands.base import TrialRequest
from trackstop.kinds.trial.commands.corrections import CorrectPatient
from trackstop.kinds.trial.patient_log.command import ImportLog
from trackstop.kinds.trial.report.content import report
from trackstop.kinds.trial.running import reading, verdict, warnings, wording
from trackstop.kinds.trial.running.events import THE_RULES
from trackstop.kinds.trial.running.roster import Roster
from trackstop.kinds.trial.trail import TrialTrail
from trackstop.kinds.trial.verify import differences
from trackstop.report.frame import ReadReport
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
    Assign: AssignPatients,
    Observe: shared.ObservePatients,
    Correct: CorrectPatient,
    Reopen: shared.ReopenTrial,
    ListAssignments: shared.ListPatientAssignments,
    ImportFile: ImportLog,
}


class Trial(Kind):
    def __init__(self, experiment: Experiment) -> None:
        super().__init__(experiment)
        self._roster, self._store = (
            Roster(self.ledger, stored_design(experiment.row.design)),
            self.ledger.store,
        )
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
            case ReadReport():
                return report(experiment, roster)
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
                self.roster.resume()
            if stop is not None:
                self._review()
            self.experiment.looked(effect, None if stop else self._decide(), is_news=self._is_news)
        return effect

    def _with_time(self, effect: Effect) -> Effect:
        """Time alone can change the decision, as follow-up grows or a sentinel's wait ends."""
        self._is_news, due, roster = True, self.progress.due_at, self.roster
        is_due = due is not None and (roster.protocol.is_timed or due <= self.ledger.store.now)
        if effect >= Effect.OUTCOMES or not is_due:
            return effect
        (state,) = self.ledger.store.queries.rows(StateRow, self.ledger.key)
        dose = roster.doses.name_at(verdict.next_dose(roster))
        self._is_news = from_json(state.decision)["next_dose"] != dose
        return Effect.OUTCOMES

    def _decide(self) -> Reason | None:
        roster = self.roster
        if expansion := roster.expansion:
            self._conclude(expansion.size - len(expansion.patients) + expansion.awaited)
            return expansion.ending
        if roster.standing.closing == "converged" and not roster.converged:
            roster.record("converge", THE_RULES)
        data = roster.standing.data
        self._conclude(roster.protocol.max_patients - int(data.budgeted[0]) + self._unanswered())
        return roster.standing.ending

    def _unanswered(self) -> int:
        return sum(subject.reward is None for subject in self.roster.enrolled())

    def _conclude(self, remaining: int) -> None:
        dose = verdict.selection(self.roster)
        arm = None if dose is None else self.roster.doses.arms[dose]
        self.progress.finding = Finding(arm, remaining=max(remaining, 0))

    def _review(self) -> None:
        roster, stop = self.roster, self.progress.stop
        assert stop is not None
        if (chosen := verdict.committee_dose(roster)) is not None:
            stop.withdrawn = stop.contradicted = verdict.ruled_out(roster)[chosen]
        elif roster.stages:
            # Responses may come long after an expansion's last toxicity outcome.
            self._conclude(0)
        else:
            dose, now = verdict.concluded(roster), verdict.selection(roster)
            stop.contradicted = stop.reason != "manual" and dose != now
            too_high = dose is not None and (
                now is None or now < dose or verdict.ruled_out(roster)[dose]
            )
            stop.withdrawn = stop.contradicted and too_high

    def save(self) -> None:
        out = compress(self.roster.doses.arms, verdict.ruled_out(self.roster))
        self.progress.finding.eliminated = arm_set(sorted(out))
        self.progress.due_at = self._next_change()

    def _next_change(self) -> int | None:
        """When time alone could next change the decision."""
        roster, now = self.roster, self.ledger.store.now
        follow_up, protocol = roster.follow_up, roster.protocol
        watched = roster.enrolled() if protocol.window else ()
        ends = [
            end
            for each in watched
            if not each.reward
            and (end := follow_up.window_end(each) or 0) > now
            and not follow_up.is_undated(each)
        ]
        if ends and protocol.is_timed:
            pause = round((protocol.window or 0) * DAY / RENEWALS_IN_WINDOW)
            ends.append(now + min(max(pause, SECOND), LONGEST_BETWEEN_RENEWALS))
        if (until := roster.standing.sentinel_until) is not None:
            ends.append(round(until * DAY))
        return min(ends, default=None)

    # Enrolment

    def places(self) -> int:
        return verdict.places(self.roster)

    def choose(self, count: int) -> Choice:
        standing = self.roster.standing
        return [self.roster.doses.arms[standing.dose]] * count, standing.cohort

    # What callers read

    def verdict(self, decision: Decision) -> None:
        roster, name_at = self.roster, self.roster.doses.name_at
        choice, selection = verdict.recommendation(roster), verdict.selection(roster)
        held = roster.standing.needs_review and not roster.stages
        recommend(decision, name_at(choice), roster.planned.guarantee, held=held)
        decision.next_dose = name_at(verdict.next_dose(roster))
        decision.current_selection = name_at(selection)
        decision.warnings[:0] = warnings.of_trial(roster, choice, selection)
        decision.summary = wording.sentence(roster, decision)

    def describe(self, status: ExperimentStatus) -> None:
        reading.describe(self.roster, status)
