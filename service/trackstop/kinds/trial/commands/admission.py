"""The checks that a patient's outcome must pass, beyond those that every reward must."""

from collections.abc import Iterator

from trackstop.experiments.commands.records.admission import Admission
from trackstop.experiments.experiment.experiment import Experiment
from trackstop.experiments.ledger.effect import Effect
from trackstop.experiments.records.subject import Post, Subject
from trackstop.experiments.schemas.errors import ConflictError, InvalidError
from trackstop.experiments.schemas.outcomes import NewObservation
from trackstop.kinds.trial.commands.facts import (
    check_facts,
    check_followed,
    check_same_response,
    record_facts,
)
from trackstop.kinds.trial.commands.joining import cohort_joined, newcomers_in_turn
from trackstop.kinds.trial.running.events import THE_RULES
from trackstop.kinds.trial.running.roster import MOST_RECORDED, Roster


class PatientAdmission(Admission):
    takes_responses = True

    def __init__(
        self, experiment: Experiment, roster: Roster, author: str, cohort: int | None = None
    ) -> None:
        """With a `cohort`, outcomes that name only their dose join that one."""
        super().__init__(experiment)
        self._roster, self._author, self._cohort = roster, author, cohort
        self._responses: dict[int, tuple[Subject, float]] = {}
        self._followed = False
        self._newcomers: Iterator[int] = iter(())

    def check(self, item: NewObservation, *, followed: bool = False) -> None:
        """With `followed`, the caller has checked the patient's follow-up itself.

        A toxicity and a response that come together are admitted together or not at all.
        """
        self._followed = followed
        if item.response is None:
            return super().check(item)
        check_facts(self._roster, item.response, None)
        subject = self._subjects.by_unit(self._key, item.unit or "")
        subject = subject or self._subjects.by_assignment(self._key, item.assignment_id or "")
        if subject is None:
            detail = "a response needs the patient's unit or assignment_id; or post a cohort"
            raise InvalidError("assignment_required", detail, "/response")
        known = self._roster.responses.get(subject.number)
        check_same_response(self._responses.get(subject.number, (subject, known))[1], item.response)
        super().check(item)
        self._responses[subject.number] = subject, item.response
        return None

    def record(self) -> tuple[list[Post], Effect]:
        arms = [arm for _, subject, arm in self._admitted if subject is None]
        check_room(self._roster, len(arms))
        self._newcomers = iter(newcomers_in_turn(arms))
        stored, effect = super().record()
        for subject, response in self._responses.values():
            effect = max(effect, record_facts(self._roster, subject, response, None, self._author))
        return stored, effect

    def _repeats_values(self, item: NewObservation, subject: Subject) -> bool:
        """An outcome that a correction has taken back does not make the next one a repeat."""
        is_awaited = subject.reward is None and subject.number not in self._by_subject
        if is_awaited and not subject.void:
            return False
        if is_awaited and subject.number in self._roster.not_evaluable:
            detail = "The patient is marked as not evaluable. Give their outcome in a correction."
            raise ConflictError("assignment_void", detail, "/reward")
        return super()._repeats_values(item, subject)

    def _check_outcome(self, item: NewObservation, subject: Subject) -> None:
        if item.reward == 0 and not self._followed:
            check_followed(self._roster, self._roster.follow_up.started(subject), item.occurred_at)

    def _answered_by(self, item: NewObservation, arm: int) -> Subject | None:
        """The oldest open assignment at that dose. A toxicity is never refused."""
        roster = self._roster
        waiting = [each for each in roster.pending() if each.number not in self._by_subject]
        for subject in waiting:
            if subject.arm == arm:
                return subject
        above_all = waiting and roster.doses.levels[arm] > max(map(roster.level, waiting))
        if above_all and not item.reward and not roster.overlaps:
            cure = (
                " If one of them was given this dose instead, post a correction of the arm first. "
                "If this is someone else, post a cohort."
            )
            raise awaiting(roster, "Outcomes are awaited at a lower dose", cure, "/arm")
        return None

    def _round_for(self, arm: int) -> int:
        roster, newcomers = self._roster, next(self._newcomers)
        if self._cohort is not None:
            return self._cohort
        if not roster.overlaps and self._ledger.pending:
            roster.record("aside", THE_RULES, cohort=(number := roster.new_cohort()))
            return number
        return cohort_joined(roster, arm, newcomers) or roster.new_cohort()


def awaiting(
    roster: Roster, cause: str, cure: str = "", pointer: str | None = None
) -> ConflictError:
    awaited = ", ".join(map(roster.named, roster.awaited()))
    return ConflictError("awaiting_outcomes", f"{cause}: {awaited}.{cure}", pointer)


def check_room(roster: Roster, newcomers: int) -> None:
    if len(roster.subjects) + newcomers > MOST_RECORDED:
        raise ConflictError("trial_full", f"A trial records at most {MOST_RECORDED:,} patients.")
