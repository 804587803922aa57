"""A trial's patients, and their outcomes as they stood at any time."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import NamedTuple

import numpy as np

from trackstop.kinds.trial.dosing.ladder import Ladder
from trackstop.kinds.trial.dosing.outcomes import Outcomes
from trackstop.kinds.trial.dosing.protocol import Protocol
from trackstop.stats.numerics.arrays import Array


class Patient(NamedTuple):
    """One who can be evaluated. Times are in days."""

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
    """From when the toxicity was known. It is −∞ for someone treated at an unknown earlier time."""
    number: int = 0
    """The number of the record that enrolled them."""


@dataclass(frozen=True)
class Course:
    """All that the rules read of a trial."""

    patients: Sequence[Patient]
    closed: Collection[int] = ()
    """The cohorts that take nobody else, whatever their size."""
    backfill: Collection[int] = ()
    converged: bool = False
    """Whether enrolment has ended before follow-up did, whatever that follow-up shows."""
    now: float = 0.0
    last_news: int = 0
    """The number of the last record that was a toxicity or a correction."""
    reviewed: bool = False
    """Whether a review has let the trial go on after two toxicities in two at the dose that is
    now the lowest."""
    earlier: Sequence[Ladder] = ()
    """The lists of doses that amendments have replaced, oldest first."""
    not_evaluable: Sequence[Patient] = ()
    """They were treated, so each can be a dose's sentinel. Nothing else counts them."""


class Group(NamedTuple):
    """A cohort's patients. `end` counts them with all before them."""

    number: int
    members: list[Patient]
    end: int

    @property
    def dose(self) -> int:
        """The dose that most were given; the lowest on a tie."""
        if len(self.members) == 1:
            return self.members[0].given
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
                (each.given, each.toxicity, each.response, each.started, each.known, each.cohort)
                for each in ordered
            ],
            dtype=float,
        ).reshape(-1, 6)
        given, self._toxicity, self._response, self._started, self._known, cohort = columns.T
        self._given = given.astype(int)
        self._is_extra = np.isin(cohort, list(course.backfill) if protocol.backfill else [])
        missing = np.isnan(self._toxicity) | (np.isnan(self._response) & protocol.weighs_response)
        self.awaited = int(missing.sum())
        self._holding = np.cumsum([False, *missing & ~self._is_extra])

    def awaits(self, patient: Patient) -> bool:
        needs_response = self._protocol.weighs_response and patient.response is None
        return patient.toxicity is None or needs_response

    def holding(self, first: int) -> int:
        """How many of the first patients hold up the next decision of a rule that is not timed."""
        return int(self._holding[first])

    def budgeted(self, first: int) -> int:
        return first - int(self._is_extra[:first].sum())

    def responses(self) -> Array:
        """By dose, shaped (1, doses)."""
        return np.bincount(self._given[self._response == 1], minlength=self._protocol.doses)[None]

    def outcomes(self, first: int, time: float, *, hindsight: bool) -> Outcomes:
        """Of the first patients. With hindsight, an outcome counts whenever it became known."""
        protocol, some = self._protocol, slice(first)
        given, toxicity, response = self._given[some], self._toxicity[some], self._response[some]
        doses, known, followed = protocol.doses, ~np.isnan(toxicity), np.zeros(first)
        if not hindsight:
            known &= (self._known[some] <= time) | ~(self._is_extra[some] | protocol.is_timed)
        if protocol.is_timed and protocol.window:
            followed = (time - self._started[some]) / protocol.window
        data = Outcomes.at(doses, given[None], toxicity[None] == 1, known[None], followed[None])
        data = replace(data, extra=np.array([first - self.budgeted(first)]))
        if not self._protocol.weighs_response:
            return data
        cells = (4 * given + 2 * toxicity + response)[known & ~np.isnan(response)].astype(int)
        return replace(data, joint=np.bincount(cells, minlength=4 * doses).reshape(1, doses, 2, 2))
