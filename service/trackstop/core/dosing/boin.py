"""The Bayesian optimal interval design for dose escalation (BOIN; Liu and Yuan, 2015)."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field
from scipy.special import betainc

from trackstop.core.dosing.base import Boundaries, DecisionRow, DoseRule, Protocol, Step
from trackstop.core.numerics.arrays import Array
from trackstop.core.values import Count

FEWEST_TO_ELIMINATE = 3
ELIMINATION_CERTAINTY = 0.95


class Boin(DoseRule):
    """Treat patients in cohorts, and move one dose level at a time (Liu and Yuan, 2015)."""

    rule: Literal["boin"] = "boin"
    max_per_dose: Annotated[Count, Field(ge=1)] | None = None
    """Stop when the current dose has this many patients and would not change."""

    def _protocol(self, **shared: Any) -> Protocol:
        return BoinProtocol(max_per_dose=self.max_per_dose, **shared)


@dataclass(frozen=True)
class BoinProtocol(Protocol):
    max_per_dose: int | None

    @property
    def escalation(self) -> float:
        """λe: go up when the observed rate is at most this."""
        return _boundary(0.6 * self.target, self.target)

    @property
    def deescalation(self) -> float:
        """λd: go down when the observed rate is above this."""
        return _boundary(self.target, 1.4 * self.target)

    def too_toxic(self, patients: Array, toxicities: Array) -> Array:
        above = 1 - betainc(1 + toxicities, 1 + patients - toxicities, self.target)
        return (patients >= FEWEST_TO_ELIMINATE) & (above > ELIMINATION_CERTAINTY)

    def step(self, patients: Array, toxicities: Array, dose: Array, ceiling: Array) -> Step:
        """The decision after a cohort at `dose` has been evaluated."""
        ceiling = self.lowered(ceiling, patients, toxicities)
        here = np.arange(len(dose)), dose
        rate = toxicities[here] / patients[here]
        move = (rate <= self.escalation).astype(int) - (rate > self.deescalation)
        following = np.maximum(np.minimum(dose + move, ceiling - 1), 0)
        treated = patients.sum(axis=1)
        settled = (following == dose) & (patients[here] >= (self.max_per_dose or np.inf))
        endings = [ceiling == 0, settled & (treated >= self.min_patients)]
        ending = np.select([*endings, treated >= self.max_patients], [1, 2, 3])
        return Step(following, ceiling, ending)

    def estimates(self, patients: Array, toxicities: Array) -> Array:
        """One run's isotonic toxicity rates, NaN where nobody was treated."""
        # scipy.optimize takes a noticeable time to import, and only dose trials need it.
        from scipy.optimize import isotonic_regression

        treated = patients > 0
        n, y = patients[treated], toxicities[treated]
        variance = (y + 0.05) * (n - y + 0.05) / ((n + 0.1) ** 2 * (n + 1.1))
        rates = np.full(len(patients), np.nan)
        if treated.any():
            rates[treated] = isotonic_regression((y + 0.05) / (n + 0.1), weights=1 / variance).x
        return rates

    def select(self, patients: Array, toxicities: Array, ceiling: int) -> int | None:
        """One run's treated, surviving dose whose isotonic estimate is closest to the target."""
        rates = self.estimates(patients[:ceiling], toxicities[:ceiling])
        if np.isnan(rates).all():
            return None
        # The slope breaks ties upward below the target and downward above it.
        return int(np.nanargmin(np.abs(rates + 1e-10 * np.arange(1, ceiling + 1) - self.target)))

    def boundaries(self) -> Boundaries:
        return Boundaries(escalation=self.escalation, deescalation=self.deescalation)

    def table(self) -> list[DecisionRow]:
        return [self._row(patients) for patients in range(1, self.max_patients + 1)]

    def _row(self, patients: int) -> DecisionRow:
        toxicities = np.arange(patients + 1)
        toxic = np.flatnonzero(self.too_toxic(patients, toxicities))
        eliminate = int(toxic[0]) if len(toxic) else None
        retreat = int((toxicities / patients <= self.deescalation).sum())
        return DecisionRow(
            patients=patients,
            escalate_at_most=int((toxicities / patients <= self.escalation).sum()) - 1,
            deescalate_at_least=min(retreat, eliminate or retreat),
            eliminate_at_least=eliminate,
        )


def _boundary(lower: float, upper: float) -> float:
    """The observed rate at which two true rates are equally likely."""
    return float(
        np.log((1 - lower) / (1 - upper)) / np.log(upper * (1 - lower) / (lower * (1 - upper)))
    )
