"""Comparing points within periods, so that a level that moves over time cannot favour any.

A reward is the function's value, plus its period's level, plus noise. The levels are estimated
from the differences between periods at one and the same point. Each point's mean is then cleared
of them, and what remains uncertain of them becomes a noise that the points share. For normal
noise this gives exactly the posterior of the model with a level for each period.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import logsumexp

from trackstop.kinds.space.surrogate.process.sample import Problem, Sample
from trackstop.stats.data.totals import Totals
from trackstop.stats.numerics.arrays import Array

# The prior deviation of a level, as a multiple of the rewards' spread. It is as good as flat.
LEVEL_SD = 3.0
# The test of a fixed level weighs movements of these sizes, as shares of the noise's deviation.
MOVEMENTS = 2.0 ** np.arange(-9, 3)
# It needs this much evidence, so that it raises a false alarm in about one search of a thousand.
EVIDENCE = 1000


@dataclass(frozen=True)
class Contrasts:
    """Shaped (periods, points), for the periods and the points that have outcomes."""

    counts: Array
    excess: Array
    """A cell's sum, less what its point's mean over all the periods would give."""

    @classmethod
    def of(cls, counts: Array, excess: Array) -> Self:
        used = counts.any(axis=1)
        return cls(counts[used], excess[used])

    def evidence(self, variances: Array) -> tuple[Array, Array]:
        """The gradient of the levels' log likelihood at 0, and their information matrix."""
        weights = self.counts / variances
        linked = weights / np.maximum(self.counts.sum(axis=0), 1) @ self.counts.T
        return self.excess @ (1 / variances), np.diag(weights.sum(axis=1)) - linked


def noise_variances(sample: Sample) -> Array | None:
    """The variance of one reward at each point, in reward units. None if no repeats differ."""
    if not sample.scatter:
        return None
    usual = sample.scatter / sample.repeats if sample.noise is None else sample.noise**2
    return usual * sample.ratios * sample.scale**2


def has_moved(contrasts: Contrasts, variances: Array) -> bool:
    """Whether levels that jump from period to period, or that wander, fit far better than one."""
    periods = len(contrasts.counts)
    gradient, information = contrasts.evidence(variances)
    priors, evidence = MOVEMENTS[:, None] ** 2 * variances.min(), []
    for shape in (np.eye(periods), np.tri(periods) / np.sqrt(periods)):
        strengths, directions = np.linalg.eigh(shape.T @ information @ shape)
        gains = 1 + priors * np.maximum(strengths, 0)
        pulls = (gradient @ shape @ directions) ** 2
        evidence.append((priors * pulls / gains - np.log(gains)).sum(axis=1) / 2)
    return bool(logsumexp(evidence) - np.log(np.size(evidence)) >= np.log(EVIDENCE))


def levelled(problem: Problem, sample: Sample, totals: Totals, contrasts: Contrasts) -> Sample:
    """The sample of these totals, with every point's mean taken at the average level."""
    counts, prior = contrasts.counts, (LEVEL_SD * sample.scale) ** 2
    sizes = counts.sum(axis=0)
    shares = (counts / np.maximum(sizes, 1)).T - counts.sum(axis=1) / counts.sum()
    shares[sizes == 0] = 0
    # The levels use up degrees of freedom, so the scatter that they leave understates the noise.
    restored = sample.repeats / max(sample.repeats - len(counts) + 1, 1)
    # The first pass takes the movement for noise, and the second has the noise that is left.
    for _ in range(2):
        if (variances := noise_variances(sample)) is None:
            break
        # Rounding in the information must stay far below the prior's share of it.
        variances = np.maximum(variances, 1e-12 * prior * counts.sum())
        gradient, information = contrasts.evidence(variances)
        root = np.linalg.cholesky(information + np.eye(len(counts)) / prior)
        white = solve_triangular(root, np.column_stack([gradient, shares.T]), lower=True)
        levels = solve_triangular(root.T, white[:, 0])
        shifts = levels[:, None] - levels @ counts / np.maximum(sizes, 1)
        explained = (shifts * (2 * contrasts.excess - counts * shifts)).sum(axis=0)
        left = restored * np.maximum(totals.variances - explained / totals.counts, 0)
        cleared = Totals(totals.counts, totals.means - shares @ levels, left)
        sample = Sample.of(problem, sample.rows, cleared)
        sample = replace(sample, shared=white[:, 1:].T / abs(sample.scale))
    return sample
