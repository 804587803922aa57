"""Where a BOIN trial stands, replayed from its patients in order."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

import numpy as np

from trackstop.core.dosing.base import ENDINGS, Ending, Protocol
from trackstop.core.numerics.arrays import Array


class Patient(NamedTuple):
    cohort: int
    planned: int
    """The dose at enrolment."""
    given: int
    toxicity: float | None
    """None while the outcome is missing."""


class Cohort(NamedTuple):
    number: int
    dose: int
    patients: int
    toxicities: int
    pending: int
    next_dose: int | None
    """What the rules decided after it; None while it is open, or if no dose is safe."""


class Deviation(NamedTuple):
    cohort: int
    given: int
    allowed: int | None
    """The dose that the protocol called for; None if the trial should have been over."""


@dataclass
class Standing:
    patients: Array
    toxicities: Array
    ceiling: int
    dose: int
    """The next patient's dose."""
    cohort: int = 1
    """The next patient's cohort."""
    places: int = 0
    """How many patients may be enrolled now."""
    ending: Ending | None = None
    cohorts: list[Cohort] = field(default_factory=list)
    deviations: list[Deviation] = field(default_factory=list)


def replay(protocol: Protocol, patients: Sequence[Patient]) -> Standing:
    """Apply the rules after each cohort. Patients who cannot be evaluated are left out."""
    treated, toxic = np.zeros((2, 1, protocol.doses))
    standing = Standing(treated[0], toxic[0], protocol.doses, protocol.start)
    ordered = sorted(patients, key=lambda patient: patient.cohort)
    room, missing = protocol.cohort_size, 0
    for number, group in groupby(ordered, key=lambda patient: patient.cohort):
        members = list(group)
        allowed = None if standing.ending == "no_safe_dose" else standing.dose
        for given in sorted({patient.given for patient in members} - {allowed}):
            standing.deviations.append(Deviation(number, given, allowed))
        waiting = np.zeros(treated.shape)
        for patient in members:
            (waiting if patient.toxicity is None else treated)[0, patient.given] += 1
            toxic[0, patient.given] += patient.toxicity or 0
        missing += int(waiting.sum())
        dose = _usual_dose(members)
        room = 0
        if number == ordered[-1].cohort:
            room = min(protocol.cohort_size - len(members), protocol.max_patients - len(ordered))
            room = max(room, 0)
        standing.cohort, standing.ending = number, None

        if room or waiting.any():
            # A dose goes early only if it would go even were all the rest of the cohort spared.
            hoped = treated + waiting
            hoped[0, dose] += room
            certain = toxic * protocol.too_toxic(treated, toxic)
            standing.ceiling = int(protocol.lowered(standing.ceiling, hoped, certain)[0])
            standing.dose = min(dose, members[-1].planned)
            room *= standing.dose < standing.ceiling
        closed = not room and not waiting.any()
        if closed:
            step = protocol.step(treated, toxic, np.array([dose]), np.array([standing.ceiling]))
            standing.dose, standing.ceiling = int(step.dose[0]), int(step.ceiling[0])
            standing.cohort, standing.ending = number + 1, ENDINGS[step.ending[0]]
        if standing.ceiling == 0:
            standing.ending = "no_safe_dose"
        toxicities = int(sum(patient.toxicity or 0 for patient in members))
        decided = standing.dose if closed and standing.ceiling else None
        standing.cohorts.append(
            Cohort(number, dose, len(members), toxicities, int(waiting.sum()), decided)
        )

    if missing and standing.ending != "no_safe_dose":
        standing.ending = None
    if not room and not missing:
        room = protocol.cohort_size
    if standing.ending is None:
        standing.places = max(min(room, protocol.max_patients - len(ordered)), 0)
    return standing


def _usual_dose(members: Sequence[Patient]) -> int:
    """The dose that most of a cohort was given; the lowest on a tie."""
    times = Counter(patient.given for patient in members)
    return min(times, key=lambda dose: (-times[dose], dose))
