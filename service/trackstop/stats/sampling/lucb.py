"""LUCB: the two arms whose confidence bounds overlap most."""

from typing import Literal

import numpy as np

from trackstop.stats.claims.pairs import Claims, divergence_radius
from trackstop.stats.numerics.arrays import Array
from trackstop.stats.sampling.base import SamplingRule, Situation, by_weakest_claim


class Lucb(SamplingRule):
    """Sample the leader and the rival with the best confidence bound, in turn."""

    rule: Literal["lucb"] = "lucb"

    def allocate(self, situation: Situation, count: Array) -> Array:
        def judge(now: Situation) -> tuple[Claims, Array, Array]:
            claims, family = now.claims, now.question.family
            first, second = claims.sides(now.totals)
            strength = claims.margins(first.means, second.means)
            strength -= divergence_radius(family, second, -claims.second_sign, now.level)
            if not now.question.goal.has_one_leader:
                strength -= divergence_radius(family, first, -claims.first_sign, now.level)
            turn = now.totals.counts.sum(axis=1) % 2
            share = np.where(count > 1, 0.5, turn)[:, None]
            return claims, strength, np.broadcast_to(share, strength.shape)

        return by_weakest_claim(situation, count, judge)
