"""The Bayesian optimal interval design for dose escalation (BOIN; Liu and Yuan, 2015)."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field, StrictBool

from trackstop.kinds.trial.dosing.backfill import POOLING, Backfill, pooled_limit
from trackstop.kinds.trial.dosing.base import Cutoff, DoseRule, Rate
from trackstop.kinds.trial.dosing.estimates import (
    FEWEST_TO_ELIMINATE,
    chance_above,
    is_too_toxic,
    isotonic,
)
from trackstop.kinds.trial.dosing.outcomes import Outcomes, at_dose, lowest
from trackstop.kinds.trial.dosing.protocol import CONVERGED, OVERDOSE, TIE, Protocol, Step
from trackstop.kinds.trial.dosing.tables import Boundaries, DecisionRow
from trackstop.stats.numerics.arrays import Array
from trackstop.stats.values import Count, Number

UNDERDOSE = 0.6
# The boundaries are too close to act on if a rate lies within this share of the target.
NARROWEST = 0.1


def _option(default: Any) -> Any:
    """A setting that a stored design shows only where it differs from the default."""
    return Field(default, exclude_if=lambda value: value == default)


class BoinOptions(DoseRule):
    max_per_dose: Annotated[Count, Field(ge=1)] | None = None
    """Another name for `converge_at`. It is no cap: a dose may get more patients."""
    converge_at: Annotated[Count, Field(ge=1)] | None = _option(None)
    """End the trial when the current dose has this many patients and would not change."""
    p_safe: Rate | None = _option(None)
    """The highest rate that is clearly too low. Default: 0.6 times the target."""
    p_toxic: Rate | None = _option(None)
    """The lowest rate that is clearly too high. Default: 1.4 times the target."""
    elimination_cutoff: Cutoff = _option(0.95)
    """Eliminate a dose when its rate exceeds the target with more than this probability."""
    extra_safe: StrictBool = _option(False)
    """Stop the trial on weaker evidence that the lowest dose is too toxic."""
    extra_safe_offset: Annotated[Number, Field(ge=0, lt=0.5)] = _option(0.05)
    """How far `extra_safe` lowers the cutoff."""
    titration: StrictBool = _option(False)
    """Treat one patient at each dose until the first toxicity."""
    bound_selection: StrictBool = _option(False)
    """Never select a dose whose estimate is above the de-escalation boundary."""
    pool_conflicts: StrictBool = True
    """When a lower dose looks more toxic than the current one, as it may after a backfill, a late
    toxicity or a correction, decide on their pooled outcomes."""

    def _filled(self, names: Sequence[str], target: float) -> dict[str, Any]:
        low, high = (1 - NARROWEST) * target, (1 + NARROWEST) * target
        if self.p_safe is not None and self.p_safe > low + TIE:
            raise ValueError(f"p_safe must be at most {low:.4g}, a tenth below the target")
        if self.p_toxic is not None and self.p_toxic < high - TIE:
            raise ValueError(f"p_toxic must be at least {high:.4g}, a tenth above the target")
        if self.extra_safe_offset != 0.05 and not self.extra_safe:
            raise ValueError("extra_safe_offset does nothing without extra_safe")
        enough = self.converge_at or self.max_per_dose
        if self.max_per_dose not in (None, enough):
            raise ValueError("converge_at and max_per_dose are one setting: give one of them")
        return {"converge_at": enough, "max_per_dose": enough}


class Boin(BoinOptions):
    """Treat patients in cohorts, and move one dose level at a time (Liu and Yuan, 2015)."""

    rule: Literal["boin"] = "boin"
    backfill: Backfill | None = _option(None)
    """Lets an ask with `backfill: true` enrol a patient at a lower dose (BF-BOIN)."""

    usual_stopping: ClassVar[str] = "boin"

    def _protocol(self, **shared: Any) -> Protocol:
        return BoinProtocol(options=self, backfill=self.backfill, **shared)


@dataclass(frozen=True, kw_only=True)
class BoinProtocol(Protocol):
    options: BoinOptions

    title: ClassVar[str] = "BOIN"

    @cached_property
    def limits(self) -> Boundaries:
        return boundaries_for(self.target, self.options.p_safe, self.options.p_toxic)

    def size(self, enrolled: Array, dose: Array) -> Array:
        topping_up = np.where(at_dose(enrolled, dose) > 0, self.cohort_size - 1, 1)
        return np.where(self._titrating(enrolled), topping_up, self.cohort_size)

    def _titrating(self, enrolled: Array) -> Array:
        return (enrolled.max(axis=1) <= 1) & self.options.titration & (self.cohort_size > 1)

    def _exceeds(self, patients: Array, toxicities: Array, offset: float = 0) -> Array:
        cutoff = self.options.elimination_cutoff - offset
        return is_too_toxic(self.target, cutoff, toxicities, patients)

    def too_toxic(self, data: Outcomes, dose: Array | None) -> Array:
        enrolled, offset = data.enrolled + data.unfilled, self.options.extra_safe_offset
        toxic = self._exceeds(enrolled, data.toxicities)
        if self.options.extra_safe:
            toxic[:, 0] |= self._exceeds(enrolled[:, 0], data.toxicities[:, 0], offset)
        return toxic

    def _effective(self, data: Outcomes) -> Array:
        """The number of patients on which each dose's rate rests."""
        return data.patients

    def rates(self, data: Outcomes) -> Array:
        return data.toxicities / np.maximum(self._effective(data), 1)

    def _may_rise(self, data: Outcomes, dose: Array) -> Array:
        return super()._may_rise(data, dose) | self._titrating(data.enrolled)

    def pooled_limit(self, data: Outcomes, dose: Array) -> Array:
        """A lower dose conflicts if its own rate calls for a more cautious move than this one's."""
        if not self.options.pool_conflicts:
            return super().pooled_limit(data, dose)
        hesitates = self.rates(data) > self.limits.escalation
        conflicts = np.where(at_dose(hesitates, dose)[:, None], self.alarming(data), hesitates)
        conflicts &= ~self._titrating(data.enrolled)[:, None]
        return pooled_limit(self.limits, data.toxicities, self._effective(data), dose, conflicts)

    def alarming(self, data: Outcomes) -> Array:
        return self.rates(data) > self.limits.deescalation + TIE

    def _move(
        self, data: Outcomes, dose: Array, ceiling: Array, latest: Array
    ) -> tuple[Array, Array]:
        up = at_dose(self.rates(data), dose) <= self.limits.escalation
        wanted = dose + up - at_dose(self.alarming(data), dose)
        wanted = np.minimum(wanted, self.pooled_limit(data, dose))
        first_toxic, titrating = lowest(data.toxicities > 0), self._titrating(data.enrolled)
        wanted = np.where(titrating & (first_toxic >= 0), np.minimum(first_toxic, dose), wanted)
        stays = np.maximum(np.minimum(wanted, ceiling - 1), 0) == dose
        enough = at_dose(data.enrolled, dose) >= (self.options.converge_at or np.inf)
        return wanted, CONVERGED * (stays & enough & ~titrating)

    def estimates(self, data: Outcomes) -> Array:
        return _smoothed(data.patients, data.toxicities)

    def _select(self, data: Outcomes, surviving: Array) -> Array:
        """The treated, surviving dose whose isotonic estimate is closest to the target."""
        rates = _smoothed(data.patients * surviving, data.toxicities * surviving)
        # The slope breaks ties upward below the target and downward above it.
        rates = rates + 1e-10 * np.arange(1, self.doses + 1)
        usable = rates <= (self.limits.deescalation if self.options.bound_selection else np.inf)
        distance = np.where(usable, np.abs(rates - self.target), np.inf)
        return np.where(usable.any(axis=1), distance.argmin(axis=1), -1)

    def figures(self, data: Outcomes) -> dict[str, Array]:
        above = chance_above(self.target, data.toxicities, data.enrolled)
        return {"chance_too_toxic": np.where(data.enrolled > 0, above, np.nan)}

    def why(self, data: Outcomes, dose: int, step: Step, names: Sequence[str]) -> str:
        seen, rate = self.seen(data, dose, names), self.rates(data)[0, dose]
        low, high = self.limits.escalation, self.limits.deescalation
        if self._titrating(data.enrolled)[0]:
            ends = "fills this dose's cohort" if step.dose[0] <= dose else "goes up one level"
            return f"{seen}, so titration {ends}."
        if rate <= low:
            verdict = f"at or below the escalation boundary of {low:.1%}"
            verdict += ", but no higher dose is open" * int(step.dose[0] == dose)
        elif rate > high + TIE:
            verdict = f"above the de-escalation boundary of {high:.1%}"
            verdict += ", but there is no lower dose" * (dose == 0)
        else:
            verdict = f"between the boundaries of {low:.1%} and {high:.1%}"
        return f"{seen}: {rate:.1%} is {verdict}."

    def in_words(self, names: Sequence[str]) -> list[str]:
        options, limits = self.options, self.limits
        stricter = options.elimination_cutoff - options.extra_safe_offset
        rules = {
            "Treat one patient at each dose in turn, until the first toxicity or the highest "
            "dose. Fill that dose's cohort, and go on in full cohorts.": options.titration,
            "Eliminate a dose and all above it, for good, once it has at least "
            f"{FEWEST_TO_ELIMINATE} patients and its rate exceeds {100 * self.target:g}% with "
            f"a probability above {options.elimination_cutoff:g}, under a uniform prior. If the "
            "lowest dose is eliminated, stop and select none.": True,
            f"At the lowest dose a probability above {stricter:g} is enough.": options.extra_safe,
            "After each cohort, go up one level if the toxicity rate at the current dose is at "
            f"most {limits.escalation:.3f}, down one level if it is above "
            f"{limits.deescalation:.3f}, and otherwise stay. Stay also where the move would leave "
            "the list of doses or enter an eliminated one.": True,
            POOLING: options.pool_conflicts,
            f"End early if the decision is to stay and the dose has {options.converge_at} or more "
            "patients.": options.converge_at is not None,
            "Select the treated, surviving dose whose isotonic estimate is closest to the target"
            + f", among those at or below {limits.deescalation:.3f}" * options.bound_selection
            + ".": True,
        }
        return [rule for rule, applies in rules.items() if applies]

    def boundaries(self) -> Boundaries:
        return self.limits

    def table(self) -> list[DecisionRow]:
        return [self._row(patients) for patients in range(1, self.max_patients + 1)]

    def _row(self, patients: int) -> DecisionRow:
        toxicities, options = np.arange(patients + 1), self.options

        def fewest(offset: float) -> int | None:
            toxic = np.flatnonzero(self._exceeds(np.array(patients), toxicities, offset))
            return int(toxic[0]) if len(toxic) else None

        eliminate, rates = fewest(0), toxicities / patients
        retreat = int((rates <= self.limits.deescalation + TIE).sum())
        stop = fewest(options.extra_safe_offset) if options.extra_safe else None
        return DecisionRow(
            patients=patients,
            escalate_at_most=min(int((rates <= self.limits.escalation).sum()), eliminate or 10**9)
            - 1,
            deescalate_at_least=min(retreat, eliminate or retreat),
            eliminate_at_least=eliminate,
            stop_at_lowest_at_least=stop,
        )


def boundaries_for(
    target: float, safe: float | None = None, toxic: float | None = None
) -> Boundaries:
    return Boundaries(
        escalation=_boundary(safe or UNDERDOSE * target, target),
        deescalation=_boundary(target, toxic or OVERDOSE * target),
    )


def _boundary(lower: float, upper: float) -> float:
    """The observed rate at which two true rates are equally likely."""
    return float(
        np.log((1 - lower) / (1 - upper)) / np.log(upper * (1 - lower) / (lower * (1 - upper)))
    )


def _smoothed(patients: Array, toxicities: Array) -> Array:
    rates = (toxicities + 0.05) / (patients + 0.1)
    return isotonic(rates, (patients > 0) * (patients + 1.1) / (rates * (1 - rates)))
