"""A rule that spends all of δ by the budget, and keeps none for a future that will not come."""

from typing import ClassVar, Literal

import numpy as np
from scipy.special import log_ndtr

from trackstop.core.claims.pairs import Claims
from trackstop.core.data.dataset import Dataset
from trackstop.core.data.totals import Totals
from trackstop.core.families.base import Family
from trackstop.core.goals.base import Goal
from trackstop.core.numerics.arrays import TINY, Array
from trackstop.core.question.question import Guarantee, Question
from trackstop.core.question.rules import Sampling
from trackstop.core.stopping.base import StoppingRule


class GroupSequential(StoppingRule):
    """For an equal split with `max_observations`. It has nearly the power of a fixed-size test of
    that size, and may be looked at as often as you like. The guarantee is asymptotic."""

    rule: Literal["group_sequential"] = "group_sequential"

    usual_sampling: ClassVar[str | None] = "uniform"
    pools_witnesses: ClassVar[bool] = False
    uses_budget: ClassVar[bool] = True

    def check(self, sampling: Sampling, arms: int, family: Family, goal: Goal) -> None:
        super().check(sampling, arms, family, goal)
        if not goal.compares_arms:
            raise ValueError("group_sequential compares arms, so it covers best, top and control")
        if not sampling.even or sampling.eliminates:
            raise ValueError("group_sequential needs an equal split: use the uniform sampling rule")

    def check_covariate(self, family: Family) -> None:
        """The within-block test is all that this rule uses."""

    def guarantee(self, question: Question) -> Guarantee:
        return "asymptotic"

    def ceiling(self, question: Question, statistic: Array, observations: Array) -> Array:
        return super().ceiling(question, statistic, observations) + 2

    def weigh_score(self, question: Question, errors: Array, counts: Array) -> Array:
        """−log of the chance that a Brownian score ever gets this high within the budget.

        Past the budget the line rises with the observations, so an overshoot buys no second try.
        """
        assert question.budget is not None
        spent = counts * question.arms / (2 * question.budget)
        height = errors * np.sqrt(np.minimum(spent, 1 / (spent + TINY)))
        return -np.log(2) - log_ndtr(-height)

    def weigh(
        self,
        question: Question,
        data: Dataset,
        estimates: Totals,
        claims: Claims,
        statistic: Array,
        floor: float,
    ) -> Array:
        """For plans alone: a stop takes its standard errors from the blocks."""
        first, second = claims.sides(estimates)
        found = self.weigh_score(question, np.sqrt(2 * statistic), first.counts + second.counts)
        return found - np.log(question.goal.multiplicity(question.arms))
