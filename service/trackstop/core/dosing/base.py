"""What every dose rule provides.

Patients and toxicities are shaped (runs, doses). A `ceiling` is the position of the lowest
eliminated dose, or the number of doses when none is eliminated.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field

from trackstop.core.families.base import Family
from trackstop.core.families.bernoulli import Bernoulli
from trackstop.core.goals.base import Goal
from trackstop.core.goals.dose import Dose
from trackstop.core.numerics.arrays import Array
from trackstop.core.question.question import Question
from trackstop.core.question.rules import Sampling
from trackstop.core.reply import ReplyBody
from trackstop.core.values import Count, Name

MOST_DOSES = 100
MOST_PATIENTS = 1_000
TOXICITY_TARGETS = (0.01, 0.7)

Ending = Literal["no_safe_dose", "converged", "budget"]
ENDINGS: tuple[Ending | None, ...] = (None, "no_safe_dose", "converged", "budget")


class Step(NamedTuple):
    dose: Array
    ceiling: Array
    ending: Array
    """A position in ENDINGS."""


class DecisionRow(ReplyBody):
    """What BOIN does at a dose with this many patients, by their number of toxicities."""

    patients: int
    escalate_at_most: int
    deescalate_at_least: int
    eliminate_at_least: int | None


class Boundaries(ReplyBody):
    escalation: float
    """Go up when the observed toxicity rate is at most this."""
    deescalation: float
    """Go down when it is above this."""


@dataclass(frozen=True)
class Protocol(ABC):
    """A dose rule applied to one trial.

    `step` is called after each whole cohort, `lowered` whenever a dose's safety is in question,
    and `select` for the recommendation. No step leads to a dose at or above the ceiling.
    """

    target: float
    doses: int
    start: int
    cohort_size: int
    min_patients: int
    max_patients: int

    @abstractmethod
    def too_toxic(self, patients: Array, toxicities: Array) -> Array:
        """The doses that these outcomes rule out."""

    def lowered(self, ceiling: Array, patients: Array, toxicities: Array) -> Array:
        """The ceiling once every dose that is now too toxic has gone, with all above it."""
        toxic = self.too_toxic(patients, toxicities)
        return np.minimum(ceiling, np.where(toxic.any(axis=1), toxic.argmax(axis=1), self.doses))

    @abstractmethod
    def step(self, patients: Array, toxicities: Array, dose: Array, ceiling: Array) -> Step:
        """The decision after a cohort at `dose` has been evaluated."""

    @abstractmethod
    def estimates(self, patients: Array, toxicities: Array) -> Array:
        """One run's toxicity rates, NaN where there is no estimate."""

    @abstractmethod
    def select(self, patients: Array, toxicities: Array, ceiling: int) -> int | None:
        """One run's recommended dose, below the ceiling."""

    def boundaries(self) -> Boundaries | None:
        """For a rule that moves by the observed rate alone."""
        return None

    def table(self) -> list[DecisionRow] | None:
        """For such a rule, what it does with each number of patients at a dose."""
        return None


class DoseRule(Sampling):
    """The settings of a trial that treats patients in cohorts."""

    rule: str
    cohort_size: Annotated[Count, Field(ge=1, le=100)] = 3
    """The patients treated between two decisions."""
    start: Name | None = None
    """The first cohort's dose. Default: the lowest."""

    usual_stopping: ClassVar[str] = "boin"
    even: ClassVar[bool] = True

    def resolved(self, names: Sequence[str], family: Family, goal: Goal) -> Self:
        if not isinstance(goal, Dose):
            raise ValueError(f"{self.rule} escalates doses, so it needs the dose goal")
        if not isinstance(family, Bernoulli):
            raise ValueError(
                "boin, the default for a dose goal, needs bernoulli toxicities; for other rewards "
                "name a sampling rule such as tracking, which does not protect patients"
            )
        low, high = TOXICITY_TARGETS
        if not low <= goal.target <= high:
            raise ValueError(f"{self.rule} needs a toxicity target from {low} to {high}")
        if len(names) > MOST_DOSES:
            raise ValueError(f"{self.rule} takes at most {MOST_DOSES} doses")
        if self.start is not None and self.start not in names:
            raise ValueError(f"{self.start!r} is not one of the arms")
        return self.model_copy(update={"start": self.start or names[0]})

    def check_budget(self, budget: int | None) -> None:
        if budget is None or budget > MOST_PATIENTS:
            raise ValueError(
                f"a {self.rule} trial needs max_observations, at most {MOST_PATIENTS:,}"
            )

    def check_rounds(self, rounds: str) -> None:
        if rounds == "manual":
            raise ValueError(f"a {self.rule} trial moves in cohorts, not in manual rounds")

    def protocol(self, question: Question, fewest: int, most: int) -> Protocol:
        names, goal = question.names, question.goal
        assert isinstance(goal, Dose)
        start = names.index(self.start or names[0])
        return self._protocol(
            target=goal.target,
            doses=len(names),
            start=start,
            cohort_size=self.cohort_size,
            min_patients=fewest,
            max_patients=most,
        )

    @abstractmethod
    def _protocol(self, **shared: Any) -> Protocol:
        """The rule's own protocol, from the fields that all protocols share."""
