"""Thompson sampling: each arm gets the traffic in proportion to its chance of being the best."""

from collections.abc import Sequence
from typing import ClassVar, Literal, Self

import numpy as np
from scipy.special import log_ndtr

from trackstop.stats.data.totals import Totals
from trackstop.stats.families.base import Family
from trackstop.stats.goals.base import Comparison, Goal
from trackstop.stats.numerics.arrays import TINY, Array, quiet, row_sums
from trackstop.stats.sampling.base import SamplingRule, Situation

# The best mean is sought within this many standard errors of the estimates, on a grid. The grid is
# finer at its low end, where a leader with many observations has all of its narrow posterior.
REACH = 5
GRID = np.linspace(0, 1, 48) ** 2


class Thompson(SamplingRule):
    """Give each arm its chance of being the best. It earns during the test, and seldom ends it."""

    rule: Literal["thompson"] = "thompson"

    earns: ClassVar[bool] = True

    def resolved(self, names: Sequence[str], family: Family, goal: Goal) -> Self:
        if not goal.has_one_leader:
            raise ValueError("thompson serves the arm that is likely best: use the goal best")
        return self

    def allocate(self, situation: Situation, count: Array) -> Array:
        question = situation.question
        weights = earning_weights(
            question.family, question.goal, situation.totals, situation.active
        )
        return situation.random().multinomial(count, weights)


@quiet
def earning_weights(family: Family, goal: Goal, estimates: Totals, active: Array) -> Array:
    """After t observations the equal split keeps a share of 1/(2√t). So every arm in play can be
    drawn, and its count grows like √t, which in the end corrects any bad start."""
    assert isinstance(goal, Comparison)
    even = active / row_sums(active)
    chances = chances_of_being_best(family, goal.sign, estimates, active)
    share = 0.5 / np.sqrt(np.maximum(row_sums(estimates.counts), 1))
    # Rewards that have never varied say nothing about the chances.
    is_known = np.isfinite(chances).all(axis=1, keepdims=True)
    return np.where(is_known, (1 - share) * chances + share * even, even)


@quiet
def chances_of_being_best(family: Family, sign: float, estimates: Totals, active: Array) -> Array:
    """Among the `active` arms, shaped (runs, arms). `sign` is −1 where low rewards are good.

    The chance that an arm's mean lies below y is taken to be Φ(±√(2N·d(m, y))), with the family's
    divergence d. That is exact for normal rewards, and close to the Beta posterior for clicks. The
    chances are integrated and not sampled, so the same data always give the same weights.
    """
    counts, scores = np.maximum(estimates.counts, 1), sign * estimates.means
    errors = np.sqrt(family.variance(estimates.means, estimates.variances) / counts)
    low, high = (
        np.where(active, scores + reach * errors, -np.inf).max(axis=1, keepdims=True)
        for reach in (-REACH, REACH)
    )
    bottom, top = sorted(sign * end for end in family.support)
    low, high = np.maximum(low, bottom), np.minimum(high, top)
    steps = (low + (high - low) * GRID)[:, None] - scores[..., None]
    each = estimates[..., None]
    cost = counts[..., None] * family.divergence(each.means, sign * steps, each.variances)
    deviates = np.clip(np.sign(steps) * np.sqrt(2 * cost), -2 * REACH, 2 * REACH)
    below = np.where(active[..., None], log_ndtr(np.nan_to_num(deviates)), 0)
    # The chance that the best mean lies in a step of the grid goes to the arms by their hazards.
    hazards = np.maximum(np.diff(below), 0)
    lies_there = np.diff(np.exp(below.sum(axis=1)))
    chances = np.einsum("nks,ns->nk", hazards, lies_there / (hazards.sum(axis=1) + TINY))
    return chances / row_sums(chances)
