"""Where the next units should go: the optimal weights, and a sampling rule's use of them."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from trackstop.design.model import Design
from trackstop.kinds.comparison.look import Look, settles_singly
from trackstop.stats.claims.pairs import Claims, closest
from trackstop.stats.data.totals import Totals
from trackstop.stats.numerics.arrays import TINY, Array, Bundle, fill, quiet, row_sums
from trackstop.stats.sampling.base import Situation
from trackstop.stats.sampling.thompson import earning_weights

TOLERANCE = 0.01
# The test within rounds learns nothing from an arm that is sampled without its rival.
LEAST_SHARE = 0.35
# Arms that may still be the best add a multiple of the equal split to w*, which falls by a factor
# e with every so many nats of their statistic. The first pair is for designs whose arms can rest.
HEDGE = {True: (2.0, 5.0), False: (1.0, 2.0)}
# While the reward's claims are open too, this share of the traffic serves the guardrails: the
# first if an arm of the answer is not yet safe, and the second if only rivals are in doubt.
GUARDRAIL_SHARES = (0.5, 0.1)


@dataclass(frozen=True)
class Needs(Bundle):
    """What is still to be learnt."""

    estimates: Totals
    claims: Claims
    """The answer's claims, `needed` only where they are still open."""
    active: Array
    """The arms that get any traffic."""
    reserved: Array
    """Each arm's share of the traffic for open guardrail claims."""
    out: Array

    def picked(self, runs: Array) -> "Needs":
        """Some of the runs, numbered from 0 again."""
        some = self[runs]
        return replace(some, claims=some.claims.renumbered())


def needs_of(design: Design, look: Look) -> Needs:
    reward, arms = look.reward, len(design.arms)
    claims, unsettled = reward.claims, reward.claims.needed & ~reward.certified
    rivals = claims.arms(unsettled, arms)
    reserved = _reserved(design, look, rivals) if look.guards else np.zeros(rivals.shape)
    if settles_singly(design):
        finished = ~unsettled.any(axis=1, keepdims=True)
        claims = replace(claims, needed=np.where(finished, claims.needed, unsettled))
    active = ~look.out
    if design.sampler.eliminates and settles_singly(design) and not design.goal.explores_every_arm:
        wanted = rivals | (reserved > 0)
        active &= wanted | ~wanted.any(axis=1, keepdims=True)
    return Needs(reward.estimates, claims, active, reserved, look.out)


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
def target_weights(design: Design, needs: Needs) -> Array:
    """The optimal weights for the claims that are still open, plus a hedge against bad luck.

    Alone, w* at noisy means starves a best arm that started badly, for as long as two others look
    tied. The hedge fades as the statistics grow, so the proportions still tend to w*.
    """
    claims, even = needs.claims, normalized(needs.active)
    if design.sampler.even:
        return even
    steered = shrunk(design, needs.estimates)
    weights, _ = design.question.optimum(claims, steered, TOLERANCE)
    statistic = closest(design.reward, claims, *claims.sides(steered)).cost
    multiple, nats = HEDGE[settles_singly(design)]
    hedge = largest_by_arm(claims, np.exp(-statistic / nats), len(design.arms))
    weights = normalized((np.nan_to_num(weights + multiple * hedge * even) + 1e-12) * needs.active)
    weights = weights * (1 - row_sums(needs.reserved)) + needs.reserved
    seen = (needs.estimates.counts + needs.out).min(axis=1, keepdims=True) > 0
    return np.where(seen, weights, even)


@quiet
def likely_best(design: Design, needs: Needs) -> Array:
    """The weights of a rule that earns, beside the traffic that the guardrails need."""
    estimates = shrunk(design, needs.estimates)
    # An arm that has had no sale yet has no spread of its own, and must not look certain.
    spread = np.maximum(estimates.variances, estimates.pooled().variances)
    estimates = replace(estimates, variances=spread)
    weights = earning_weights(design.reward, design.goal, estimates, needs.active)
    weights = weights * (1 - row_sums(needs.reserved)) + needs.reserved
    return normalized((weights + 1e-12) * needs.active)


@quiet
def allocate(
    design: Design,
    needs: Needs,
    target: Array,
    pending: Array,
    count: Array,
    random: Callable[[], np.random.Generator],
    *,
    fewest: int = 0,
) -> Array:
    """How many of each run's next `count` units the sampling rule gives to each arm.

    `target` holds the weights that a tracking rule follows. Arms with under `fewest` come first.
    """
    rule, estimates, active = design.sampler, needs.estimates, needs.active
    observations, draws = row_sums(estimates.counts), estimates.counts + pending
    # What is still unanswered is spread evenly first, so thin evidence commits no large batch.
    unanswered = row_sums(pending) + count[:, None]
    explored = np.maximum(np.ceil(rule.exploration(observations + unanswered - 1)), fewest)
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
            needs.claims,
            active,
            normalized((target + 1e-12) * active),
            design.stopper.interval_level(design.question, observations),
            settles_singly(design),
            random,
            0 if design.stopper.as_published else LEAST_SHARE,
        )
        drawn = drawn + rule.allocate(situation, count - forced)
    return drawn


def largest_by_arm(claims: Claims, values: Array, arms: int) -> Array:
    """Each arm's largest value among its needed claims, or 0."""
    largest = np.zeros(len(values) * arms)
    values = np.where(claims.needed, values, 0).ravel()
    for side in (claims.first, claims.second):
        np.maximum.at(largest, (claims.run * arms + side).ravel(), values)
    return largest.reshape(-1, arms)


def normalized(weights: Array) -> Array:
    return weights / row_sums(weights)


def _reserved(design: Design, look: Look, rivals: Array) -> Array:
    """The traffic for the arms whose safety matters, and for the reference beside them."""
    awaited = look.unproven & look.reward.answer
    urgent = awaited.any(axis=1, keepdims=True)
    weights = np.where(urgent, awaited, look.unproven & rivals).astype(float)
    weights[:, design.reference] = np.sqrt(weights.sum(axis=1))
    share = np.where(rivals.any(axis=1, keepdims=True), np.where(urgent, *GUARDRAIL_SHARES), 1)
    return share * weights / (row_sums(weights) + TINY)
