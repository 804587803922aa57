"""The proven stop, for a function of small norm. docs/proofs/space-search.md has the proof."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from trackstop.kinds.space.surrogate.process.posterior import Kernel, Posterior
from trackstop.kinds.space.surrogate.process.sample import Problem, Sample
from trackstop.stats.numerics.arrays import Array

ROWS_AT_ONCE = 2000
# A larger noise is always a valid bound, and keeps the matrix from being singular.
LEAST_NOISE = 1e-4
# The chance that one look wrongly finds the bound refuted is below exp(−this).
REFUTING = 16


class Bound(NamedTuple):
    leader: Array
    statistic: float
    """The least, over the other points, of (the leader's lead + ε) / its standard deviation."""
    threshold: float
    rivals: Array
    """The rows that come closest to failing the test."""


def sub_gaussian_sd(problem: Problem) -> float:
    """The declared sd, or else Hoeffding's bound for any reward within the family's range."""
    low, high = problem.family.support
    return problem.declared_sd or (high - low) / 2


def posterior_of(problem: Problem, sample: Sample) -> Posterior:
    """The posterior under the declared kernel and noise, which the data do not change."""
    model = problem.model
    assert model is not None
    noise = max(sub_gaussian_sd(problem), LEAST_NOISE * model.amplitude) / abs(sample.scale)
    sample = replace(sample, noise=noise, ratios=np.ones(len(sample.rows)))
    kernel = Kernel(model.lengths(problem.space), model.amplitude / abs(sample.scale), noise)
    return Posterior(sample, kernel, jitter=0.0)


def width(posterior: Posterior, norm_bound: float, delta: float) -> float:
    """The proof's β. It is infinite if rounding made the posterior differ from the proof's."""
    if posterior.jitter:
        return np.inf
    noises = np.log(posterior.noises).sum() - 2 * np.log(posterior.kernel.noise)
    power = 1 - 1 / (2 - 2 * np.log(delta))
    confidence = -(2 * np.log(delta) + np.log1p(-power)) / power
    return float(np.sqrt(norm_bound**2 + posterior.log_determinant - noises + confidence))


def bound(problem: Problem, posterior: Posterior, leader: Array | None, rivals: int) -> Bound:
    """Put a leader to the proven test. With None, it is the point with the highest mean."""
    assert problem.model is not None
    grid = problem.space.grid()
    pieces = np.split(grid, range(ROWS_AT_ONCE, len(grid), ROWS_AT_ONCE))
    if leader is None:
        leader = grid[np.concatenate([posterior.mean(rows) for rows in pieces]).argmax()]
    leads, sds = np.hstack([posterior.against(leader, rows) for rows in pieces])
    scores = (posterior.sample.margin - leads) / sds
    scores[np.abs(grid - leader).sum(axis=1).argmin()] = np.inf
    order = np.argsort(scores)[: min(rivals, len(grid) - 1)]
    threshold = width(posterior, problem.model.norm_bound, problem.delta)
    return Bound(leader, float(scores[order[0]]), threshold, grid[order])


def refutes(posterior: Posterior, norm_bound: float) -> bool:
    """Whether no function within the bound comes near the means.

    The misfit is at most the true function's squared norm plus its squared scaled errors.
    """
    points = len(posterior.noises)
    errors = points + 2 * np.sqrt(points * REFUTING) + 2 * REFUTING
    return bool(posterior.misfit > norm_bound**2 + errors)
