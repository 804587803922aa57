"""A dose trial. It is small, so it is replayed from all its patients after each change."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import ClassVar

from pydantic_core import from_json

from trackstop.design.model import Design
from trackstop.experiments.ledger.effect import Effect
from trackstop.experiments.ledger.ledger import Ledger
from trackstop.experiments.ledger.progress import Finding
from trackstop.experiments.methods.base import Choice, Counted, Method
from trackstop.experiments.records.subject import Subject
from trackstop.experiments.schemas.clock import DAY, SECOND, as_moment
from trackstop.experiments.schemas.errors import ConflictError, InvalidError
from trackstop.experiments.schemas.replies import (
    ArmStatus,
    CohortStatus,
    Decision,
    Notice,
    Reason,
    TrialStatus,
)
from trackstop.kinds.trial.running import reading, warnings, wording
from trackstop.kinds.trial.running.roster import MOST_RECORDED, THE_RULES, Roster
from trackstop.kinds.trial.schemas import PatientRecord
from trackstop.storage.rows import StateRow

# While follow-up grows, a timed trial's stored decision is renewed this often. An ask never waits
# for that: it decides afresh.
RENEWALS_IN_WINDOW = 500
LONGEST_BETWEEN_RENEWALS = 600 * SECOND


class Escalation(Method):
    publishes_rounds: ClassVar[bool] = False
    imports_rows: ClassVar[bool] = True

    def __init__(self, ledger: Ledger) -> None:
        super().__init__(ledger)
        self.roster = Roster(ledger)
        self._is_news = True
        self._entering: int | None = None

    def attach(self) -> None:
        self.roster.time_has_passed()
        for subject in self.roster.subjects.values():
            self.ledger.store.subjects.remember(subject)

    def cells(self) -> int:
        return 2 * (self.ledger.observations + self.ledger.pending)

    # Admission

    @classmethod
    def lifetime(cls, design: Design) -> None:
        return None

    def _awaiting(self, cause: str, cure: str = "", pointer: str | None = None) -> ConflictError:
        awaited = ", ".join(map(self.roster.named, self.roster.awaited()))
        return ConflictError("awaiting_outcomes", f"{cause}: {awaited}.{cure}", pointer)

    def check_takes_summaries(self) -> None:
        detail = "a trial needs its patients in order: post cohorts or observations, or import rows"
        raise InvalidError("summary_not_allowed", detail)

    def check_room(self, newcomers: int) -> None:
        if len(self.roster.subjects) + newcomers > MOST_RECORDED:
            raise ConflictError(
                "trial_full", f"A trial records at most {MOST_RECORDED:,} patients."
            )

    def check_followed(self, started: int, occurred: datetime | None) -> None:
        """Before "no toxicity" is recorded."""
        now = self.ledger.store.now
        if self.roster.is_too_soon(started, min(as_moment(occurred), now) if occurred else now):
            detail = (
                "a reward of 0 means no toxicity in the whole window, which has not ended. Send no "
                "reward while the patient is in follow-up. If treatment began earlier, give its "
                "started_at in a cohort or a correction"
            )
            raise InvalidError("follow_up_incomplete", detail, "/reward")

    def check_outcome(
        self, subject: Subject, reward: float | None, occurred: datetime | None
    ) -> None:
        if reward == 0:
            self.check_followed(self.roster.started(subject), occurred)

    def answered_by(self, arm: int, reward: float | None, taken: Collection[int]) -> Subject | None:
        """The oldest open assignment at that dose. A toxicity is never refused."""
        waiting = [subject for subject in self.roster.pending() if subject.number not in taken]
        for subject in waiting:
            if subject.arm == arm:
                return subject
        above_all = waiting and arm > max(subject.arm for subject in waiting)
        if above_all and not reward and self.roster.protocol.window is None:
            cure = (
                " If one of them was given this dose instead, post a correction of the arm first. "
                "If this is someone else, post a cohort."
            )
            raise self._awaiting("Outcomes are awaited at a lower dose", cure, "/arm")
        return None

    @contextmanager
    def entering(self, cohort: int) -> Iterator[None]:
        """Meanwhile, outcomes by dose join this cohort."""
        self._entering = cohort
        try:
            yield
        finally:
            self._entering = None

    def cohort_for(self, arm: int) -> int:
        roster = self.roster
        if self._entering is not None:
            return self._entering
        if roster.protocol.window is None and self.ledger.pending:
            roster.record("aside", THE_RULES, cohort=(number := roster.new_cohort()))
            return number
        return roster.cohort_joined(arm) or roster.new_cohort()

    def noted(self, subject: Subject) -> None:
        self.roster.note(subject)

    def corrected(self, subject: Subject, before: Counted, after: Counted) -> Effect:
        if self.progress.stop is None:
            self.forget()
        return Effect.CORRECTION

    # The look

    def prepare(self, effect: Effect) -> Effect:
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

    def look(self) -> Reason | None:
        roster = self.roster
        if roster.standing.closing == "converged" and not roster.converged:
            roster.record("converge", THE_RULES)
        remaining = max(roster.protocol.max_patients - self.ledger.observations, 0)
        self.progress.finding = Finding(self.current_selection(), remaining=remaining)
        return roster.standing.ending

    def review(self, effect: Effect) -> None:
        stop, dose = self.progress.stop, self.progress.finding.recommendation
        assert stop is not None
        now = self.current_selection()
        stop.contradicted = stop.reason != "manual" and dose != now
        too_high = dose is not None and (now is None or now < dose or self._is_ruled_out(dose))
        stop.withdrawn = stop.contradicted and too_high

    def _is_ruled_out(self, dose: int) -> bool:
        return reading.ruled_out(self.roster)[dose]

    def can_reopen(self) -> bool:
        stop = self.progress.stop
        differs = stop is not None and (stop.contradicted or warnings.would_go_on(self.roster))
        return differs or super().can_reopen()

    def forget(self) -> None:
        if self.roster.converged:
            self.roster.record("resume", THE_RULES)

    def checkpoint_is_due(self) -> bool:
        return self._is_news

    def save(self) -> None:
        roster, now = self.roster, self.ledger.store.now
        watched = (s for s in roster.enrolled() if not s.reward and not roster.is_undated(s))
        ends = [end for each in watched if (end := roster.window_end(each)) and end > now]
        pause = round((roster.protocol.window or 0) * DAY / RENEWALS_IN_WINDOW)
        renewal = now + min(max(pause, SECOND), LONGEST_BETWEEN_RENEWALS)
        self.progress.due_at = min(renewal, *ends) if ends else None

    # Enrolment

    @classmethod
    def why_no_rounds(cls) -> ConflictError:
        detail = "A dose trial has cohorts, not rounds: ask for each patient's assignment."
        return ConflictError("no_rounds", detail)

    def places(self) -> int:
        return min(self.roster.standing.places, MOST_RECORDED - len(self.roster.subjects))

    def why_no_places(self) -> ConflictError:
        if self.roster.awaited():
            return self._awaiting(f"{wording.why_nobody(self.roster)} These outcomes are awaited")
        return ConflictError("not_enrolling", wording.why_nobody(self.roster))

    def choose(self, count: int) -> Choice:
        return [self.roster.standing.dose] * count, self.roster.standing.cohort

    # What callers read

    def eliminated(self) -> list[int]:
        return [dose for dose, is_out in enumerate(reading.ruled_out(self.roster)) if is_out]

    def next_dose(self) -> int | None:
        return self.roster.standing.dose if self.progress.stop is None and self.places() else None

    def current_selection(self) -> int | None:
        return self.roster.standing.selection(self.roster.protocol)

    def recommendation(self) -> int | None:
        """Until the end, a model's choice goes no higher than the doses that have outcomes."""
        stop, dose = self.progress.stop, super().recommendation()
        if dose is None:
            return None
        if stop is None:
            tried = self.roster.standing.data.patients[0]
            return next((each for each in range(dose, -1, -1) if tried[each]), None)
        has_none = stop.reason == "manual" or (stop.withdrawn and self._is_ruled_out(dose))
        return None if has_none else dose

    def warnings(self) -> list[Notice]:
        return warnings.of_trial(self.roster, self.recommendation(), self.current_selection())

    def warnings_for(self, subject: Subject) -> list[Notice]:
        return warnings.of_patient(self.roster, subject)

    def sentence(self, decision: Decision) -> str:
        return wording.sentence(self.roster, decision)

    def ordered_subjects(self) -> list[Subject]:
        """Late and corrected outcomes do not keep the order in which patients were treated."""
        return self.roster.ordered()

    def amended_design(self) -> Design | None:
        budget = self.roster.protocol.max_patients
        if budget == self.design.protocol.max_patients:
            return None
        return Design.model_validate(self.design.model_dump() | {"max_observations": budget})

    def describe(self, arms: list[ArmStatus]) -> list[CohortStatus]:
        reading.describe_arms(self.roster, arms, self.next_dose())
        return reading.cohorts(self.roster)

    def trial_status(self) -> TrialStatus:
        progress = self.progress
        return reading.trial(self.roster, 0 if progress.stop or progress.paused else self.places())

    def patients(self) -> list[PatientRecord]:
        return reading.patients(self.roster)
