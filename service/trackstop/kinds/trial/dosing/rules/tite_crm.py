"""CRM in which a pending patient counts by their follow-up (Cheung and Chappell, 2000)."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np

from trackstop.kinds.trial.dosing.base import MOST_TIMED_PATIENTS, CohortSize, Days, PendingShare
from trackstop.kinds.trial.dosing.outcomes import Outcomes
from trackstop.kinds.trial.dosing.protocol import (
    LOWEST_IN_DOUBT,
    OVERDUE,
    TOO_MANY_PENDING,
    Protocol,
    Step,
    too_many_pending,
)
from trackstop.kinds.trial.dosing.rules.crm import CrmOptions, CrmProtocol
from trackstop.stats.numerics.arrays import Array


class TiteCrm(CrmOptions):
    """CRM that enrols while earlier patients are still in follow-up (Cheung and Chappell, 2000)."""

    rule: Literal["tite_crm"] = "tite_crm"
    cohort_size: CohortSize = 1
    """The patients treated between two decisions."""
    window_days: Days
    """How long each patient is followed for a toxicity."""
    max_pending: PendingShare | None = None
    """Suspend enrolment while more than this share of the current dose's patients is pending."""

    most_patients: ClassVar[int] = MOST_TIMED_PATIENTS

    def _protocol(self, **shared: Any) -> Protocol:
        return TiteCrmProtocol(options=self, skeleton=self.skeleton or (), **shared)


@dataclass(frozen=True, kw_only=True)
class TiteCrmProtocol(CrmProtocol):
    options: TiteCrm

    title: ClassVar[str] = "TITE-CRM"
    is_timed: ClassVar[bool] = True

    def _move(
        self, data: Outcomes, dose: Array, ceiling: Array, latest: Array
    ) -> tuple[Array, Array]:
        return self.model_dose(data), 0 * dose

    def _waits(self, data: Outcomes, step: Step, dose: Array) -> Array:
        """Longer follow-up can reverse the safety rule, so with anyone pending it only suspends.

        To the model, a whole window's follow-up is the same as no toxicity, so it cannot go on
        while an outcome is overdue.
        """
        share = self.options.max_pending
        crowded = too_many_pending(data, dose, 1 if share is None else share)
        doubt = data.pending.any(axis=1) & self.lowest_too_toxic(data)
        causes = [step.ceiling == 0, doubt, (data.followed >= 1).any(axis=1), crowded]
        return np.select(causes, [0, LOWEST_IN_DOUBT, OVERDUE, TOO_MANY_PENDING])

    def _further_words(self) -> list[str]:
        share = self.options.max_pending
        rules = [
            f"A patient is pending until a toxicity, or until {self.window:g} days of follow-up "
            "are confirmed, and meanwhile is weighted by the share of those days completed. The "
            "model is fitted again at each arrival.",
            "Suspend enrolment while any outcome is missing after its window has ended.",
            "While anyone is pending, the safety stop suspends enrolment instead. The selection "
            "waits for all follow-up to end.",
        ]
        if share is not None:
            rules.append(
                f"Suspend enrolment while more than {share:.0%} of the current dose's patients "
                "are pending."
            )
        return rules
