"""Checking rewards against the records and each other, so that each counts exactly once."""

from typing import TypeAlias

from trackstop.experiments.commands.records.losses import forget_lost, keep_lost
from trackstop.experiments.commands.records.refusals import by_series, forget_refused, keep_refused
from trackstop.experiments.commands.records.repeats import (
    ADD_THEM_UP,
    CORRECT_IT,
    Values,
    conflict,
    news_in,
    values_in,
)
from trackstop.experiments.experiment.experiment import Experiment
from trackstop.experiments.experiment.timeouts import CLOCK_SKEW, has_run_ahead, lifetime
from trackstop.experiments.kind import assignment_required
from trackstop.experiments.ledger.effect import Effect
from trackstop.experiments.records.series import REWARD
from trackstop.experiments.records.subject import Post, Subject, values_text
from trackstop.experiments.schemas.clock import SECOND, as_moment
from trackstop.experiments.schemas.errors import (
    ConflictError,
    InvalidError,
    RequestError,
    not_a_trial,
)
from trackstop.experiments.schemas.outcomes import Malformed, NewObservation
from trackstop.stats.data.table import Source
from trackstop.storage.rows import EventRow, ObservationRow

MOST_EVENTS = 1000


Admitted: TypeAlias = tuple[NewObservation, Subject | None, int]
"""A checked observation, its assignment if it has one, and its arm."""


class Admission:
    """Checks observations against the records and each other, and only then records them."""

    takes_responses = takes_failures = False

    def __init__(self, experiment: Experiment) -> None:
        self._experiment, self._design = experiment, experiment.design
        self._subjects, self._key = experiment.store.subjects, experiment.key
        self._kind, self._ledger = experiment.kind, experiment.ledger
        self._admitted: list[Admitted] = []
        self._by_id: dict[str, Admitted] = {}
        self._by_subject: dict[int, list[NewObservation]] = {}
        self._adds_up = self._design.aggregate != "once"
        self._of_patients = self._design.goal.treats_patients
        self._possible: set[tuple[type, float]] = set()
        self._refused: list[tuple[Subject, NewObservation]] = []
        self._lost: list[NewObservation | Malformed] = []
        self.repeated: list[str | None] = []
        """For each repeat, the id of the post that it repeats."""

    def check(self, item: NewObservation) -> None:
        if streamed := self._design.streamed:
            for series in sorted(by_series(self._design, item).keys() & streamed.keys()):
                detail = (
                    f"this value is made of the event {streamed[series].event!r}: send that to "
                    "/v1/track, or correct the unit"
                )
                raise InvalidError("made_of_events", detail, "/metrics" if series else "/reward")
        try:
            self._check(item)
        except RequestError:
            subject = self._subjects.by_assignment(self._key, item.assignment_id or "")
            if subject := subject or self._subjects.by_unit(self._key, item.unit or ""):
                self._refused.append((subject, item))
            self.refuse(item)
            raise

    def refuse(self, item: NewObservation | Malformed) -> None:
        """Note a post that will not count, in case it names only its arm."""
        self._lost.append(item)

    def keep_refused(self) -> Effect:
        """Keep aside what was posted for enrolled units or by arm, and will not count."""
        if self._of_patients or not (self._refused or self._lost):
            return Effect.NONE
        kept = [keep_refused(self._experiment, *each) for each in self._refused if not each[0].void]
        kept.append(keep_lost(self._experiment, self._lost))
        return Effect.OUTCOMES if any(kept) else Effect.NONE

    def _check(self, item: NewObservation) -> None:
        reward = item.reward
        if item.response is not None and not self.takes_responses:
            raise not_a_trial()
        if item.failed and not self.takes_failures:
            detail = "only an evaluation in a space can fail: post a reward, or void the assignment"
            raise InvalidError("not_a_space", detail, "/failed")
        if reward is not None and (type(reward), reward) not in self._possible:
            self._check_reward(item, reward)
            self._possible.add((type(reward), reward))
        if item.metrics:
            self._experiment.check_metrics(item.metrics, event=self._adds_up)
        if (named := item.point if item.arm is None else item.arm) is not None:
            if self._design.window:
                raise assignment_required("a window")
            pointer = "/point" if item.arm is None else "/arm"
            subject, arm = None, self._experiment.position(named, pointer)
        elif subject := self._assignment(item):
            arm = subject.arm
        else:
            return
        if item.id is not None and self._repeats_id(item, item.id, subject, arm):
            return
        if subject is None:
            subject = self._answered_by(item, arm)
        admitted = item, subject, arm
        if subject is not None:
            if self._adds_up and not item.failed:
                self._check_event(item, subject)
            elif self._repeats_values(item, subject):
                return
            if self._design.window is not None:
                self._check_timing(item, subject)
            self._check_outcome(item, subject)
            self._by_subject.setdefault(subject.number, []).append(item)
        if item.id is not None:
            self._by_id[item.id] = admitted
        self._admitted.append(admitted)

    def _answered_by(self, item: NewObservation, arm: int) -> Subject | None:
        """The assignment that an outcome answers although it names only its arm."""
        return None

    def _check_outcome(self, item: NewObservation, subject: Subject) -> None:
        """A last check before someone who is enrolled already gets an outcome."""

    def _round_for(self, arm: int) -> int | None:
        """The round of a subject who was given this arm without an assignment."""
        return None

    def record(self) -> tuple[list[Post], Effect]:
        ledger, admitted = self._ledger, self._admitted
        before = ledger.observations
        if any(subject is None for _, subject, _ in admitted):
            ledger.begin(Source.BY_ARM)
        stored = [self.store(*each) for each in admitted]
        forget_lost(self._experiment, (item.id for item, _, _ in admitted))
        self._experiment.note_later_records()
        # A metric that counts at once is news too, although it adds no observation.
        metrics = any(item.metrics for item, _, _ in admitted)
        counts_now = not self._design.window or ledger.progress.window_since
        counted = ledger.observations > before or (metrics and counts_now)
        counted = counted or any(item.failed for item, _, _ in admitted)
        return stored, max(self.keep_refused(), Effect.OUTCOMES if counted else Effect.NONE)

    def store(self, item: NewObservation, subject: Subject | None, arm: int) -> Post:
        """Add a post that needs no check, or has passed them."""
        ledger, post = self._ledger, self._post(item, subject, arm)
        if subject is None:
            subject = Subject(post.sequence, None, None, arm, None)
            if post.reward is not None or item.failed:
                ledger.take_as_answers(
                    (ledger.cells.period_of(post.sequence, Source.BY_ARM), arm), 1
                )
        else:
            forget_refused(self._experiment, subject, item)
            ledger.book(subject, -1)
        subject.take(post, self._design.adding)
        ledger.book(subject, 1)
        if item.id is not None:
            self._subjects.remember(subject)
        self._kind.note(subject)
        return post

    def _post(self, item: NewObservation, subject: Subject | None, arm: int) -> Post:
        ledger, reward = self._ledger, item.reward
        sequence, now, progress = ledger.next_sequence(), ledger.store.now, ledger.progress
        occurred = None if item.occurred_at is None else as_moment(item.occurred_at)
        is_event = reward is None or (subject is not None and subject.observation is not None)
        progress.events += is_event
        post = (EventRow if is_event else ObservationRow)._make(
            (
                self._key,
                sequence if subject is None else subject.number,
                sequence,
                now,
                arm,
                None if reward is None else float(reward),
                self._round_for(arm) if subject is None else None,
                item.id,
                occurred,
                values_text(item.metrics) if item.metrics else None,
            )
        )
        ledger.store.transaction.add(post)
        return post

    def _check_reward(self, item: NewObservation, reward: float) -> None:
        try:
            self._experiment.check_reward(reward, event=self._adds_up)
        except InvalidError as error:
            if reward < 0 and item.id is not None and item.arm is None and not self._adds_up:
                error.detail += f". {ADD_THEM_UP}"
            raise

    def _assignment(self, item: NewObservation) -> Subject | None:
        """The assignment that the reward answers, or None for someone who does not count."""
        controls = self._experiment.progress.controls
        if item.assignment_id is not None:
            subject = self._subjects.by_assignment(self._key, item.assignment_id)
            if subject is None:
                detail = f"this experiment has no assignment {item.assignment_id!r}"
                raise InvalidError("unknown_assignment", detail, "/assignment_id")
        else:
            subject = None if item.unit is None else self._subjects.by_unit(self._key, item.unit)
        if subject is not None:
            return None if controls.overrides and subject.unit in controls.overrides else subject
        left_out = (
            controls.used or self._design.leaves_units_out or not self._experiment.enrolment.room(1)
        )
        # No dose is served to someone who is not enrolled, so no patient's outcome is dropped.
        if left_out and not self._of_patients:
            return None
        if item.unit is None:
            detail = "assignment_id is null, but everyone who asks is being enrolled"
            raise InvalidError("unknown_assignment", detail, "/assignment_id")
        raise InvalidError("unknown_unit", f"the unit {item.unit!r} has no assignment", "/unit")

    def _repeats_id(
        self, item: NewObservation, name: str, subject: Subject | None, arm: int
    ) -> bool:
        stored = self._subjects.by_observation(self._key, name)
        if stored is not None and (post := stored.post_named(name)):
            earlier: tuple[Subject | None, int, Values] = stored, post.arm, values_in(post)
        elif twin := self._by_id.get(name):
            earlier = twin[1], twin[2], values_in(twin[0])
        else:
            return False
        same_subject = earlier[0] is subject if subject else earlier[1] == arm
        if not same_subject or earlier[2] != values_in(item):
            cure = "A refund needs an id of its own." if self._adds_up else CORRECT_IT
            detail = f"The observation {name!r} was stored with other values. {cure}"
            raise ConflictError("observation_conflict", detail, "/id")
        self.repeated.append(name)
        return True

    def _repeats_values(self, item: NewObservation, subject: Subject) -> bool:
        twins = self._by_subject.get(subject.number, ())
        if not (twins or subject.observation or subject.events or subject.correction):
            return False
        news = news_in(item, subject, twins)
        if news:
            self._check_not_void(subject)
        fault = conflict(news, subject, twins)
        if fault is not None:
            if fault.code == "reward_conflict" and not self._of_patients:
                fault.detail += f" {ADD_THEM_UP}"
            raise fault
        if not news:
            if item.id is not None and any(post.id for post in (*subject.posts, *twins)):
                # Two ids with one amount are two orders, of which this design counts only one.
                self._refused.append((subject, item))
            self.repeated.append(subject.observation_id)
        return not news

    def _check_event(self, item: NewObservation, subject: Subject) -> None:
        if item.id is None:
            detail = "where a window adds events up, each needs an id, so that it counts once"
            raise InvalidError("id_required", detail, "/id")
        self._check_not_void(subject)
        if len(subject.posts) + len(self._by_subject.get(subject.number, ())) >= MOST_EVENTS:
            raise ConflictError("too_many_events", f"A unit takes at most {MOST_EVENTS:,} events.")

    def _check_not_void(self, subject: Subject) -> None:
        if subject.void:
            detail = f"The assignment {subject.assignment_id} was voided. {CORRECT_IT}"
            raise ConflictError("assignment_void", detail, "/reward")

    def _check_timing(self, item: NewObservation, subject: Subject) -> None:
        """Each value must lie in its own series' window."""
        design, now = self._design, self._experiment.store.now
        # An assignment that lies in the future was made under a clock that has since come back.
        start = min(subject.origin.at, now)
        # Windows that closed too soon open again in steps, and this one's turn may be to come.
        closed = set() if has_run_ahead(self._ledger) else self._ledger.closed_series(subject)
        occurred = now if item.occurred_at is None else as_moment(item.occurred_at)
        for series in by_series(design, item) or [REWARD]:
            if series in closed or now >= start + (lifetime(design, series) or 0):
                detail = (
                    f"The window has closed, and the unit has counted without this. {CORRECT_IT}"
                )
                raise ConflictError("window_closed", detail)
            seconds = design.window_of(series).seconds
            if not start - CLOCK_SKEW <= occurred <= subject.origin.at + seconds * SECOND:
                raise ConflictError(
                    "outside_window",
                    f"A reward must occur within {seconds:g} seconds after its assignment. If "
                    "it did and is only posted late, give its occurred_at.",
                    "/occurred_at",
                )
