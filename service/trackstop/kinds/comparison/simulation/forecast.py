"""The mean length of an experiment, estimated without running it.

Data that match the truth exactly would settle each claim at some size. Real data get there sooner
or later, by about 1/√2 in the square root of the claim's statistic, and an arm is sampled until
its last claim is settled. `benchmarks/planner.py` compares the result with the simulator.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from trackstop.design.model import Design
from trackstop.kinds.comparison.allocation.weights import largest_by_arm
from trackstop.kinds.comparison.look import settles_singly
from trackstop.simulation.results import Need
from trackstop.stats.claims.pairs import Claims, closest
from trackstop.stats.data.dataset import Dataset, Draws, Pilot, Scale
from trackstop.stats.data.totals import Totals
from trackstop.stats.numerics.arrays import TINY, Array, quiet
from trackstop.stats.values import LARGEST_COUNT

# The stopping rule is asked about this many claims, and the others are interpolated.
PROBES = 8
# Imagined runs times claims.
CELLS = 40_000

# These are fitted to the simulator, for designs whose arms can rest (True) and for the others.
# Looking all the time catches lucky moments, which is worth so many nats. An adaptive rule needs
# the first part of what the optimal weights would, plus the second part of what a race would.
LUCK = {True: 0.8, False: 0.5}
OPTIMAL_PART = {True: 0.6, False: 1.0}
RACING_PART = {True: 0.4, False: 0.0}


def within_budget(design: Design, lengths: Array) -> float:
    """The mean length. Infinite if no experiment could hold that many observations."""
    expected = float(np.fmin(lengths, design.max_observations or np.inf).mean())
    return expected if expected <= LARGEST_COUNT else np.inf


@quiet
def outlook(design: Design, lengths: Array) -> dict[str, Any]:
    """A plan's `needed` and `undecided_rate`."""
    budget, needed = design.max_observations or LARGEST_COUNT, None
    if lengths.mean() <= LARGEST_COUNT:
        low, high = np.quantile(lengths, [0.1, 0.9]).round()
        needed = Need(mean=lengths.mean().round(), low=low, high=high)
    return {"needed": needed, "undecided_rate": 1 - (lengths <= budget).mean()}


@quiet
def imagined_lengths(
    design: Design, truth: Totals, claims: Claims, weights: Array, fewest: int = 1
) -> Array:
    """With no budget, for true means whose claims all hold and have the optimal `weights`. Each
    arm gets at least the `fewest` observations."""
    rule, arms, rests = design.sampler, len(design.arms), settles_singly(design)
    claims = claims[:, claims.needed[0]]
    # Even rewards that never vary take a few observations to tell apart.
    margin = claims.margins(*(side.means for side in claims.sides(truth))).min()
    truth = replace(truth, variances=np.maximum(truth.variances, margin**2 / 4))
    runs = max(CELLS // max(arms, claims.needed.size), 2)
    noise = np.random.default_rng(0).standard_normal((runs // 2, arms))
    noise = np.vstack([noise, -noise])
    every = claims[np.zeros(len(noise), dtype=int)].renumbered()

    sizes = _settling_sizes(design, truth, claims, np.full((1, arms), 1 / arms), noise)
    if rule.even and (design.goal.explores_every_arm or not rule.eliminates):
        lengths = sizes.max(axis=1)
    else:
        lengths = np.maximum(largest_by_arm(every, sizes, arms) / arms, fewest).sum(axis=1)
    if not rule.even:
        sizes = _settling_sizes(design, truth, claims, weights, noise)
        counts = weights * _typical_by_arm(every, sizes, weights[0])
        explored = rule.exploration(counts.sum(axis=1, keepdims=True))
        if design.goal.explores_every_arm or not rests:
            counts = np.maximum(counts, explored)
        optimal = np.maximum(counts, fewest).sum(axis=1)
        lengths = OPTIMAL_PART[rests] * optimal + RACING_PART[rests] * lengths
    return np.maximum(lengths, max(design.min_observations, fewest * arms))


def _settling_sizes(
    design: Design, truth: Totals, claims: Claims, weights: Array, noise: Array
) -> Array:
    """The total size, split by `weights`, at which each imagined run settles each claim."""
    point = closest(design.reward, claims, *claims.sides(replace(truth, counts=weights)))
    rates = np.clip(point.cost[0], TINY, 1 / TINY)
    ranks = np.unique(np.geomspace(1, len(rates), PROBES).round().astype(int)) - 1
    margins = point.margin[0]
    probes = margins.argsort()[ranks]
    needed = _needed_statistics(design, truth, claims[0, probes], weights, rates[probes])
    needed = np.interp(np.log(margins), np.log(margins[probes]), needed)
    share = np.clip(point.share, 0, 1)
    luck = claims.first_sign * np.sqrt(share) * noise[:, claims.first[0]]
    luck += claims.second_sign * np.sqrt(1 - share) * noise[:, claims.second[0]]
    root = np.sqrt(np.maximum(needed - LUCK[settles_singly(design)], needed / 4))
    return np.maximum(root - luck / np.sqrt(2), 0) ** 2 / rates


def _needed_statistics(
    design: Design, truth: Totals, claims: Claims, weights: Array, rates: Array
) -> Array:
    """The statistic at which the stopping rule passes each of a flat list of claims."""
    claims, level = replace(claims, run=np.arange(len(rates))), -np.log(design.delta)
    truth, weights = truth[0 * claims.run], weights[0 * claims.run]
    pooled = replace(truth, counts=weights).pooled()
    scale = Scale(pooled.means[:, 0], np.sqrt(pooled.variances[:, 0]))

    def surplus(statistic: Array) -> Array:
        totals = replace(truth, counts=weights * (statistic / rates)[:, None] + 1e-9)
        data = Dataset(
            totals,
            Pilot(scale, totals) if design.reward.needs_pilot else None,
            Draws(weights[:, None], pooled.means, totals[:, None]),
        )
        return design.stopper.weigh(design.question, data, totals, claims, statistic, 0) - level

    # The evidence is nearly linear in the statistic, so a few secant steps are enough.
    statistic, slope = np.full(len(rates), level + np.log(len(design.arms)) + 3), 0.8
    found = surplus(statistic)
    for _ in range(8):
        step = np.clip(np.nan_to_num(-found / slope), -statistic / 2, 3 * statistic)
        if (np.abs(step) < 0.02 * statistic).all():
            return statistic + step
        statistic, before = statistic + step, found
        found = surplus(statistic)
        slope = np.fmin(np.fmax((found - before) / step, 0.01), 1.5)
    # No bet in the prior is small enough for a claim that is still this far from passing.
    return np.where(found > -level / 2, statistic, 1 / TINY)


def _typical_by_arm(claims: Claims, sizes: Array, weights: Array) -> Array:
    """Each arm's root mean square size, over claims that count as their other arm's weight².

    At the optimum a leader's count is about the root of the sum of its rivals' squared counts.
    """
    runs, arms = len(sizes), len(weights)
    cells = np.hstack([claims.run * arms + claims.first, claims.run * arms + claims.second]).ravel()
    parts = weights[np.hstack([claims.second, claims.first])] ** 2 + 1e-100
    squares = np.bincount(cells, (parts * np.tile(sizes, 2) ** 2).ravel(), runs * arms)
    total = np.bincount(cells, parts.ravel(), runs * arms)
    return np.sqrt(squares / (total + TINY)).reshape(runs, arms)
