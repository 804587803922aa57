"""Top-two sampling: a leader and its challenger."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, Self

import numpy as np

from trackstop.stats.claims.pairs import Claims, closest, divergence_radius
from trackstop.stats.families.base import Family
from trackstop.stats.goals.base import Goal
from trackstop.stats.numerics.arrays import Array, mark
from trackstop.stats.sampling.base import SamplingRule, Situation, by_weakest_claim


class TopTwo(SamplingRule):
    """Sample the leader or the challenger that is least ruled out, in the optimal ratio."""

    rule: Literal["top_two"] = "top_two"
    leader: Literal["empirical", "optimistic"] = "empirical"
    """The arm with the best mean, or with the best confidence bound."""

    def resolved(self, names: Sequence[str], family: Family, goal: Goal) -> Self:
        if self.leader == "optimistic" and not goal.has_one_leader:
            raise ValueError("an optimistic leader exists only for the best goal")
        return self

    def allocate(self, situation: Situation, count: Array) -> Array:
        def judge(now: Situation) -> tuple[Claims, Array, Array]:
            claims = _optimistic(now) if self.leader == "optimistic" else now.claims
            first, second = claims.sides(now.totals)
            point = closest(now.question.family, claims, first, second)
            thinner = (
                second.counts if now.question.goal.star else np.minimum(first.counts, second.counts)
            )
            return claims, point.cost + np.log(thinner), first.counts * point.first / point.cost

        return by_weakest_claim(situation, count, judge)


def _optimistic(now: Situation) -> Claims:
    """The claims of the active arm with the best bound at level log t."""
    sign, totals = now.claims.first_sign, now.totals
    level = np.log(totals.counts.sum(axis=1, keepdims=True))
    bounds = sign * totals.means + divergence_radius(now.question.family, totals, sign, level)
    leader = np.where(now.active, bounds, -np.inf).argmax(axis=1)
    claims = now.question.claims(mark(leader, now.question.arms))
    return replace(claims, needed=claims.needed & now.active)
