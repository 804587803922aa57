"""Always-valid bounds on an arm's mean as a multiple of the control's.

The claims μ > ρ·μ_control and μ < ρ·μ_control are weighed by the stopping rule's own bets, and the
bounds are the furthest ratios ρ that those bets have not excluded.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from trackstop.design.model import Design
from trackstop.stats.bets.boundary import Boundary
from trackstop.stats.claims.pairs import Claims
from trackstop.stats.data.dataset import Dataset
from trackstop.stats.data.totals import Totals
from trackstop.stats.families.bounded import Bounded
from trackstop.stats.numerics.arrays import TINY, Array
from trackstop.stats.numerics.roots import nearest_passing
from trackstop.stats.question.question import Question

Evidence: TypeAlias = Callable[[Array], Array]
"""Gives the log evidence that each arm's true ratio lies on the near side of the given one."""


def has_ratio_bets(design: Design) -> bool:
    """Bets on the assignment exclude ratios in order only if no reward is negative."""
    return not design.stopper.allows_drift or design.reward.support[0] >= 0


def ratio_bounds(
    design: Design, question: Question, data: Dataset, control: int, level: float
) -> Array:
    """The lows and the highs, shaped (2, arms), for one run in which the control's mean is above
    0. The `question` has claims about single pairs, and a prior that favours neither arm."""
    family, arms = design.reward, len(design.arms)
    estimates = design.stopper.estimates(question, data)[0]
    outward, others = np.repeat([-1.0, 1.0], arms), np.tile(np.arange(arms), 2)
    base, (bottom, top) = estimates.means[control], family.support
    least, most = (bottom / top, top / bottom) if bottom > 0 else (0, np.inf)
    centre = np.clip(estimates.means[others] / base, least, most)
    errors = family.variance(estimates.means, estimates.variances) / (estimates.counts + TINY)
    stride = np.sqrt(errors[others] + centre**2 * errors[control]) / base
    stride = np.where((stride > 0) & (estimates.counts[others] > 0), stride, 1 / arms)
    if design.stopper.allows_drift:
        evidence = _on_the_assignment(design, question, data, control, others, outward)
    else:
        evidence = _on_the_means(question, data.totals[0], control, others, outward, level)
    room = np.where(outward < 0, centre - least, most - centre)
    distance = nearest_passing(lambda far: evidence(centre + outward * far) >= level, stride, room)
    bounds = (centre + outward * distance).reshape(2, arms)
    if bottom < 0:
        # The search stopped at a ratio of 0, and this arm's mean may lie below that.
        bounds[0, distance[:arms] >= room[:arms]] = -np.inf
    return bounds


def _on_the_means(
    question: Question, totals: Totals, control: int, others: Array, outward: Array, level: float
) -> Evidence:
    """The mixture that bounds a difference, along the line μ = ρ·y where the control has mean y."""
    family, prior, (bottom, top) = question.family, question.prior, question.family.support
    arm, base = totals[others], totals[0 * others + control]
    first, second, sign = arm[:, None, None], base[:, None, None], outward[:, None, None]

    def evidence(ratio: Array) -> Array:
        low = bottom / np.minimum(ratio, 1) if bottom > 0 else np.zeros(len(ratio))
        high = top / np.maximum(ratio, 1)
        start = base.counts * base.means + ratio * arm.counts * arm.means
        start = np.clip(start / (base.counts + ratio**2 * arm.counts), low, high)
        line = Boundary(
            first, second, -sign, sign, ratio[:, None, None], 0.0, start, low, high, None
        )
        return family.least_evidence(line, prior, question.expected_margin, level)

    return evidence


def _on_the_assignment(
    design: Design, question: Question, data: Dataset, control: int, others: Array, outward: Array
) -> Evidence:
    """The bets that one arm beats another, once the rewards of the larger have been scaled down by
    the ratio. Scaled rewards stay between 0 and the top of the range, so every stake stays safe."""
    assert data.draws is not None, "a dataset for betting has its draws"
    draws = data.draws.in_pairs(control, others)
    question = replace(question, family=Bounded(low=0, high=question.family.support[1]))
    runs = np.arange(len(others))
    claims = Claims(runs, 0 * runs, 0 * runs + 1, True, outward, -outward, 0.0)

    def evidence(ratio: Array) -> Array:
        factors = np.stack([np.minimum(ratio, 1), 1 / np.maximum(ratio, 1)], axis=1)
        scaled = replace(data, draws=draws.scaled(factors[:, None]))
        return design.stopper.weigh_pairs(question, scaled, data.totals, claims, 0.0)

    return evidence
