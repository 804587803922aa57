"""Where a trial stands: its next dose, its free places, and how it got there."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from trackstop.kinds.trial.dosing.outcomes import Outcomes
from trackstop.kinds.trial.dosing.protocol import Ending, Protocol, Step
from trackstop.kinds.trial.dosing.strays import Strays


class Cohort(NamedTuple):
    number: int
    dose: int
    patients: int
    toxicities: int
    pending: int
    responses: int | None
    backfill: bool
    next_dose: int | None
    """What the rules decided after it; None while it is open, or if they gave no dose."""


class Deviation(NamedTuple):
    cohort: int
    given: int
    allowed: int | Literal["none", "wait", "lower", "sentinel"]
    """What the protocol called for: a dose, the end of the trial, more outcomes first, a dose that
    has been reached and is still open (for a backfill), or the wait after a dose's first
    patient."""


@dataclass
class Standing:
    data: Outcomes
    ceiling: int
    dose: int
    """The next patient's dose, if there are places."""
    cohort: int = 1
    """The next patient's cohort."""
    room: int = 0
    """How many patients that cohort can still take."""
    places: int = 0
    """How many of them may be enrolled now."""
    needs_review: bool = False
    """Whether enrolment is held because of two toxicities in two at the lowest dose."""
    sentinel_until: float | None = None
    """When the wait after the next dose's first patient ends, while it lasts."""
    backfill_dose: int | None = None
    """The dose that a backfill patient would get now."""
    current: int | None = None
    """The dose of the last cohort that was not a backfill."""
    step: Step | None = None
    """The decision from there, once one is due."""
    open: int | None = None
    """That cohort's number, while it is short of its size and has not been closed."""
    leaving: bool = False
    """Whether the rules give nobody else that cohort's dose."""
    too_high: set[int] = field(default_factory=set)
    """The cohorts whose dose the rules gave, but would not give on what is now known."""
    strays: Strays = field(default_factory=Strays)
    awaited: int = 0
    ending: Ending | None = None
    closing: Ending | None = None
    """How the trial is set to end, when its follow-up does."""
    cohorts: list[Cohort] = field(default_factory=list)
    deviations: list[Deviation] = field(default_factory=list)

    def selection(self, protocol: Protocol) -> int | None:
        if self.step is not None and self.step.selects_nothing[0]:
            return None
        data = protocol.counted(self.data)
        dose = int(protocol.select(data, np.array([self.ceiling]))[0])
        return None if dose < 0 else dose

    def selection_ceiling(self, protocol: Protocol) -> int:
        """For choosing a dose, the outcomes of an unfinished cohort eliminate too."""
        data = protocol.counted(self.data)
        return int(protocol.lowered(np.array([self.ceiling]), data)[0])
