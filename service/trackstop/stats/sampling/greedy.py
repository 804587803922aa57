"""The draw that raises Chernoff's statistic most."""

from typing import Literal

import numpy as np

from trackstop.stats.claims.pairs import Claims, closest
from trackstop.stats.numerics.arrays import Array
from trackstop.stats.sampling.base import Exploring, Situation, by_weakest_claim


class Greedy(Exploring):
    """Of the leader and its closest rival, sample the one that raises the statistic most."""

    rule: Literal["greedy"] = "greedy"

    def allocate(self, situation: Situation, count: Array) -> Array:
        def judge(now: Situation) -> tuple[Claims, Array, Array]:
            first, second = now.claims.sides(now.totals)
            point = closest(now.question.family, now.claims, first, second)
            # At a tie neither draw raises the statistic, so the thinner arm is the one to learn.
            leads = np.where(
                point.margin > 0, point.first > point.second, first.counts < second.counts
            )
            return now.claims, point.cost, leads.astype(float)

        return by_weakest_claim(situation, count, judge)
