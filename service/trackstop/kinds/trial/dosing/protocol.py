"""A dose rule applied to one trial: what every rule decides, and the safety that all share.

Doses are positions, and arrays have a row for each run. A `ceiling` is the position of the lowest
eliminated dose, or the number of doses when none is eliminated.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Literal, NamedTuple, Self

import numpy as np

from trackstop.kinds.trial.dosing.backfill import Backfill
from trackstop.kinds.trial.dosing.outcomes import Outcomes, at_dose, highest, lowest
from trackstop.kinds.trial.dosing.tables import Boundaries, DecisionRow, DesirabilityRow, PendingRow
from trackstop.stats.numerics.arrays import Array

Cut = Literal["certain", "eliminated", "eager"]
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


@dataclass(frozen=True, kw_only=True)
class Protocol(ABC):
    """`step` decides after each cohort, `cuts` says whether a part-filled cohort ends early,
    `lowered` eliminates doses, and `select` gives the recommendation.

    A rule writes `too_toxic`, `_move` and `_select`. Whatever they say, no step leads to a dose
    that is eliminated or closed, skips an untried dose, or leaves too few evaluated patients below.
    """

    target: float
    doses: int
    start: int
    cohort_size: int
    min_patients: int
    max_patients: int
    cut: Cut
    min_evaluable: int
    window: float | None
    """The days for which a patient is followed before "no toxicity" is known."""
    sentinel: float | None
    """The days between a dose's first patient and its second."""
    backfill: Backfill | None = None
    cap: int | None = None
    """The lowest dose that an amendment has closed together with all above it."""
    retired: frozenset[int] = frozenset()
    """The doses that an amendment has closed, while higher ones stayed open."""

    title: ClassVar[str]
    is_timed: ClassVar[bool] = False
    """Whether it enrols while earlier cohorts are in follow-up."""
    weighs_response: ClassVar[bool] = False
    """Whether a patient is awaited until the response is known too."""
    is_enumerable: ClassVar[bool] = False
    """Whether a trial has so few paths that all of them can be added up."""
    fitting_work: ClassVar[int] = 0
    """What its model adds to the cost of simulating a patient, where a dose costs 1."""

    def counted(self, data: Outcomes) -> Outcomes:
        """What decisions rest on. Only a rule that goes on without them sees pending patients."""
        return data if self.is_timed or self.backfill else data.known()

    def with_dose(self, level: int) -> Self:
        """With a new dose at this position."""
        cap = None if self.cap is None else self.cap + (self.cap >= level)
        retired = frozenset(dose + (dose >= level) for dose in self.retired)
        start = self.start + (self.start >= level)
        return replace(self, doses=self.doses + 1, start=start, cap=cap, retired=retired)

    def open_doses(self, ceiling: Array) -> Array:
        return np.asarray((np.arange(self.doses) < ceiling[:, None]) & ~self._is_retired)

    @cached_property
    def _is_retired(self) -> Array:
        return np.isin(np.arange(self.doses), list(self.retired))

    def size(self, enrolled: Array, dose: Array) -> Array:
        """The patients of the next cohort, if it is at this dose and the budget allows."""
        return np.full(len(dose), self.cohort_size)

    @abstractmethod
    def too_toxic(self, data: Outcomes, dose: Array | None) -> Array:
        """The doses that these outcomes rule out. `dose` is the current one, until the end."""

    def lowered(self, ceiling: Array, data: Outcomes, dose: Array | None = None) -> Array:
        """The ceiling once every dose that is now too toxic has gone, with all above it."""
        first = lowest(self.too_toxic(data, dose))
        ceiling = ceiling if self.cap is None else np.minimum(ceiling, self.cap)
        return np.minimum(ceiling, np.where(first < 0, self.doses, first))

    def step(self, data: Outcomes, dose: Array, ceiling: Array, latest: Array) -> Step:
        """The decision after a cohort at `dose`, of which the share `latest` had a toxicity."""
        ceiling = self.lowered(ceiling, data, dose)
        wanted, ending = self._move(data, dose, ceiling, latest)
        may_rise = self._may_rise(data, dose)
        following = np.maximum(np.minimum(wanted, np.minimum(dose + may_rise, ceiling - 1)), 0)
        if self.retired:
            following = self._past_retired(data, dose, following, ceiling)
            ceiling = np.where(self.open_doses(ceiling).any(axis=1), ceiling, 0)
        enrolled = data.budgeted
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

    def _may_rise(self, data: Outcomes, dose: Array) -> Array:
        return np.asarray(at_dose(data.patients, dose) >= self.min_evaluable)

    def _past_retired(self, data: Outcomes, dose: Array, wanted: Array, ceiling: Array) -> Array:
        """A closed dose is passed on the way down, and on the way up only to a tried dose."""
        is_open, levels = self.open_doses(ceiling), np.arange(self.doses)
        below = highest(is_open & (levels <= wanted[:, None]))
        above = np.maximum(lowest(is_open & (levels >= wanted[:, None])), 0)
        rises = (wanted > dose) & (above >= wanted) & (at_dose(data.patients, above) > 0)
        return np.where(rises | (below < 0), above, below)

    def cuts(
        self, data: Outcomes, dose: Array, ceiling: Array, latest: Array, room: Array
    ) -> Array:
        """Whether the cohort at `dose` takes nobody else, although it has this much room."""
        if self.cut == "eager":
            return self.step(self.counted(data), dose, ceiling, latest).leaves(dose)
        best = data.at_best(dose, room)
        ends: Array = dose >= self.lowered(ceiling, best, dose)
        if self.cut == "certain":
            ends |= self.pooled_limit(best, dose) < dose
            if len(runs := np.flatnonzero(~ends & (at_dose(data.toxicities, dose) >= 2))):
                ends[runs] = self._goes_down(best[runs], dose[runs], ceiling[runs])
        return ends

    def _goes_down(self, best: Outcomes, dose: Array, ceiling: Array) -> Array:
        """Whether even the best end of the cohort leads to a lower dose."""
        return np.asarray(self.step(best, dose, ceiling, 0.0 * dose).dose < dose)

    def pooled_limit(self, data: Outcomes, dose: Array) -> Array:
        """The highest next dose that the outcomes at lower doses allow."""
        return np.full(len(dose), self.doses)

    def _waits(self, data: Outcomes, step: Step, dose: Array) -> Array:
        """For a timed rule, why this step must wait for more follow-up."""
        return step.waits

    def select(self, data: Outcomes, ceiling: Array) -> Array:
        """Each run's recommended dose, or −1.

        Every known outcome may still eliminate a dose. Nor is a dose selected if the trial would
        leave it because of the toxicities at lower doses, which smoothing the rates can hide.
        """
        ceiling = self.lowered(ceiling, data)
        while True:
            chosen = self._select(data, self.open_doses(ceiling))
            chosen = np.where((ceiling > 0) & data.patients.any(axis=1), chosen, -1)
            is_too_high = self.pooled_limit(data, np.maximum(chosen, 0)) < chosen
            if not is_too_high.any():
                return chosen
            ceiling = np.where(is_too_high, chosen, ceiling)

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
        """The rule's own steps, as a protocol states them. `conduct.all_rules` adds the rest."""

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
