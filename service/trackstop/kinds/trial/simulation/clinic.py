"""What is supposed of a trial's patients, beside their toxicity rates."""

import math
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, StrictBool

from trackstop.kinds.trial.dosing.base import MOST_DOSES, Days, Rate
from trackstop.kinds.trial.dosing.protocol import Protocol
from trackstop.stats.numerics.arrays import Array
from trackstop.stats.part import Part
from trackstop.stats.values import Number

USUAL_WINDOW = 28.0
USUAL_ARRIVALS_IN_WINDOW = 3
# Each arrival is simulated, whether or not the patient can be enrolled.
MOST_ARRIVALS_IN_WINDOW = 200


class Clinic(Part):
    responses: (
        Annotated[tuple[Annotated[Number, Field(ge=0, le=1)], ...], Field(max_length=MOST_DOSES)]
        | None
    ) = None
    """For `boin12` and `backfill`: each dose's true response rate. A response is independent of a
    toxicity."""
    accrual_rate: Annotated[Number, Field(ge=1e-6, le=1e6)] | None = None
    """For a trial: the patients who arrive in a day. Those who cannot be enrolled are turned
    away. Default: three in a window."""
    window_days: Days | None = None
    """For a trial whose design has no window: how long an outcome takes. Default: 28."""
    arrivals: Literal["exponential", "fixed", "uniform"] = "exponential"
    """For a trial: the gaps between arrivals."""
    late_share: Rate | None = None
    """For a design that is timed or backfills: the share of toxicities that come in the window's
    second half, at Weibull times. Default: times that are uniform over the window."""
    cut_cohorts: StrictBool = True
    """For a trial: end cohorts early as the design's `cut` says. Unless the design is timed or
    backfills, each toxicity is then taken to be known before the next patient. With false, each
    cohort is enrolled at once, so none is cut."""

    def check_suits(self, protocol: Protocol | None) -> None:
        if protocol is None:
            fields = Clinic.model_fields.items()
            if given := [name for name, field in fields if getattr(self, name) != field.default]:
                raise ValueError(f"{given[0]} applies only to a dose trial")
            return
        backfill = protocol.backfill
        needed = protocol.weighs_response or (backfill is not None and backfill.needs_response)
        if len(self.responses or ()) != protocol.doses * needed:
            raise ValueError(
                f"responses needs one rate for each of the {protocol.doses} doses"
                if needed
                else f"{protocol.title} does not weigh responses"
            )
        if protocol.window and self.window_days not in (None, protocol.window):
            raise ValueError("window_days differs from the design's own")
        if not (protocol.is_timed or backfill):
            if self.late_share is not None:
                raise ValueError("late_share applies only to a timed design, or one that backfills")
        elif self.window(protocol) * self.rate(protocol) > MOST_ARRIVALS_IN_WINDOW:
            raise ValueError(
                f"accrual_rate is in patients a day, and at most {MOST_ARRIVALS_IN_WINDOW} may "
                "arrive in one window"
            )

    def window(self, protocol: Protocol) -> float:
        return protocol.window or self.window_days or USUAL_WINDOW

    def rate(self, protocol: Protocol) -> float:
        return self.accrual_rate or USUAL_ARRIVALS_IN_WINDOW / self.window(protocol)

    def gaps(self, protocol: Protocol, random: np.random.Generator, runs: int) -> Array:
        if self.arrivals == "uniform":
            return random.uniform(0, 2, runs) / self.rate(protocol)
        usual = np.ones(runs) if self.arrivals == "fixed" else random.exponential(size=runs)
        return usual / self.rate(protocol)

    def onsets(self, random: np.random.Generator, rates: Array) -> Array:
        """When each patient's toxicity comes, as a share of the window; infinite if never."""
        draws = random.random(len(rates))
        toxic, onsets = draws < rates, np.full(len(rates), np.inf)
        draws, rates = draws[toxic], np.minimum(rates[toxic], 1 - 1e-12)
        onsets[toxic] = draws / rates
        if self.late_share is not None:
            shape = np.log2(np.log1p(-rates) / np.log1p(-rates * (1 - self.late_share)))
            onsets[toxic] = (np.log1p(-draws) / np.log1p(-rates)) ** (1 / shape)
        return onsets

    def expected_days(self, protocol: Protocol, patients: Array, cohorts: Array) -> Array:
        """From the first entry to the end of the last window. `patients` is by dose.

        Each cohort is awaited. Within one, only a dose's first patient is, as the sentinel.
        """
        window, gap = self.window(protocol), 1 / self.rate(protocol)
        days = (patients.sum(axis=1) - cohorts) * gap + (cohorts - 1) * self._next(window, gap)
        if protocol.sentinel and protocol.cohort_size > 1:
            days += (patients > 1).sum(axis=1) * (self._next(protocol.sentinel, gap) - gap)
        return np.asarray(days + window)

    def _next(self, wait: float, gap: float) -> float:
        """The mean time from one arrival to the first that comes after a wait.

        For uniform gaps it is the limit for a wait that is long beside the gap.
        """
        if self.arrivals == "fixed":
            return math.ceil(wait / gap - 1e-9) * gap
        return wait + gap if self.arrivals == "exponential" else max(wait + 2 * gap / 3, gap)
