"""Find the dose closest to a target, when the means increase with the dose."""

from collections.abc import Sequence
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from trackstop.stats.claims.oracle import Optimum
from trackstop.stats.claims.pairs import Claims
from trackstop.stats.data.totals import Totals
from trackstop.stats.families.base import Family
from trackstop.stats.goals.base import Conclusion, Goal
from trackstop.stats.goals.dose_oracle import increasing_optimum
from trackstop.stats.numerics.arrays import TINY, Array, mark
from trackstop.stats.values import Number


class Dose(Goal):
    """Find the dose whose mean is closest to `target`. List the arms in rising order."""

    kind: Literal["dose"] = "dose"
    target: Annotated[Number, Field(examples=[0.3])]
    """The wanted mean, such as a toxicity rate."""

    usual_sampling: ClassVar[str] = "boin"
    treats_patients: ClassVar[bool] = True
    explores_every_arm: ClassVar[bool] = True

    def check(self, names: Sequence[str], family: Family) -> None:
        low, high = family.support
        if not low < self.target < high:
            raise ValueError(f"target must lie strictly between {low:g} and {high:g}")

    def answer(self, names: Sequence[str], family: Family, totals: Totals, out: Array) -> Array:
        """The dose that the fewest squared standard errors speak against.

        Dose k is closest when neighbours' means sum to less than twice the target below k, and
        to more above. Noisy means need not increase, so several doses may fit their neighbours.
        """
        excess = totals.means[:, :-1] + totals.means[:, 1:] - 2 * self.target
        errors = family.variance(self.target, totals.variances) / (totals.counts + TINY)
        against = np.sign(excess) * excess**2 / (errors[:, :-1] + errors[:, 1:] + TINY)
        misfit = np.pad(against.cumsum(axis=1), ((0, 0), (1, 0)))
        return mark(misfit.argmin(axis=1), len(names))

    def claims(self, names: Sequence[str], answer: Array) -> Claims:
        dose = answer.argmax(axis=1)[:, None]
        neighbours = np.clip(dose + np.array([-1, 1]), 0, len(names) - 1)
        sign = np.tile([-1.0, 1.0], (len(answer), 1))
        return Claims.of(dose, neighbours, (sign, sign), sign * 2 * self.target)

    def wrong(self, names: Sequence[str], answer: Array, means: Array, out: Array = False) -> Array:
        """Judged by distance, so that it also holds where the means do not increase."""
        distances = np.abs(means - self.target)
        return (answer & (distances > distances.min() + 1e-13 * np.abs(means).max())).any(axis=1)

    def admits(self, means: Array) -> Array:
        return (np.diff(means) >= 0).all(axis=1)

    def exact_optimum(self, family: Family, claims: Claims, truth: Totals) -> Optimum:
        weights, times = found = super().exact_optimum(family, claims, truth)
        for run in np.flatnonzero(self.admits(truth.means) & np.isfinite(times) & (times > 0)):
            one = slice(run, run + 1)
            pairs = Optimum(weights[one], times[one])
            weights[one], times[one] = increasing_optimum(
                family, self.target, truth[one], claims.first[run, 0], pairs
            )
        return found

    def conclusion(self, leader: str, selected: Sequence[str], *, level: bool) -> Conclusion:
        return Conclusion(f"Choose “{leader}”: its mean is the closest to {self.target:g}")

    def standing(self, leader: str, selected: Sequence[str], *, level: bool) -> str:
        return f"“{leader}” looks closest"
