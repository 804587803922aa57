"""BOIN12, which weighs response against toxicity (Lin, Zhou, Yan, Li and Yuan, 2020).

It never continues at, moves to or selects a dose that is inadmissible.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field, StrictBool

from trackstop.kinds.trial.dosing.backfill import POOLING, pooled_limit
from trackstop.kinds.trial.dosing.base import Cutoff, DoseRule, Rate
from trackstop.kinds.trial.dosing.estimates import chance_above, isotonic
from trackstop.kinds.trial.dosing.outcomes import (
    Outcomes,
    at_dose,
    highest,
    lowest,
    possible_results,
)
from trackstop.kinds.trial.dosing.protocol import CONVERGED, NO_ACCEPTABLE_DOSE, TIE, Protocol, Step
from trackstop.kinds.trial.dosing.rules.boin import boundaries_for
from trackstop.kinds.trial.dosing.tables import Boundaries, DesirabilityRow
from trackstop.stats.numerics.arrays import Array
from trackstop.stats.values import Count, Number

SETTLED, EXPLORE = 6, 9
Utility = Annotated[Number, Field(ge=0, le=100)]


class Boin12(DoseRule):
    """Find the dose with the best balance of response and toxicity. `goal.target` is the highest
    acceptable toxicity rate."""

    rule: Literal["boin12"] = "boin12"
    min_response: Rate = 0.25
    """The lowest acceptable response rate."""
    utility_neither: Utility = 40
    """Of no response and no toxicity. A response alone is worth 100, and a toxicity alone 0."""
    utility_both: Utility = 60
    """Of a response with a toxicity."""
    toxicity_cutoff: Cutoff = 0.95
    """Eliminate a dose and all above it when it is too toxic with this probability."""
    futility_cutoff: Cutoff = 0.9
    """Rule a dose out when its response rate is too low with this probability."""
    converge_at: Annotated[Count, Field(ge=1)] | None = None
    """End the trial when any dose has this many patients."""
    pool_conflicts: StrictBool = True
    """When a lower dose looks more toxic than the current one, as it may after a backfill, a late
    toxicity or a correction, decide on their pooled outcomes."""

    def _protocol(self, **shared: Any) -> Protocol:
        return Boin12Protocol(options=self, **shared)


@dataclass(frozen=True, kw_only=True)
class Boin12Protocol(Protocol):
    options: Boin12

    title: ClassVar[str] = "BOIN12"
    weighs_response: ClassVar[bool] = True

    @cached_property
    def limits(self) -> Boundaries:
        return boundaries_for(self.target)

    @cached_property
    def _utilities(self) -> Array:
        """As shares of the best, by toxicity and then by response."""
        return np.array([[self.options.utility_neither, 100], [0, self.options.utility_both]]) / 100

    def _mean_utility(self, toxicity: Any, response: Any) -> Any:
        (neither, alone), (_, both) = self._utilities
        spared = neither * (1 - response) + alone * response
        return (1 - toxicity) * spared + toxicity * response * both

    def _earned(self, data: Outcomes) -> tuple[Array, Array]:
        return (data.joint * self._utilities).sum(axis=(2, 3)), data.joint.sum(axis=(2, 3))

    def desirability(self, data: Outcomes) -> Array:
        least = self._mean_utility(self.target, self.options.min_response)
        return chance_above((1 + least) / 2, *self._earned(data))

    def _chance_futile(self, data: Outcomes) -> Array:
        assessed = data.joint.sum(axis=(2, 3))
        return 1 - chance_above(self.options.min_response, data.responses, assessed)

    def too_toxic(self, data: Outcomes, dose: Array | None) -> Array:
        above = chance_above(self.target, data.toxicities, data.patients + data.unfilled)
        return (data.patients > 0) & (above >= self.options.toxicity_cutoff)

    def futile(self, data: Outcomes) -> Array:
        unlikely = self._chance_futile(data) >= self.options.futility_cutoff
        return data.joint.any(axis=(2, 3)) & unlikely

    def alarming(self, data: Outcomes) -> Array:
        return data.toxicities / np.maximum(data.patients, 1) >= self.limits.deescalation

    def _goes_down(self, best: Outcomes, dose: Array, ceiling: Array) -> Array:
        """The responses still to come are unknown, so only toxicity makes going down certain."""
        lower = self.open_doses(np.minimum(ceiling, dose)) & ~self.futile(best)
        return np.asarray(at_dose(self.alarming(best), dose) & lower.any(axis=1))

    def pooled_limit(self, data: Outcomes, dose: Array) -> Array:
        """It may go up from a dose between the boundaries, so only a worse one is a conflict."""
        conflicts = self.alarming(data) & self.options.pool_conflicts
        return pooled_limit(self.limits, data.toxicities, data.patients, dose, conflicts)

    def _move(
        self, data: Outcomes, dose: Array, ceiling: Array, latest: Array
    ) -> tuple[Array, Array]:
        levels, ceiling = (
            np.arange(self.doses),
            np.minimum(ceiling, self.pooled_limit(data, dose) + 1),
        )
        admissible, rise = (levels < ceiling[:, None]) & ~self.futile(data), levels - dose[:, None]
        patients = at_dose(data.patients, dose)
        rate = at_dose(data.toxicities, dose) / np.maximum(patients, 1)
        retreats = (rate >= self.limits.deescalation) | (dose >= ceiling)
        untried_above = (admissible & (rise == 1) & (data.patients == 0)).any(axis=1)
        below = highest(admissible & (rise < 0))
        below = np.where(below < 0, highest(admissible & (rise == 0)), below)

        cautious = (rate > self.limits.escalation) & (patients >= SETTLED)
        candidates = admissible & (rise >= -1) & (rise <= ~cautious[:, None])
        best = _best(self.desirability(data), candidates)
        wanted = np.select(
            [retreats, (patients >= EXPLORE) & untried_above, cautious],
            [below, dose + 1, lowest(best)],
            highest(best),
        )
        enough = data.patients.max(axis=1) >= (self.options.converge_at or np.inf)
        return wanted, np.select([wanted < 0, enough], [NO_ACCEPTABLE_DOSE, CONVERGED])

    def estimates(self, data: Outcomes) -> Array:
        return isotonic(data.toxicities / np.maximum(data.patients, 1), 1.0 * (data.patients > 0))

    def _select(self, data: Outcomes, surviving: Array) -> Array:
        tried = data.patients > 0
        tolerated = highest(_best(-np.abs(self.estimates(data) - self.target), tried))
        allowed = surviving & ~self.futile(data) & (np.arange(self.doses) <= tolerated[:, None])
        earned, assessed = self._earned(data)
        return lowest(_best((1 + earned) / (2 + assessed), allowed & (assessed > 0)))

    def right_doses(self, toxicity: Array, response: Array) -> tuple[Array, Array]:
        overdose = toxicity > self.target + TIE
        acceptable = ~overdose & (response >= self.options.min_response - TIE)
        return _best(self._mean_utility(toxicity, response)[None], acceptable[None])[0], overdose

    def figures(self, data: Outcomes) -> dict[str, Array]:
        earned, assessed = self._earned(data)
        return {
            "chance_too_toxic": chance_above(self.target, data.toxicities, data.patients),
            "chance_futile": self._chance_futile(data),
            "desirability": self.desirability(data),
            "utility": np.where(assessed > 0, 100 * (1 + earned) / (2 + assessed), np.nan),
        }

    def why(self, data: Outcomes, dose: int, step: Step, names: Sequence[str]) -> str:
        following, limit = int(step.dose[0]), self.limits.deescalation
        seen = f"{self.seen(data, dose, names)} and {data.responses[0, dose]:.0f} responded"
        if self.alarming(data)[0, dose]:
            stuck = ", but no lower dose is admissible" * (following == dose)
            return f"{seen}: toxicity has reached the boundary of {limit:.1%}{stuck}."
        if data.patients[0, dose] >= EXPLORE and not data.patients[0, following]:
            return f"{seen}, and after {EXPLORE} patients the untried dose above is explored."
        return f"{seen}, and “{names[following]}” is the most desirable of the doses within reach."

    def in_words(self, names: Sequence[str]) -> list[str]:
        options, low, high = self.options, self.limits.escalation, self.limits.deescalation
        least = self._mean_utility(self.target, options.min_response)
        early = f"End early when any dose has {options.converge_at} patients."
        return [
            "Await each patient's toxicity and response. A response alone is worth 100, both "
            f"{options.utility_both:g}, neither {options.utility_neither:g} and a toxicity alone "
            "0. A dose's desirability is the probability that its mean utility exceeds "
            f"{50 * (1 + least):.1f}.",
            f"A tried dose is inadmissible, with all above it, if its toxicity rate exceeds "
            f"{self.target:g} with a probability of at least {options.toxicity_cutoff:g}. It is "
            f"inadmissible by itself if its response rate is below {options.min_response:g} with a "
            f"probability of at least {options.futility_cutoff:g}.",
            f"If the current dose is too toxic, or its toxicity rate is at least {high:.3f}, go to "
            "the highest admissible dose below it. Failing that, stay if it is admissible.",
            f"Otherwise, go up if it has {EXPLORE} or more patients and the dose above is untried "
            "and admissible.",
            "Otherwise, take the most desirable admissible dose among the current one and its "
            f"neighbours, the higher on a tie. With a rate above {low:.3f} in {SETTLED} or more "
            "patients, leave out the dose above and take the lower on a tie.",
            *([POOLING] if options.pool_conflicts else []),
            "If these rules give no dose, stop and select none.",
            *([early] if options.converge_at else []),
            "Find the tried dose whose isotonic toxicity estimate is nearest the limit. Select, "
            "among the tried and admissible doses up to it, the one with the highest posterior "
            "mean utility.",
        ]

    def boundaries(self) -> Boundaries:
        return self.limits

    def desirability_table(self) -> list[DesirabilityRow]:
        """Up to nine patients, as published, or one cohort if that is larger and still legible."""
        sizes = range(0, min(max(EXPLORE, self.cohort_size), 2 * EXPLORE) + 1, self.cohort_size)
        adds_up = abs(self.options.utility_neither + self.options.utility_both - 100) < TIE
        found: dict[tuple[int, int, int, int | None], Array] = {}
        for size in sizes:
            for joint in possible_results(size, responses=True):
                counts = size, int(joint[1].sum()), int(joint[:, 1].sum())
                found[*counts, None if adds_up else int(joint[1, 1])] = joint
        data = Outcomes.none(len(found), 1).plus(0, np.array(list(found.values())))
        admissible = ~(self.too_toxic(data, None) | self.futile(data))[:, 0]
        scores = self.desirability(data)[:, 0]
        ordered = np.sort(scores[admissible])
        ranks = (ordered.searchsorted(scores - TIE) + ordered.searchsorted(scores + TIE) + 1) / 2
        return [
            DesirabilityRow(
                patients=n, toxicities=y, responses=e, both=both, rank=rank if usable else None
            )
            for (n, y, e, both), rank, usable in zip(found, ranks, admissible, strict=True)
        ]


def _best(scores: Array, among: Array) -> Array:
    scores = np.where(among, scores, -np.inf)
    return among & (scores >= scores.max(axis=1, keepdims=True) - TIE)
