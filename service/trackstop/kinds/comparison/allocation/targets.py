"""Which arms come next: the target weights, and the draws themselves."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from trackstop.design.model import Design
from trackstop.kinds.comparison.evidence.memory import Memory, open_claims, remembers
from trackstop.stats.claims.pairs import Claims, closest
from trackstop.stats.data.totals import Totals
from trackstop.stats.numerics.arrays import TINY, Array, Bundle, fill, quiet, row_sums
from trackstop.stats.sampling.base import Situation

# The target is recomputed when the observations have grown by this share, plus a few.
REFRESH_GROWTH = 0.01
REFRESH_EXTRA = 4
TOLERANCE = 0.01
# The within-block test learns nothing from an arm that is sampled without its rival.
LEAST_SHARE = 0.35

# Arms in doubt add a multiple of the equal split to w*, which falls by a factor e with every so
# many nats of their statistic. Both are larger where settling a claim frees its arms for good.
DOUBT = (2.0, 5.0)
DOUBT_WITHOUT_MEMORY = (1.0, 2.0)


@dataclass(frozen=True)
class Target(Bundle):
    """The weights being tracked, and the observations at which they are next recomputed."""

    weights: Array
    stale_at: Array

    @classmethod
    def blank(cls, arms: int, runs: int = 1) -> "Target":
        return cls(np.full((runs, arms), 1 / arms), np.ones(runs))


def shrunk(design: Design, estimates: Totals) -> Totals:
    """Pull thin arms toward the pooled mean, so that a run of zeros starves nobody."""
    counts = estimates.counts
    level = (counts * estimates.means).sum(axis=1, keepdims=True) / (
        counts.sum(axis=1, keepdims=True) + TINY
    )
    pseudo = design.reward.pseudo_count(level)
    means = estimates.means + (level - estimates.means) * (pseudo / (counts + pseudo))
    return Totals(counts, means, estimates.variances)


@quiet
def target_weights(design: Design, estimates: Totals, memory: Memory) -> Array:
    """The optimal weights for the claims that are still open, plus a share for arms in doubt.

    Alone, w* at noisy means starves a best arm that started badly, for as long as two others look
    tied. The extra share fades as the statistics grow, so the proportions still tend to w*.
    """
    claims, active = open_claims(design, memory)
    if design.sampler.even:
        return normalized(active)
    steered, even = shrunk(design, estimates), normalized(active)
    weights, _ = design.question.optimum(claims, steered, TOLERANCE)
    statistic = closest(design.reward, claims, *claims.sides(steered)).cost
    multiple, nats = DOUBT if remembers(design) else DOUBT_WITHOUT_MEMORY
    doubt = largest_by_arm(claims, np.exp(-statistic / nats), len(design.arms))
    weights = normalized(weights + multiple * doubt * even)
    if memory.guards or memory.disabled.any():
        rest = 1 - row_sums(memory.reserved)
        weights = normalized((np.nan_to_num(weights) + 1e-12) * active) * rest + memory.reserved
    return np.where((estimates.counts + memory.out).min(axis=1, keepdims=True) > 0, weights, even)


@quiet
def allocate(
    design: Design,
    estimates: Totals,
    memory: Memory,
    target: Target,
    pending: Array,
    count: Array,
    random: Callable[[], np.random.Generator],
) -> tuple[Array, Target]:
    """How many of each run's next `count` draws go to each arm, and the refreshed target."""
    rule, observations = design.sampler, row_sums(estimates.counts)[:, 0]
    stale = observations >= target.stale_at
    if rule.tracks and stale.any():
        weights = target.weights.copy()
        weights[stale] = target_weights(design, estimates[stale], memory[stale])
        following = observations * (1 + REFRESH_GROWTH) + REFRESH_EXTRA
        target = Target(weights, np.where(stale, following, target.stale_at))

    claims, active = open_claims(design, memory)
    draws = estimates.counts + pending
    # What is still unanswered is spread evenly first, so thin evidence commits no large batch.
    unanswered = row_sums(pending) + count[:, None]
    explored = np.ceil(rule.exploration(observations[:, None] + unanswered - 1))
    least = np.maximum(np.ceil(unanswered / row_sums(active)), explored)
    lacking = np.maximum(least - draws, 0) * active
    forced = np.minimum(row_sums(lacking)[:, 0], count).astype(np.int64)
    drawn, thin = np.zeros(draws.shape, dtype=np.int64), np.flatnonzero(forced)
    if len(thin):
        drawn[thin] = fill(np.where(active[thin], -draws[thin], -np.inf), forced[thin])
    if (forced < count).any():
        steered = estimates if rule.tracks or rule.even else shrunk(design, estimates)
        situation = Situation(
            design.question,
            Totals(draws + drawn, steered.means, steered.variances),
            claims,
            active,
            normalized((target.weights + 1e-12) * active),
            design.stopper.interval_level(design.question, observations[:, None]),
            remembers(design),
            random,
            LEAST_SHARE * design.tests_in_blocks,
        )
        drawn = drawn + rule.allocate(situation, count - forced)
    return drawn, target


def largest_by_arm(claims: Claims, values: Array, arms: int) -> Array:
    """Each arm's largest value among its needed claims, or 0."""
    largest = np.zeros(len(values) * arms)
    values = np.where(claims.needed, values, 0).ravel()
    for side in (claims.first, claims.second):
        np.maximum.at(largest, (claims.run * arms + side).ravel(), values)
    return largest.reshape(-1, arms)


def normalized(weights: Array) -> Array:
    return weights / row_sums(weights)
