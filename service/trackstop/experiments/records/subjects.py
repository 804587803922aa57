"""Finding visitors and patients by their ids."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from itertools import starmap

from trackstop.design.window import Adding
from trackstop.experiments.records.aside import ASIDE
from trackstop.experiments.records.subject import Subject, assignment_id
from trackstop.storage.queries import Queries
from trackstop.storage.rows import (
    AsideRow,
    EventRow,
    ObservationRow,
    SubjectRows,
)

_ASSIGNMENT_ID = re.compile(r"([0-9]{1,15})-[0-9a-f]+")
_OBSERVATION_ID = re.compile(r"obs-([0-9]{1,15})-([0-9a-f]{1,15})")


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
        self.eventful: dict[int, Adding] = {}
        """Likewise those that have events, and how they add them up."""
        self.with_asides: set[int] = set()
        """Likewise those that have kept something aside for a unit."""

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
        if self.eventful:
            ids = [key for key in wanted.observations if key[0] in self.eventful]
            events = queries.events("id", ids) + queries.events("subject", made)
            self._of_events(events)
        self.of(queries.assignments("sequence", wanted.assignments))
        self.of(queries.assignments("unit", wanted.units))

    def of(self, found: Iterable[SubjectRows]) -> list[Subject]:
        """The subjects of rows that were just read, with their events and corrections."""
        return self._completed(starmap(Subject.of, found))

    def numbered(self, experiment: int, numbers: Collection[int]) -> list[Subject]:
        """The subjects that have these numbers, in any order."""
        queries, keys = self._queries, {(experiment, number) for number in numbers}
        found = self.of(queries.assignments("sequence", keys))
        keys -= {(experiment, subject.number) for subject in found}
        found += self.of_observations(queries.observations("subject", keys))
        return found + self._of_events(queries.events("subject", keys))

    def _of_events(self, events: list[EventRow]) -> list[Subject]:
        """An event belongs to an assignment, or is a subject of its own."""
        alone = [row for row in events if row.subject == row.sequence]
        keys = {(row.experiment, row.subject) for row in events if row.subject != row.sequence}
        own = (Subject(row.subject, None, None, row.arm, None, events=[row]) for row in alone)
        return self._completed(own) + self.of(self._queries.assignments("sequence", keys))

    def _completed(self, found: Iterable[Subject]) -> list[Subject]:
        subjects: list[Subject] = []
        unchecked: dict[int, dict[int, Subject]] = {}
        later = self.amended | self.eventful.keys() | self.with_asides
        for subject in found:
            experiment = (subject.assignment or subject.origin).experiment
            subjects.append(known := self._by_number.get((experiment, subject.number), subject))
            if known is subject:
                self.remember(subject)
                if experiment in later:
                    unchecked.setdefault(experiment, {})[subject.number] = subject
        for experiment, fresh in unchecked.items():
            self._add_later_records(experiment, fresh)
        return subjects

    def _add_later_records(self, experiment: int, fresh: dict[int, Subject]) -> None:
        queries, events = self._queries, defaultdict(list)
        corrections = queries.corrections(experiment, fresh) if experiment in self.amended else {}
        if experiment in self.eventful:
            for row in queries.events("subject", [(experiment, number) for number in fresh]):
                events[row.subject].append(row)
        if experiment in self.with_asides:
            for kept in queries.keyed(
                AsideRow, "subject", [(experiment, number) for number in fresh]
            ):
                fresh[kept.subject].aside = ASIDE.validate_json(kept.content)
        adding = self.eventful.get(experiment, Adding())
        for number in {*corrections, *events}:
            fresh[number].replay(events[number], corrections.get(number), adding)
            self.remember(fresh[number])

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

    def by_time(self, experiment: int, mark: tuple[int, int], limit: int) -> list[Subject]:
        """The assignments that follow a time and sequence number or, with a negative limit, those
        up to it, latest first."""
        return self.of(self._queries.assignments_by_time(experiment, mark, limit))

    def remember(self, subject: Subject) -> None:
        assignment, observation = subject.assignment, subject.observation
        experiment = (assignment or subject.origin).experiment
        self._by_number[experiment, subject.number] = subject
        if assignment is not None:
            self._by_assignment[experiment, assignment_id(assignment)] = subject
            if assignment.unit is not None:
                self._by_unit[experiment, assignment.unit] = subject
        if observation is not None and observation.id is not None:
            self._by_id[experiment, observation.id] = subject
        for event in subject.events:
            if event.id is not None:
                self._by_id[experiment, event.id] = subject

    def by_assignment(self, experiment: int, identifier: str) -> Subject | None:
        return self._by_assignment.get((experiment, identifier))

    def by_unit(self, experiment: int, unit: str) -> Subject | None:
        return self._by_unit.get((experiment, unit))

    def by_unit_among(self, experiments: Iterable[int], unit: str) -> Subject | None:
        return next(filter(None, (self._by_unit.get((each, unit)) for each in experiments)), None)

    def by_observation(self, experiment: int, identifier: str) -> Subject | None:
        subject = self._by_id.get((experiment, identifier))
        if subject is None and (match := _OBSERVATION_ID.fullmatch(identifier)):
            subject = self._by_number.get((experiment, int(match[1])))
        return subject if subject and subject.post_named(identifier) else None
