"""Checking rewards against the records and each other, so that each counts exactly once."""

from typing import NamedTuple

from trackstop.app.experiment.experiment import Experiment
from trackstop.app.ledger.effect import Effect
from trackstop.app.records.subjects import Subject
from trackstop.app.schemas.clock import SECOND, as_moment
from trackstop.app.schemas.errors import ConflictError, InvalidError
from trackstop.app.schemas.requests import NewObservation
from trackstop.storage.rows import ObservationRow

# A reward may seem to precede its assignment by this much, because clocks differ.
CLOCK_SKEW = 60 * SECOND
_CORRECT_IT = "To change it, post a correction to /corrections."


class Admitted(NamedTuple):
    """A checked observation. `subject` is its assignment, if it has one."""

    item: NewObservation
    subject: Subject | None
    arm: int


class Admission:
    """Checks observations against the records and each other, and only then records them."""

    def __init__(self, experiment: Experiment) -> None:
        self._experiment, self._design = experiment, experiment.design
        self._subjects, self._key = experiment.store.subjects, experiment.key
        self._method = experiment.method
        self._admitted: list[Admitted] = []
        self._by_id: dict[str, Admitted] = {}
        self._by_subject: dict[int, Admitted] = {}
        self.repeated: list[Subject | None] = []

    def check(self, item: NewObservation) -> None:
        self._experiment.check_reward(item.reward)
        if item.arm is not None:
            self._method.check_by_arm()
            subject, arm = None, self._experiment.position(item.arm, "/arm")
        elif subject := self._assignment(item):
            arm = subject.arm
        else:
            return
        if item.id is not None and self._repeats_id(item, item.id, subject, arm):
            return
        if subject is None:
            subject = self._method.answered_by(arm, self._by_subject)
        admitted = Admitted(item, subject, arm)
        if subject is not None:
            if self._repeats_reward(item, subject):
                return
            self._check_timing(item, subject)
            self._by_subject[subject.number] = admitted
        if item.id is not None:
            self._by_id[item.id] = admitted
        self._admitted.append(admitted)

    def record(self) -> tuple[list[Subject], Effect]:
        experiment, method = self._experiment, self._method
        ledger, store, add = experiment.ledger, experiment.store, experiment.store.transaction.add
        method.check_room(len(self._admitted) - len(self._by_subject))
        stored, before = [], ledger.observations
        for item, subject, arm in self._admitted:
            sequence, reward = ledger.next_sequence(), float(item.reward)
            first = sequence if subject is None else subject.number
            number = method.cohort_for(arm) if subject is None else None
            occurred = None if item.occurred_at is None else as_moment(item.occurred_at)
            row = ObservationRow(
                self._key, first, sequence, store.now, arm, reward, number, item.id, occurred
            )
            add(row)
            if subject is None:
                subject = Subject(first, None, row, arm, reward)
                if ledger.waiting[arm]:
                    ledger.adjust_pending(arm, credit=1)
            else:
                ledger.book(subject, -1)
                subject.observation, subject.reward = row, reward
            ledger.book(subject, 1)
            if item.id is not None:
                self._subjects.remember(subject)
            method.noted(subject)
            stored.append(subject)
        return stored, Effect.OUTCOMES if ledger.observations > before else Effect.NONE

    def _assignment(self, item: NewObservation) -> Subject | None:
        """The assignment that the reward answers, or None for someone who was not enrolled."""
        if item.assignment_id is not None:
            if subject := self._subjects.by_assignment(self._key, item.assignment_id):
                return subject
            detail = f"this experiment has no assignment {item.assignment_id!r}"
            raise InvalidError("unknown_assignment", detail, "/assignment_id")
        subject = None if item.unit is None else self._subjects.by_unit(self._key, item.unit)
        if subject or (self._method.ignores_strangers() and not self._experiment.enrolment.room(1)):
            return subject
        if item.unit is None:
            detail = "assignment_id is null, but everyone who asks is being enrolled"
            raise InvalidError("unknown_assignment", detail, "/assignment_id")
        raise InvalidError("unknown_unit", f"the unit {item.unit!r} has no assignment", "/unit")

    def _repeats_id(
        self, item: NewObservation, name: str, subject: Subject | None, arm: int
    ) -> bool:
        stored = self._subjects.by_observation(self._key, name)
        if stored is not None and stored.observation is not None:
            earlier: tuple[Subject | None, int, float] = (
                stored,
                stored.observation.arm,
                stored.observation.reward,
            )
        elif twin := self._by_id.get(name):
            earlier = twin.subject, twin.arm, twin.item.reward
        else:
            return False
        same_subject = earlier[0] is subject if subject else earlier[1] == arm
        if not same_subject or earlier[2] != item.reward:
            detail = f"The observation {name!r} was stored with other values. {_CORRECT_IT}"
            raise ConflictError("observation_conflict", detail, "/id")
        self.repeated.append(stored)
        return True

    def _repeats_reward(self, item: NewObservation, subject: Subject) -> bool:
        twin = self._by_subject.get(subject.number)
        reward = twin.item.reward if twin else subject.reward
        if item.reward == reward or (
            subject.observation and subject.observation.reward == item.reward
        ):
            self.repeated.append(subject)
            return True
        if subject.void:
            detail = f"The assignment {subject.assignment_id} was voided. {_CORRECT_IT}"
            raise ConflictError("assignment_void", detail, "/reward")
        if reward is not None:
            detail = f"The assignment {subject.assignment_id} has the reward {reward:.15g}."
            raise ConflictError("reward_conflict", f"{detail} {_CORRECT_IT}", "/reward")
        return False

    def _check_timing(self, item: NewObservation, subject: Subject) -> None:
        window, now = self._design.window, self._experiment.store.now
        if window is None:
            return
        start, closed = subject.origin.at, subject.number <= self._experiment.progress.closed
        if closed or now >= start + (self._method.lifetime(self._design) or 0):
            detail = f"The window has closed, and default_reward has counted. {_CORRECT_IT}"
            raise ConflictError("window_closed", detail)
        occurred = now if item.occurred_at is None else as_moment(item.occurred_at)
        if not start - CLOCK_SKEW <= occurred <= start + window.seconds * SECOND:
            raise ConflictError(
                "outside_window",
                f"A reward must occur within {window.seconds:g} seconds after its assignment. If "
                "it did and is only posted late, give its occurred_at.",
                "/occurred_at",
            )
