"""The 3+3 design (as in Korn and others, 1994)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field, StrictBool

from trackstop.kinds.trial.dosing.base import DoseRule
from trackstop.kinds.trial.dosing.outcomes import Outcomes, at_dose, highest
from trackstop.kinds.trial.dosing.protocol import CONVERGED, Protocol, Step
from trackstop.kinds.trial.dosing.tables import DecisionRow
from trackstop.stats.numerics.arrays import Array
from trackstop.stats.values import Count

FEW, FULL = 3, 6


class ThreePlusThree(DoseRule):
    """Treat threes, and stop below the first dose with two toxicities. It ignores the target."""

    rule: Literal["three_plus_three"] = "three_plus_three"
    cohort_size: Annotated[Count, Field(ge=FEW, le=FEW)] = FEW
    """Always 3."""
    deescalate: StrictBool = False
    """After a dose fails, bring the dose below it up to six patients before selecting it."""

    def check_budget(self, budget: int | None) -> None:
        """It ends by itself, so it needs none."""
        super().check_budget(budget or 1)

    def _protocol(self, **shared: Any) -> Protocol:
        shared["max_patients"] = shared["max_patients"] or FULL * shared["doses"]
        return ThreePlusThreeProtocol(deescalate=self.deescalate, **shared)


@dataclass(frozen=True, kw_only=True)
class ThreePlusThreeProtocol(Protocol):
    deescalate: bool

    title: ClassVar[str] = "3+3"
    is_enumerable: ClassVar[bool] = True

    def size(self, enrolled: Array, dose: Array) -> Array:
        here = at_dose(enrolled, dose).astype(int)
        return np.where(here < FULL, FEW - here % FEW, FEW)

    def too_toxic(self, data: Outcomes, dose: Array | None) -> Array:
        return data.toxicities >= 2

    def _passed(self, data: Outcomes) -> Array:
        enough = data.patients >= np.where(data.toxicities > 0, FULL, FEW)
        return enough & ~self.too_toxic(data, None)

    def _move(
        self, data: Outcomes, dose: Array, ceiling: Array, latest: Array
    ) -> tuple[Array, Array]:
        passed, top = self._passed(data), np.maximum(ceiling - 1, 0)
        wanted = np.minimum(dose + at_dose(passed, dose), top)
        ends = (dose >= top) & at_dose(passed, top)
        if self.deescalate:
            ends &= (ceiling == self.doses) | (at_dose(data.patients, top) >= FULL)
        return wanted, CONVERGED * ends

    def _select(self, data: Outcomes, surviving: Array) -> Array:
        return highest(self._passed(data) & surviving)

    def estimates(self, data: Outcomes) -> Array:
        return np.full(data.patients.shape, np.nan)

    def why(self, data: Outcomes, dose: int, step: Step, names: Sequence[str]) -> str:
        cleared = step.dose[0] > dose
        verdict = "clears that dose" if cleared else "calls for more patients there"
        return f"{self.seen(data, dose, names)}, which {verdict}."

    def in_words(self, names: Sequence[str]) -> list[str]:
        below = (
            "Select the dose below once it has six patients with at most one toxicity; if it has "
            "only three, treat three more there and apply these rules again."
            if self.deescalate
            else "Stop, and select the dose below."
        )
        return [
            "With no toxicity in three or more patients, or one in six or more, go up one level. "
            "At the highest dose, stop and select it.",
            "With one toxicity in fewer than six, bring the same dose up to six patients.",
            f"With two or more toxicities the dose fails. {below}",
            "If the lowest dose fails, stop and select none.",
        ]

    def table(self) -> list[DecisionRow]:
        return [
            DecisionRow(
                patients=patients,
                escalate_at_most=most,
                deescalate_at_least=2,
                eliminate_at_least=2,
            )
            for patients, most in ((FEW, 0), (FULL, 1))
        ]
