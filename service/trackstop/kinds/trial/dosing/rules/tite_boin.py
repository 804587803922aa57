"""BOIN with patients still in follow-up, by their effective number (Lin and Yuan, 2020)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np

from trackstop.kinds.trial.dosing.base import MOST_TIMED_PATIENTS, Days, PendingShare
from trackstop.kinds.trial.dosing.outcomes import Outcomes
from trackstop.kinds.trial.dosing.protocol import (
    LOWEST_IN_DOUBT,
    TIE,
    TOO_MANY_PENDING,
    Protocol,
    Step,
    too_many_pending,
)
from trackstop.kinds.trial.dosing.rules.boin import BoinOptions, BoinProtocol
from trackstop.kinds.trial.dosing.tables import PendingRow
from trackstop.stats.numerics.arrays import Array

# The table grows with the cube of this.
MOST_TABULATED = 18


class TiteBoin(BoinOptions):
    """BOIN that enrols while earlier patients are still in follow-up (Lin and Yuan, 2020)."""

    rule: Literal["tite_boin"] = "tite_boin"
    window_days: Days
    """How long each patient is followed for a toxicity."""
    max_pending: PendingShare = 0.5
    """Suspend enrolment while more than this share of the current dose's patients is pending."""

    most_patients: ClassVar[int] = MOST_TIMED_PATIENTS

    def _protocol(self, **shared: Any) -> Protocol:
        return TiteBoinProtocol(options=self, **shared)


@dataclass(frozen=True, kw_only=True)
class TiteBoinProtocol(BoinProtocol):
    options: TiteBoin

    title: ClassVar[str] = "TITE-BOIN"
    is_timed: ClassVar[bool] = True

    def _effective(self, data: Outcomes) -> Array:
        effective = data.patients.copy()
        np.add.at(effective, (np.arange(len(effective))[:, None], data.followed_at), data.followed)
        return effective

    def too_toxic(self, data: Outcomes, dose: Array | None) -> Array:
        """Until the end, `extra_safe` applies only while the trial is at the lowest dose."""
        toxic = super().too_toxic(data, dose)
        if dose is None:
            return toxic
        usual = self._exceeds(data.enrolled + data.unfilled, data.toxicities)
        return np.where(dose[:, None] == 0, toxic, usual)

    def _waits(self, data: Outcomes, step: Step, dose: Array) -> Array:
        stuck = (dose == 0) & self.alarming(data)[:, 0] & (data.pending[:, 0] > 0)
        crowded = too_many_pending(data, dose, self.options.max_pending)
        causes = [dose >= step.ceiling, stuck & (crowded | (step.ending == 0)), crowded]
        return np.select(causes, [0, LOWEST_IN_DOUBT, TOO_MANY_PENDING])

    def figures(self, data: Outcomes) -> dict[str, Array]:
        return super().figures(data) | {"effective_patients": self._effective(data)}

    def seen(self, data: Outcomes, dose: int, names: Sequence[str]) -> str:
        seen, effective = super().seen(data, dose, names), self._effective(data)[0, dose]
        if not data.pending[0, dose]:
            return seen
        return f"{seen}, and follow-up so far is worth {effective:.2f} patients"

    def in_words(self, names: Sequence[str]) -> list[str]:
        return [
            f"A patient is pending until a toxicity, or until {self.window:g} days of follow-up "
            "are confirmed. In a dose's toxicity rate, a pending patient counts as the share of "
            "those days completed. For elimination, they count as a whole patient with no "
            "toxicity.",
            f"Suspend enrolment while more than {self.options.max_pending:.0%} of the current "
            "dose's patients are pending, unless that dose is eliminated. Suspend it also while "
            "the lowest dose calls for going down and anyone there is pending.",
            *super().in_words(names),
            "Select only when all follow-up has ended.",
        ]

    def pending_table(self) -> list[PendingRow]:
        most = min(self.max_patients, max(MOST_TABULATED, self.cohort_size))
        sizes = range(self.cohort_size, most + 1, self.cohort_size)
        return [row for patients in sizes for row in self._pending_rows(patients)]

    def _pending_rows(self, patients: int) -> Iterator[PendingRow]:
        """More pending than a count's last row suspends, and more toxicities eliminate."""
        for toxic in range(patients + 1):
            counts: dict[str, Any] = {"patients": patients, "toxicities": toxic}
            if self._exceeds(np.array(patients), np.array(toxic)):
                yield PendingRow(**counts, pending=0, decision="eliminate")
                return
            for pending in range(patients - toxic + 1):
                if pending > self.options.max_pending * patients + TIE:
                    yield PendingRow(**counts, pending=pending, decision="suspend")
                    break
                stay, up = (
                    toxic / boundary - (patients - pending)
                    for boundary in (self.limits.deescalation + TIE, self.limits.escalation)
                )
                yield PendingRow(
                    **counts,
                    pending=pending,
                    decision="up" if up <= 0 else "stay" if stay <= 0 else "down",
                    stay_from=stay if 0 < stay <= pending else None,
                    up_from=up if 0 < up <= pending else None,
                )
