"""One visitor or patient as the records now describe them, and how to find them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from trackstop.storage.queries import Queries
from trackstop.storage.rows import AssignmentRow, CorrectionRow, ObservationRow, SubjectRows

_ASSIGNMENT_ID = re.compile(r"([0-9]{1,15})-[0-9a-f]+")
_OBSERVATION_ID = re.compile(r"obs-([0-9]{1,15})-([0-9a-f]{1,15})")


@dataclass(slots=True)
class Subject:
    number: int
    """The sequence number of the first record about them."""
    assignment: AssignmentRow | None
    observation: ObservationRow | None
    arm: int
    reward: float | None
    void: bool = False
    corrected: bool = False

    @classmethod
    def of(cls, assignment: AssignmentRow | None, observation: ObservationRow | None) -> "Subject":
        if observation is not None:
            number, arm, reward = observation.subject, observation.arm, observation.reward
            return cls(number, assignment, observation, arm, reward)
        assert assignment is not None
        return cls(assignment.sequence, assignment, None, assignment.arm, None)

    def amend(self, correction: CorrectionRow) -> None:
        # A reward that was posted after a pending assignment was moved still stands.
        if self.observation is None or correction.sequence > self.observation.sequence:
            assert correction.arm is not None
            self.arm, self.reward, self.void = correction.arm, correction.reward, correction.void
        self.corrected = True

    @property
    def origin(self) -> AssignmentRow | ObservationRow:
        origin = self.assignment or self.observation
        assert origin is not None
        return origin

    @property
    def unit(self) -> str | None:
        return None if self.assignment is None else self.assignment.unit

    @property
    def assignment_id(self) -> str | None:
        return None if self.assignment is None else assignment_id(self.assignment)

    @property
    def observation_id(self) -> str | None:
        return None if self.observation is None else observation_id(self.observation)


def assignment_id(row: AssignmentRow) -> str:
    """The random token tells it from the same number in another experiment or a lost history."""
    return f"{row.sequence}-{row.token}"


def observation_id(row: ObservationRow) -> str:
    return row.id or f"obs-{row.subject}-{row.experiment:x}"


@dataclass
class Wanted:
    """Ids that commands are about to ask for, so that one query can serve many experiments."""

    assignments: list[tuple[int, int]] = field(default_factory=list)
    units: set[tuple[int, str]] = field(default_factory=set)
    observations: set[tuple[int, str]] = field(default_factory=set)

    def assignment(self, experiment: int, identifier: str) -> None:
        if match := _ASSIGNMENT_ID.fullmatch(identifier):
            self.assignments.append((experiment, int(match[1])))


class Subjects:
    """The subjects that one transaction has seen. Each is loaded once and then changed in place."""

    def __init__(self, queries: Queries) -> None:
        self._queries = queries
        self._by_number: dict[tuple[int, int], Subject] = {}
        self._by_assignment: dict[tuple[int, str], Subject] = {}
        self._by_unit: dict[tuple[int, str], Subject] = {}
        self._by_id: dict[tuple[int, str], Subject] = {}
        self.amended: set[int] = set()
        """The experiments that have corrections. The others are spared a query."""

    def clear(self) -> None:
        for index in (self._by_number, self._by_assignment, self._by_unit, self._by_id):
            index.clear()

    def fetch(self, wanted: Wanted) -> None:
        queries = self._queries
        named = queries.observations("id", wanted.observations)
        made = [
            (experiment, int(match[1]))
            for experiment, identifier in wanted.observations
            if (match := _OBSERVATION_ID.fullmatch(identifier))
        ]
        self.of_observations(named + queries.observations("subject", made))
        self.of(queries.assignments("sequence", wanted.assignments))
        self.of(queries.assignments("unit", wanted.units))

    def of(self, found: Iterable[SubjectRows]) -> list[Subject]:
        """The subjects of rows that were just read, with their corrections applied."""
        subjects: list[Subject] = []
        unchecked: dict[int, dict[int, Subject]] = {}
        for rows in found:
            subject = Subject.of(*rows)
            experiment = subject.origin.experiment
            subjects.append(self._by_number.get((experiment, subject.number), subject))
            if subjects[-1] is subject:
                self.remember(subject)
                if experiment in self.amended:
                    unchecked.setdefault(experiment, {})[subject.number] = subject
        for experiment, fresh in unchecked.items():
            for number, correction in self._queries.corrections(experiment, fresh).items():
                fresh[number].amend(correction)
        return subjects

    def of_observations(self, rows: list[ObservationRow]) -> list[Subject]:
        answers = [(row.experiment, row.subject) for row in rows if row.subject != row.sequence]
        assigned = {
            (row.experiment, row.sequence): row
            for row, _ in self._queries.assignments("sequence", answers)
            if row is not None
        }
        return self.of((assigned.get((row.experiment, row.subject)), row) for row in rows)

    def after(self, experiment: int, sequence: int, limit: int) -> list[Subject]:
        """The next assignments."""
        return self.of(self._queries.assignments_after(experiment, sequence, limit))

    def remember(self, subject: Subject) -> None:
        assignment, observation = subject.assignment, subject.observation
        experiment = subject.origin.experiment
        self._by_number[experiment, subject.number] = subject
        if assignment is not None:
            self._by_assignment[experiment, assignment_id(assignment)] = subject
            if assignment.unit is not None:
                self._by_unit[experiment, assignment.unit] = subject
        if observation is not None and observation.id is not None:
            self._by_id[experiment, observation.id] = subject

    def by_assignment(self, experiment: int, identifier: str) -> Subject | None:
        return self._by_assignment.get((experiment, identifier))

    def by_unit(self, experiment: int, unit: str) -> Subject | None:
        return self._by_unit.get((experiment, unit))

    def by_observation(self, experiment: int, identifier: str) -> Subject | None:
        subject = self._by_id.get((experiment, identifier))
        if subject is None and (match := _OBSERVATION_ID.fullmatch(identifier)):
            subject = self._by_number.get((experiment, int(match[1])))
        return subject if subject and subject.observation_id == identifier else None
