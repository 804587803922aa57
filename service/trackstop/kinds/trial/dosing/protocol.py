"""A dose rule applied to one trial: what every rule decides, and the safety that all share.

Doses are positions, and arrays have a row for each run. A `ceiling` is the position of the lowest
eliminated dose, or the number of doses when none is eliminated.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal, NamedTuple

import numpy as np

from trackstop.kinds.trial.dosing.outcomes import Outcomes, at_dose, lowest
from trackstop.stats.numerics.arrays import Array
from trackstop.stats.reply import ReplyBody

Ending = Literal["no_safe_dose", "converged", "budget", "no_acceptable_dose"]
ENDINGS: tuple[Ending | None, ...] = (
    None,
    "no_safe_dose",
    "converged",
    "budget",
    "no_acceptable_dose",
)
NO_SAFE_DOSE, CONVERGED, BUDGET, NO_ACCEPTABLE_DOSE = range(1, 5)
TOO_MANY_PENDING, LOWEST_IN_DOUBT, OVERDUE = 1, 2, 3
# Numbers that differ by less than this are tied.
TIE = 1e-12
# A rate this many times the target is an overdose: BOIN's own default for one.
OVERDOSE = 1.4


class Step(NamedTuple):
    dose: Array
    ceiling: Array
    ending: Array
    """A position in ENDINGS."""
    waits: Array
    """Why enrolment is suspended, or 0. `dose` is then what the rule leans to."""

    @property
    def selects_nothing(self) -> Array:
        return (self.ending == NO_SAFE_DOSE) | (self.ending == NO_ACCEPTABLE_DOSE)

    def leaves(self, dose: Array) -> Array:
        """Whether the rules would give nobody else this dose, but a lower one or none."""
        return (self.dose < dose) | self.selects_nothing | (self.waits == LOWEST_IN_DOUBT)


class DecisionRow(ReplyBody):
    """What a rule does at a dose with this many patients, by their number of toxicities."""

    patients: int
    escalate_at_most: int
    deescalate_at_least: int
    eliminate_at_least: int | None
    stop_at_lowest_at_least: int | None = None
    """With `extra_safe`: the toxicities at the lowest dose that stop the trial."""


class Boundaries(ReplyBody):
    escalation: float
    """Go up when the observed toxicity rate is at most this."""
    deescalation: float
    """Go down when it is above this."""


class PendingRow(ReplyBody):
    """What TITE-BOIN does with patients pending. Their follow-up is summed, in windows."""

    patients: int
    toxicities: int
    pending: int
    decision: Literal["up", "stay", "down", "eliminate", "suspend"]
    """With no follow-up yet."""
    stay_from: float | None = None
    """The follow-up from which it stays instead."""
    up_from: float | None = None
    """The follow-up from which it goes up instead."""


class DesirabilityRow(ReplyBody):
    """How BOIN12 ranks a dose with these outcomes."""

    patients: int
    toxicities: int
    responses: int
    both: int | None
    """Patients with a toxicity and a response; null where the utilities make it irrelevant."""
    rank: float | None
    """Higher is better. Null if the dose is inadmissible."""


@dataclass(frozen=True)
class Protocol(ABC):
    """`step` is called after each cohort, `lowered` whenever a dose's safety is in question, and
    `select` for the recommendation. A rule writes `too_toxic`, `_move` and `_select`; whatever
    they say, no step leads to an eliminated dose or more than one level up.
    """

    target: float
    doses: int
    start: int
    cohort_size: int
    min_patients: int
    max_patients: int

    title: ClassVar[str]
    weighs_response: ClassVar[bool] = False
    """Whether a patient is awaited until the response is known too."""
    is_enumerable: ClassVar[bool] = False
    """Whether a trial has so few paths that all of them can be added up."""
    fitting_work: ClassVar[int] = 0
    """What its model adds to the cost of simulating a patient, where a dose costs 1."""

    @property
    def window(self) -> float | None:
        """In days, for a timed rule: one that enrols while outcomes are pending."""
        return None

    def size(self, enrolled: Array, dose: Array) -> Array:
        """The patients of the next cohort, if it is at this dose and the budget allows."""
        return np.full(len(dose), self.cohort_size)

    @abstractmethod
    def too_toxic(self, data: Outcomes, dose: Array | None) -> Array:
        """The doses that these outcomes rule out. `dose` is the current one, until the end."""

    def lowered(self, ceiling: Array, data: Outcomes, dose: Array | None = None) -> Array:
        """The ceiling once every dose that is now too toxic has gone, with all above it."""
        first = lowest(self.too_toxic(data, dose))
        return np.minimum(ceiling, np.where(first < 0, self.doses, first))

    def step(self, data: Outcomes, dose: Array, ceiling: Array, latest: Array) -> Step:
        """The decision after a cohort at `dose`, of which the share `latest` had a toxicity."""
        ceiling = self.lowered(ceiling, data, dose)
        wanted, ending = self._move(data, dose, ceiling, latest)
        following = np.maximum(np.minimum(wanted, np.minimum(dose + 1, ceiling - 1)), 0)
        enrolled = data.enrolled.sum(axis=1)
        ending = np.where((ending == CONVERGED) & (enrolled < self.min_patients), 0, ending)
        ending = np.where(ceiling == 0, NO_SAFE_DOSE, ending)
        waits = self._waits(data, Step(following, ceiling, ending, 0 * dose), dose)
        ending = np.where(waits > 0, 0, ending)
        ending = np.where((ending == 0) & (enrolled >= self.max_patients), BUDGET, ending)
        return Step(following, ceiling, ending, waits)

    @abstractmethod
    def _move(
        self, data: Outcomes, dose: Array, ceiling: Array, latest: Array
    ) -> tuple[Array, Array]:
        """The dose that the rule wants next, and its ending or 0."""

    def _waits(self, data: Outcomes, step: Step, dose: Array) -> Array:
        """For a timed rule, why this step must wait for more follow-up."""
        return step.waits

    def select(self, data: Outcomes, ceiling: Array) -> Array:
        """Each run's recommended dose, or −1. Every known outcome may still eliminate."""
        ceiling = self.lowered(ceiling, data)
        chosen = self._select(data, np.arange(self.doses) < ceiling[:, None])
        return np.where((ceiling > 0) & data.patients.any(axis=1), chosen, -1)

    @abstractmethod
    def _select(self, data: Outcomes, surviving: Array) -> Array: ...

    @abstractmethod
    def estimates(self, data: Outcomes) -> Array:
        """The toxicity rates, NaN where there is no estimate."""

    def futile(self, data: Outcomes) -> Array:
        """The doses that are ruled out for too little response."""
        return np.zeros(data.patients.shape, dtype=bool)

    def alarming(self, data: Outcomes) -> Array:
        """For a rule that looks at one dose at a time, those that it would leave downward."""
        return np.zeros(data.patients.shape, dtype=bool)

    def right_doses(self, toxicity: Array, response: Array) -> tuple[Array, Array]:
        """For these true rates, the doses that it is right to select, and the overdoses."""
        distance = np.where(
            toxicity < OVERDOSE * self.target - TIE, np.abs(toxicity - self.target), np.inf
        )
        right = np.isfinite(distance) & (distance <= distance.min() + TIE)
        return right, toxicity > max(self.target, toxicity[right].max(initial=0)) + TIE

    # What people read

    @abstractmethod
    def in_words(self, names: Sequence[str]) -> list[str]:
        """The rules, as a protocol states them."""

    @abstractmethod
    def why(self, data: Outcomes, dose: int, step: Step, names: Sequence[str]) -> str:
        """One run's reason for a step from `dose`, as a sentence."""

    def seen(self, data: Outcomes, dose: int, names: Sequence[str]) -> str:
        toxic, treated = data.toxicities[0, dose], data.enrolled[0, dose]
        return f"{toxic:.0f} of {treated:.0f} had a toxicity at “{names[dose]}”"

    def figures(self, data: Outcomes) -> dict[str, Array]:
        """What else the rule works out for each dose, by the field of `DoseStatus`."""
        return {}

    def fit(self, data: Outcomes) -> dict[str, float] | None:
        """For a rule with a model, one run's posterior."""
        return None

    def cautions(self) -> list[tuple[str, str]]:
        """Warnings about the settings themselves."""
        return []

    def boundaries(self) -> Boundaries | None:
        """For a rule that moves by the observed rate."""
        return None

    def table(self) -> list[DecisionRow] | None:
        """For a rule that moves by the counts at one dose alone."""
        return None

    def pending_table(self) -> list[PendingRow] | None:
        return None

    def desirability_table(self) -> list[DesirabilityRow] | None:
        return None


def too_many_pending(data: Outcomes, dose: Array, share: float) -> Array:
    return at_dose(data.pending, dose) > share * at_dose(data.enrolled, dose) + TIE
