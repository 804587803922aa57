"""Backfilling lower doses while the escalation goes on (BF-BOIN; Zhao and others, 2024)."""

from typing import Annotated

import numpy as np
from pydantic import Field, StrictBool

from trackstop.kinds.trial.dosing.outcomes import Outcomes, at_dose, highest
from trackstop.kinds.trial.dosing.tables import Boundaries
from trackstop.stats.numerics.arrays import Array
from trackstop.stats.part import Part
from trackstop.stats.values import Count

MOST_AT_A_DOSE = 100
POOLING = (
    "If a lower dose's rate calls for more caution than the current dose's, pool the outcomes from "
    "that dose up to the current one. Do not go up unless the pool allows it. If the pool calls "
    "for going down, go to the highest dose up to which it does not, or else below the pool. "
    "Select no dose from which such a pool calls for going down."
)


class Backfill(Part):
    """Treat extra patients at cleared doses. They do not use `max_observations`, and the
    escalation does not wait for their outcomes."""

    cap: Annotated[Count, Field(ge=1, le=MOST_AT_A_DOSE)] = 12
    """A dose takes no backfill once it has this many patients in all."""
    needs_response: StrictBool = True
    """Backfill a dose only after a response at that dose or a lower one."""

    def dose(self, limits: Boundaries, data: Outcomes, responses: Array, allowed: Array) -> Array:
        """The highest of the `allowed` doses that is open for backfill, or −1.

        A dose is closed, with all above it, while its toxicity rate is above the de-escalation
        boundary both alone and pooled with the next dose.
        """
        excess = data.toxicities - limits.deescalation * data.patients
        with_next = excess + np.pad(excess[:, 1:], ((0, 0), (0, 1)))
        safe = ~np.logical_or.accumulate((excess > 0) & (with_next > 0), axis=1)
        active = (responses.cumsum(axis=1) > 0) | (not self.needs_response)
        return highest(allowed & safe & active & (data.patients > 0) & (data.enrolled < self.cap))


def pooled_limit(
    limits: Boundaries, toxicities: Array, patients: Array, dose: Array, conflicts: Array
) -> Array:
    """The highest next dose that is allowed when lower doses look worse than the current one.

    The outcomes from the highest lower dose among the `conflicts` up to the current dose are
    pooled, and the boundaries are applied to the pool. If it calls for going down, the trial goes
    to the highest dose up to which the pool is still acceptable, or else below the pool.
    """
    doses = toxicities.shape[1]
    levels = np.arange(doses)
    first = highest(conflicts & (levels < dose[:, None]))
    if (first < 0).all():
        return np.full(len(dose), doses)
    pool = (levels >= first[:, None]) & (levels <= dose[:, None])
    rates = (toxicities * pool).cumsum(axis=1) / np.maximum((patients * pool).cumsum(axis=1), 1)
    acceptable = highest(pool & (rates <= limits.deescalation))
    limit = np.where(acceptable < 0, np.maximum(first - 1, 0), acceptable)
    return np.where((first < 0) | (at_dose(rates, dose) <= limits.escalation), doses, limit)
