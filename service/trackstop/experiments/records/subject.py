"""One visitor or patient as the records now describe them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import TypeAlias

from pydantic_core import from_json, to_json

from trackstop.design.window import Adding, combined
from trackstop.experiments.records.aside import Aside
from trackstop.storage.rows import AssignmentRow, CorrectionRow, EventRow, ObservationRow

Post: TypeAlias = ObservationRow | EventRow
"""What a caller has posted about a subject."""


@dataclass(slots=True)
class Subject:
    number: int
    """The sequence number of the first record about them."""
    assignment: AssignmentRow | None
    observation: ObservationRow | None
    arm: int
    reward: float | None
    """Where a window adds events up, their total so far."""
    void: bool = False
    correction: CorrectionRow | None = None
    """The last one."""
    events: Sequence[EventRow] = ()
    metrics: Mapping[str, float] = field(default_factory=dict)
    aside: Aside | None = None

    @classmethod
    def of(cls, assignment: AssignmentRow | None, observation: ObservationRow | None) -> "Subject":
        if observation is None:
            assert assignment is not None
            return cls(assignment.sequence, assignment, None, assignment.arm, None)
        row = observation
        return cls(
            row.subject, assignment, row, row.arm, row.reward, metrics=values_of(row.metrics)
        )

    def take(self, post: Post, adding: Adding) -> None:
        if isinstance(post, ObservationRow):
            self.observation = post
        else:
            self.events = [*self.events, post]
        self._add(post, adding)

    def amend(self, correction: CorrectionRow) -> None:
        """A correction holds the whole state of its subject."""
        assert correction.arm is not None
        self.arm, self.reward, self.void = correction.arm, correction.reward, correction.void
        self.metrics, self.correction = values_of(correction.metrics), correction

    def replay(
        self, events: Sequence[EventRow], correction: CorrectionRow | None, adding: Adding
    ) -> None:
        """Start from the last correction, and add what was posted after it."""
        self.events, self.reward, self.metrics = events, None, {}
        if correction is not None:
            self.amend(correction)
        for post in self.posts:
            if correction is None or post.sequence > correction.sequence:
                self._add(post, adding)

    def _add(self, post: Post, adding: Adding) -> None:
        if post.reward is not None:
            self.reward = combined(adding.reward, self.reward, post.reward)
        if post.metrics is not None:
            self.metrics = dict(self.metrics) | {
                name: combined(adding.of(name), self.metrics.get(name), value)
                for name, value in values_of(post.metrics).items()
            }

    @property
    def posts(self) -> list[Post]:
        first: list[Post] = [] if self.observation is None else [self.observation]
        return sorted([*first, *self.events], key=attrgetter("sequence"))

    @property
    def failure(self) -> EventRow | None:
        """The post with no value, which says that an evaluation failed, unless a reward stands."""
        if self.reward is not None or not self.events:
            return None
        return next((row for row in self.events if is_failure(row)), None)

    def post_named(self, identifier: str) -> Post | None:
        return next((post for post in self.posts if observation_id(post) == identifier), None)

    @property
    def origin(self) -> AssignmentRow | Post:
        return self.assignment or self.observation or self.events[0]

    @property
    def unit(self) -> str | None:
        return None if self.assignment is None else self.assignment.unit

    @property
    def covariate(self) -> float | None:
        return None if self.assignment is None else self.assignment.covariate

    @property
    def segments(self) -> str | None:
        return None if self.assignment is None else self.assignment.segments

    @property
    def assignment_id(self) -> str | None:
        return None if self.assignment is None else assignment_id(self.assignment)

    @property
    def observation_id(self) -> str | None:
        return None if self.observation is None else observation_id(self.observation)


def is_failure(row: Post) -> bool:
    return row.reward is None and row.metrics is None


def assignment_id(row: AssignmentRow) -> str:
    """The random token tells it from the same number in another experiment or a lost history."""
    return f"{row.sequence}-{row.token}"


def observation_id(row: Post) -> str:
    return row.id or f"obs-{row.subject}-{row.experiment:x}"


def correction_id(sequence: int) -> str:
    return f"correction-{sequence}"


def values_of(text: str | None) -> dict[str, float]:
    return {} if text is None else from_json(text)


def values_text(metrics: Mapping[str, float] | None) -> str | None:
    if not metrics:
        return None
    return to_json({name: float(value) for name, value in metrics.items()}).decode()
