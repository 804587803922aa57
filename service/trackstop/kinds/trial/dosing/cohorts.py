"""A trial's patients, and their outcomes as they stood at any time."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import NamedTuple

import numpy as np

from trackstop.kinds.trial.dosing.outcomes import Outcomes
from trackstop.kinds.trial.dosing.protocol import Protocol


class Patient(NamedTuple):
    """One who can be evaluated. Times are in days from now."""

    cohort: int
    planned: int
    """The dose at enrolment."""
    given: int
    toxicity: float | None
    """None while the outcome is missing."""
    response: float | None = None
    asked: bool = False
    """Whether the rules chose the dose."""
    started: float = 0.0
    known: float = -np.inf
    """From when the toxicity was known."""
    overtaken: bool = False
    """Whether anyone's toxicity, or any correction, has been recorded since this enrolment."""


@dataclass(frozen=True)
class Course:
    """All that the rules read of a trial."""

    patients: Sequence[Patient]
    closed: Collection[int] = ()
    """The cohorts that take nobody else, whatever their size."""
    backfill: Collection[int] = ()
    converged: bool = False
    """Whether a timed trial has ended its enrolment, whatever later follow-up shows."""


class Group(NamedTuple):
    """A cohort's patients. `end` counts them with all before them."""

    number: int
    members: list[Patient]
    end: int

    @property
    def dose(self) -> int:
        """The dose that most were given; the lowest on a tie."""
        times = Counter(patient.given for patient in self.members)
        return min(times, key=lambda dose: (-times[dose], dose))

    @property
    def toxicities(self) -> int:
        return int(sum(patient.toxicity or 0 for patient in self.members))

    @property
    def toxic_share(self) -> float:
        known = sum(patient.toxicity is not None for patient in self.members)
        return self.toxicities / max(known, 1)

    @property
    def started(self) -> float:
        return min(patient.started for patient in self.members)


class Register:
    """The patients in the order of their cohorts."""

    def __init__(self, protocol: Protocol, course: Course) -> None:
        self._protocol = protocol
        self.patients = ordered = sorted(course.patients, key=lambda patient: patient.cohort)
        self.groups: list[Group] = []
        for number, members in groupby(ordered, key=lambda patient: patient.cohort):
            listed, before = list(members), self.groups[-1].end if self.groups else 0
            self.groups.append(Group(number, listed, before + len(listed)))
        columns = np.array(
            [
                (each.given, each.toxicity, each.response, each.started, each.known)
                for each in ordered
            ],
            dtype=float,
        ).reshape(-1, 5)
        given, self._toxicity, self._response, self._started, self._known = columns.T
        self._given = given.astype(int)
        self._awaited = np.cumsum([False, *map(self.awaits, ordered)])

    def awaits(self, patient: Patient) -> bool:
        needs_response = self._protocol.weighs_response and patient.response is None
        return patient.toxicity is None or needs_response

    def awaited(self, first: int) -> int:
        """Among the first patients."""
        return int(self._awaited[first])

    def outcomes(self, first: int, time: float, *, hindsight: bool) -> Outcomes:
        """Of the first patients. With hindsight, an outcome counts whenever it became known."""
        given, toxicity, response = (
            self._given[:first],
            self._toxicity[:first],
            self._response[:first],
        )
        doses, window = self._protocol.doses, self._protocol.window
        known, followed = ~np.isnan(toxicity), np.zeros(first)
        if window is not None:
            known &= hindsight | (self._known[:first] <= time)
            followed = (time - self._started[:first]) / window
        data = Outcomes.at(doses, given[None], toxicity[None] == 1, known[None], followed[None])
        if not self._protocol.weighs_response:
            return data
        cells = (4 * given + 2 * toxicity + response)[known & ~np.isnan(response)].astype(int)
        return replace(data, joint=np.bincount(cells, minlength=4 * doses).reshape(1, doses, 2, 2))
