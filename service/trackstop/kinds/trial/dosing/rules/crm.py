"""The continual reassessment method (CRM; O'Quigley, Pepe and Fisher, 1990).

Dose k has the rate skeleton[k] ** exp(β), and β has a normal prior. Estimates put β's posterior
mean into that formula.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field
from scipy.special import ndtr

from trackstop.kinds.trial.dosing.base import MOST_DOSES, Cutoff, DoseRule, Rate
from trackstop.kinds.trial.dosing.estimates import FEWEST_TO_ELIMINATE, is_too_toxic
from trackstop.kinds.trial.dosing.outcomes import Outcomes, highest, lowest
from trackstop.kinds.trial.dosing.protocol import TIE, Protocol, Step
from trackstop.stats.numerics.arrays import Array
from trackstop.stats.values import Count, Name, Number

REACH = 10.0
# The most that one patient can tell of β, as Fisher information.
MOST_INFORMATION = 0.65
NINETY_PERCENT = 1.644854
USUAL_HALF_WIDTH = 0.05
CELLS_AT_ONCE = 200_000


class CrmOptions(DoseRule):
    skeleton: Annotated[tuple[Rate, ...], Field(max_length=MOST_DOSES)] | None = None
    """A guess at each dose's toxicity rate, strictly rising. Default: calibrated from
    `half_width` and `guess` (Lee and Cheung, 2009)."""
    half_width: Rate | None = None
    """Rates this close to the target count as on target. Default: 0.05, or a quarter of a target
    below 0.2."""
    guess: Name | Annotated[Count, Field(ge=1)] | None = None
    """The dose thought to be on target: its name, or its level from 1. Default: the middle one."""
    prior_variance: Annotated[Number, Field(ge=0.01, le=25)] = 1.34
    """Of the model's parameter."""
    stop_limit: Rate | None = None
    """The trial stops if the lowest dose's rate is likely above this. Default: the target."""
    stop_confidence: Annotated[Number, Field(ge=0.5, le=1)] | None = 0.9
    """How likely that must be. With 1 or null, the model never stops the trial."""
    elimination_cutoff: Cutoff | None = 0.95
    """As in BOIN, eliminate a dose and all above it when its own outcomes put its rate above the
    target with more than this probability. With null, as published, only the model decides."""
    select_among: Literal["tried", "all"] = "tried"
    """The doses that may be selected. With `all`, as published, one that nobody had may be."""

    def _filled(self, names: Sequence[str], target: float) -> dict[str, Any]:
        guess = self.guess
        if isinstance(guess, int) and guess <= len(names):
            guess = names[guess - 1]
        if guess is not None and guess not in names:
            raise ValueError(f"guess must name a dose, or be a level from 1 to {len(names)}")
        level = (len(names) - 1) // 2 if guess is None else names.index(guess)
        return {
            "guess": guess,
            "skeleton": self._skeleton(len(names), target, level),
        }

    def _skeleton(self, doses: int, target: float, guess: int) -> tuple[float, ...]:
        skeleton = self.skeleton
        if skeleton is not None and len(skeleton) != doses:
            raise ValueError(f"skeleton needs one rate for each of the {doses} doses")
        if skeleton is None or self.half_width or self.guess:
            width = self.half_width or min(USUAL_HALF_WIDTH, target / 4)
            if width >= min(target, 1 - target):
                raise ValueError(f"half_width must be below {min(target, 1 - target):.4g}")
            found = calibrated(doses, target, width, guess)
            # A stored design holds both the skeleton and what it was calibrated from.
            if skeleton is not None and not np.allclose(skeleton, found, rtol=1e-9, atol=0):
                raise ValueError("give either skeleton, or half_width and guess")
            if skeleton is None and not (found[0] > 0 and found[-1] < 1):
                raise ValueError("half_width is too wide to calibrate so many doses")
            skeleton = skeleton or found
        if (np.diff(skeleton) <= 0).any():
            raise ValueError("skeleton must rise strictly")
        return skeleton


class Crm(CrmOptions):
    """Fit one curve to all doses, and treat at the dose that it puts nearest the target."""

    rule: Literal["crm"] = "crm"

    def _protocol(self, **shared: Any) -> Protocol:
        return CrmProtocol(options=self, skeleton=self.skeleton or (), **shared)


def calibrated(doses: int, target: float, half_width: float, guess: int) -> tuple[float, ...]:
    ratio = np.log(target + half_width) / np.log(target - half_width)
    with np.errstate(over="ignore", under="ignore"):
        return tuple((target ** (ratio ** (np.arange(doses) - guess))).tolist())


@lru_cache(maxsize=8)
def _curves(skeleton: tuple[float, ...], points: int) -> tuple[Array, Array, Array, Array]:
    """A grid of β, and on it each dose's log rate, its rate, and the log of its complement."""
    grid = np.linspace(-REACH, REACH, points)
    log_rates = np.log(np.array(skeleton))[:, None] * np.exp(grid)
    return grid, log_rates, np.exp(log_rates), np.log(-np.expm1(log_rates))


@dataclass(frozen=True, kw_only=True)
class CrmProtocol(Protocol):
    options: CrmOptions
    skeleton: tuple[float, ...]

    title: ClassVar[str] = "CRM"
    fitting_work: ClassVar[int] = 15

    @cached_property
    def _log_skeleton(self) -> Array:
        return np.log(np.array(self.skeleton))

    def with_dose(self, level: int) -> Self:
        """On the scale that β shifts, the new dose lies midway between its neighbours, or at
        either end as far out as the nearest two doses are apart."""
        places = np.pad(np.log(-self._log_skeleton), 1, "reflect", reflect_type="odd")
        share = 1.0 if level == 0 else 0.0 if level == self.doses else 0.5
        place = share * places[level] + (1 - share) * places[level + 1]
        skeleton = (*self.skeleton[:level], float(np.exp(-np.exp(place))), *self.skeleton[level:])
        if (np.diff([0, *skeleton, 1]) <= 0).any():
            raise ValueError("the skeleton has no room for another dose there")
        return replace(super().with_dose(level), skeleton=skeleton)

    def posterior(self, data: Outcomes) -> tuple[Array, Array]:
        """The mean and variance of β. A grid of half the smallest possible deviation is exact to
        many digits, since the density is smooth."""
        variance = self.options.prior_variance
        precision = MOST_INFORMATION * data.enrolled.sum(axis=1).max() + 1 / variance
        points = 1 + max(200, int(4 * REACH * precision**0.5))
        grid, log_rates, rates, log_spared = _curves(self.skeleton, points)
        prior = -(grid**2) / (2 * variance)
        prior[[0, -1]] -= np.log(2)
        moments, size = np.empty((len(data.patients), 3)), CELLS_AT_ONCE // len(grid)
        for first in range(0, len(moments), size):
            some = data[slice(first, first + size)]
            spared = some.patients - some.toxicities
            density = prior + some.toxicities @ log_rates + spared @ log_spared
            for share, dose in zip(some.followed.T, some.followed_at.T, strict=True):
                rows = np.flatnonzero(share)
                density[rows] += np.log(
                    np.maximum(1 - share[rows, None] * rates[dose[rows]], 1e-300)
                )
            density = np.exp(np.maximum(density - density.max(axis=1, keepdims=True), -700))
            moments[first : first + size] = density @ np.vander(grid, 3, increasing=True)
        mean, square = moments[:, 1:].T / moments[:, 0]
        return mean, np.maximum(square - mean**2, TIE)

    def _rates(self, beta: Array) -> Array:
        return np.asarray(np.exp(self._log_skeleton * np.exp(beta)[:, None]))

    def chance_too_toxic(self, data: Outcomes) -> Array:
        """That each dose's rate exceeds `stop_limit`, taking β's posterior as normal."""
        mean, variance = self.posterior(data)
        crossing = np.log(np.log(self.options.stop_limit or self.target) / self._log_skeleton)
        return np.asarray(ndtr((crossing - mean[:, None]) / np.sqrt(variance)[:, None]))

    @property
    def _confidence(self) -> float:
        confidence = self.options.stop_confidence or 1
        return confidence if confidence < 1 else np.inf

    @property
    def _cutoff(self) -> float:
        return self.options.elimination_cutoff or np.inf

    def lowest_too_toxic(self, data: Outcomes) -> Array:
        """The prior alone stops nothing."""
        suspect, found = data.toxicities.any(axis=1), np.zeros(len(data.patients), dtype=bool)
        if suspect.any() and self._confidence < 1:
            found[suspect] = self.chance_too_toxic(data[suspect])[:, 0] >= self._confidence
        return found

    def too_toxic(self, data: Outcomes, dose: Array | None) -> Array:
        planned, complete = data.enrolled + data.unfilled, ~data.pending.any(axis=1)
        toxic = is_too_toxic(self.target, self._cutoff, data.toxicities, planned)
        toxic[complete, 0] |= self.lowest_too_toxic(data[complete])
        return toxic

    def estimates(self, data: Outcomes) -> Array:
        return self._rates(self.posterior(data)[0])

    def model_dose(self, data: Outcomes, among: Array | bool = True) -> Array:
        """The dose whose estimate is nearest the target, or −1.

        Estimates rise, so the highest dose below the target is nearer than the others below it,
        even where rounding makes them all 0.
        """
        rates = self.estimates(data)
        candidates = among & (
            np.arange(self.doses) >= highest(among & (rates <= self.target))[:, None]
        )
        distance = np.where(candidates, np.abs(rates - self.target), np.inf)
        return lowest(candidates & (distance <= distance.min(axis=1, keepdims=True) + TIE))

    def _move(
        self, data: Outcomes, dose: Array, ceiling: Array, latest: Array
    ) -> tuple[Array, Array]:
        return np.minimum(self.model_dose(data), dose + (latest < self.target - TIE)), 0 * dose

    def _select(self, data: Outcomes, surviving: Array) -> Array:
        """Two toxicities in two are too few to eliminate a dose, but enough not to select it."""
        toxic = is_too_toxic(self.target, self._cutoff, data.toxicities, data.patients, fewest=2)
        tried = (data.patients > 0) | (self.options.select_among == "all")
        return self.model_dose(data, surviving & tried & ~np.logical_or.accumulate(toxic, axis=1))

    def figures(self, data: Outcomes) -> dict[str, Array]:
        mean, variance = self.posterior(data)
        reach = NINETY_PERCENT * np.sqrt(variance)
        return {
            "model_low": self._rates(mean + reach),
            "model_high": self._rates(mean - reach),
            "chance_too_toxic": self.chance_too_toxic(data),
        }

    def fit(self, data: Outcomes) -> dict[str, float]:
        mean, variance = self.posterior(data)
        return {"beta_mean": float(mean[0]), "beta_variance": float(variance[0])}

    def why(self, data: Outcomes, dose: int, step: Step, names: Sequence[str]) -> str:
        best, following = int(self.model_dose(data)[0]), int(step.dose[0])
        rate = self.estimates(data)[0, best]
        found = f"The model puts “{names[best]}” nearest the target, at {rate:.1%}"
        if following == best:
            return f"{found}."
        if following == step.ceiling[0] - 1 < best:
            return f"{found}, but “{names[following + 1]}” and all above it are ruled out."
        if following > dose or following < min(best, dose):
            return f"{found}, but no dose is skipped on the way up."
        return f"{found}, but the last cohort had too many toxicities to go up."

    def cautions(self) -> list[tuple[str, str]]:
        message = (
            "This design goes on even if the lowest dose is too toxic. For a trial in people, set "
            "stop_confidence below 1."
        )
        stops = min(self._confidence, self._cutoff) < 1
        return [] if stops else [("no_safety_stop", message)]

    def in_words(self, names: Sequence[str]) -> list[str]:
        options, limit = self.options, self.options.stop_limit or self.target
        skeleton = ", ".join(f"{rate:.3g}" for rate in self.skeleton)
        stop = (
            f"Stop and select none if the lowest dose's rate exceeds {limit:g} with a "
            f"probability of at least {self._confidence:g}, taking β's posterior as normal."
        )
        eliminate = (
            "Eliminate a dose and all above it once it has at least "
            f"{FEWEST_TO_ELIMINATE} patients "
            f"and its own outcomes put its rate above {self.target:g} with a probability above "
            f"{self._cutoff:g}, under a uniform prior. For the selection, two patients are enough."
        )
        return [
            f"A dose's toxicity rate is modelled as s^exp(β), with the skeleton s = {skeleton}. β "
            f"has a normal prior with mean 0 and variance {options.prior_variance:g}. Estimates "
            "use β's posterior mean.",
            stop if self._confidence < 1 else "The model never stops the trial for safety.",
            *([eliminate] if self._cutoff < 1 else []),
            "Treat next at the dose whose estimate is nearest the target, the lower on a tie, but "
            "never more than one level above the current dose. Going down may skip doses.",
            *self._further_words(),
            "Select the tried, surviving dose whose final estimate is nearest the target."
            if options.select_among == "tried"
            else "Select the dose whose final estimate is nearest the target. It may be untried.",
        ]

    def _further_words(self) -> list[str]:
        return ["Do not go up after a cohort whose share of toxicities reached the target."]
