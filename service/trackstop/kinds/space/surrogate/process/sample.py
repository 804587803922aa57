"""The data as the process sees them: one noisy value for each point, in units of their own.

Higher is better, and the values are centred and scaled, so that nothing downstream can depend on
the rewards' unit or offset.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import chdtri

from trackstop.kinds.space.surrogate.space.rules import Model
from trackstop.kinds.space.surrogate.space.space import Space
from trackstop.stats.data.totals import Totals
from trackstop.stats.families.base import Family
from trackstop.stats.numerics.arrays import Array
from trackstop.stats.values import SMALLEST_SCALE

# A point's own variance is shrunk to the pooled one, which counts as this many observations.
POOLED_WEIGHT = 10
# Repeats refute a declared noise if they scatter this much more than they do this rarely.
EXCESS, EXCESS_CHANCE = 1.2, 1e-5
# A mean is wild if it lies this many times the range of the others beyond them.
WILD = 20
FEWEST_TAME = 5


@dataclass(frozen=True)
class Problem:
    """What a fit needs of a design."""

    space: Space
    family: Family
    sign: float
    epsilon: float
    delta: float
    model: Model | None
    seed: int

    @property
    def ending(self) -> Literal["confident", "converged"]:
        """The reason for a stop by the rule. Only the proven rule is confident."""
        return "confident" if self.model else "converged"

    @property
    def declared_sd(self) -> float | None:
        """The noise's standard deviation, where it is the same at every mean and is known."""
        family = self.family
        if family.estimates_variance or not family.variance_is_fixed:
            return None
        return float(np.sqrt(family.variance(0.0, 0.0)))


@dataclass(frozen=True)
class Sample:
    space: Space
    rows: Array
    counts: Array
    values: Array
    ratios: Array
    """Each point's noise variance as a multiple of the usual one."""
    noise: float | None
    """The usual noise's standard deviation, if it is known."""
    scatter: float
    """The squared deviations of repeats from their points' means."""
    margin: float
    centre: float
    scale: float
    """A reward is centre + scale × value. The scale is negative where low rewards are good."""
    excess: bool = False
    """Whether the repeats refute the family's own variance."""
    shared: Array | None = None
    """Where each period has its own level: a root of the covariance that the uncertainty of the
    levels gives the values, shaped (points, periods)."""

    @property
    def repeats(self) -> float:
        return float(self.counts.sum()) - len(self.counts)

    @classmethod
    def of(cls, problem: Problem, rows: Array, totals: Totals) -> "Sample":
        """The sample of these rows and their totals. Every row must have an outcome."""
        counts, means = totals.counts, totals.means
        scatter, repeats = counts * totals.variances, counts - 1
        pooled = scatter.sum() / max(repeats.sum(), 1)
        variances = _family_variances(problem, totals)
        excess = variances is not None and _refuted(scatter / variances, repeats.sum())
        noise = None
        if variances is None or excess:
            variances = (scatter + POOLED_WEIGHT * pooled) / (repeats + POOLED_WEIGHT)
            usual = pooled
        else:
            usual = np.average(variances, weights=counts)
            noise = float(np.sqrt(usual))
        # A point never counts as quieter than usual: a run of zeros does not rule out a sale.
        ratios = np.maximum(variances / usual, 1) if usual > 0 else np.ones(len(counts))
        centre = float(np.median(means))
        spread = float(np.sqrt(np.var(means - centre) + usual))
        spread = max(spread or problem.epsilon or 1.0, 1e-3 * problem.epsilon, SMALLEST_SCALE)
        scale = problem.sign * spread
        return cls(
            space=problem.space,
            rows=rows,
            counts=counts,
            values=(means - centre) / scale,
            ratios=ratios,
            noise=None if noise is None else noise / spread,
            scatter=float(scatter.sum()) / spread**2,
            margin=problem.epsilon / spread,
            centre=centre,
            scale=scale,
            excess=excess,
        )


def _family_variances(problem: Problem, totals: Totals) -> Array | None:
    family, counts = problem.family, totals.counts
    if family.estimates_variance:
        return None
    if (sd := problem.declared_sd) is not None:
        return np.full(len(counts), sd**2)
    level = np.average(totals.means, weights=counts)
    shrunk = (counts * totals.means + POOLED_WEIGHT * level) / (counts + POOLED_WEIGHT)
    # A rival that matters is at least ε from the end of the range, and varies accordingly.
    low, high = family.support
    room = min(problem.epsilon, (high - low) / 2)
    variances = family.variance(np.clip(shrunk, low + room, high - room), totals.variances)
    return np.maximum(variances, 1e-6 * variances.max() or 1 / counts.sum())


def _refuted(scatters: Array, repeats: float) -> bool:
    return bool(repeats and scatters.sum() > EXCESS * chdtri(repeats, EXCESS_CHANCE))


def wild(values: Array) -> Array:
    """Which values, at most a fifth of them, lie far below all the others."""
    ordered = np.sort(values)
    cuts = np.arange(1, min(len(values) // 5, len(values) - FEWEST_TAME) + 1)
    ranges = ordered[-1] - ordered[cuts]
    far = cuts[(ranges > 0) & (ordered[cuts] - ordered[cuts - 1] > WILD * ranges)]
    return values < ordered[far.max(initial=0)]


def tamed(totals: Totals, sign: float) -> Totals:
    """A wildly bad mean, as of a run that diverged, becomes one plainly bad observation."""
    values = sign * totals.means
    far = wild(values)
    bad = 2 * values[~far].min() - values.max()
    return Totals(
        np.where(far, 1.0, totals.counts),
        np.where(far, sign * bad, totals.means),
        np.where(far, 0.0, totals.variances),
    )
