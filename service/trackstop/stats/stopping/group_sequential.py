"""A rule that spends all of δ by the budget, and keeps none for a future that will not come."""

from typing import ClassVar, Literal

import numpy as np
from scipy.special import log_ndtr, ndtri_exp

from trackstop.stats.claims.pairs import Claims
from trackstop.stats.data.dataset import Dataset
from trackstop.stats.data.totals import Totals
from trackstop.stats.families.base import Family
from trackstop.stats.goals.base import Goal
from trackstop.stats.numerics.arrays import TINY, Array
from trackstop.stats.question.question import Guarantee, Question
from trackstop.stats.question.rules import Sampling
from trackstop.stats.stopping.base import Standing, StoppingRule

# The share of δ that may be spent before the last look.
EARLY_SHARE = 0.9
# The steps in which the least δ for the last look is found.
STEPS = 12
# Up to this multiple of the budget, the line rises faster than the score's spread.
STEEP_UNTIL = 1.3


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
        """The test within rounds is all that this rule uses."""

    def guarantee(self, question: Question) -> Guarantee:
        return "asymptotic"

    def ceiling(self, question: Question, statistic: Array, observations: Array) -> Array:
        return super().ceiling(question, statistic, observations) + 2

    def passing_scores(self, question: Question, now: Standing, growths: Array) -> Array:
        """The line is level until the budget."""
        assert question.budget is not None
        share = question.delta * EARLY_SHARE / 2 / question.goal.multiplicity(question.arms)
        height = -ndtri_exp(np.log(share)) * np.sqrt(question.budget / now.observations)
        return np.full(len(growths), height)

    def weigh_score(
        self,
        question: Question,
        errors: Array,
        weights: Array,
        counts: Array,
        total: Array,
        arms: Array,
    ) -> Array:
        """−log of the least δ at which a Brownian score this high would pass.

        Past the budget the line rises with the observations, so an overshoot is no second try.
        """
        assert question.budget is not None
        allowed = 2 * question.budget / np.maximum(arms, 2)
        # At an equal split, each observation still to come adds a quarter to the weights.
        spent = weights / (weights + np.maximum(allowed - counts, 0) / 4 + TINY)
        over = np.maximum(counts / allowed, 1)
        height = errors * np.sqrt(spent) / np.maximum(np.minimum(over, STEEP_UNTIL), np.sqrt(over))
        early = np.log(2 / EARLY_SHARE) + log_ndtr(-height)
        last = total >= question.budget
        if not np.any(last):
            return -early
        # By reflection, the chance of ending this high or of having crossed the line on the way.
        # Each step lowers it towards the least such δ, and none takes it below.
        chance = np.minimum(early, 0)
        for _ in range(STEPS):
            line = -ndtri_exp(chance + np.log(EARLY_SHARE / 2))
            both = np.logaddexp(log_ndtr(-height), log_ndtr(height - 2 * line))
            chance = np.fmin(chance, both)
        return -np.where(last & (height > 0), chance, early)

    def weigh(
        self,
        question: Question,
        data: Dataset,
        estimates: Totals,
        claims: Claims,
        statistic: Array,
        floor: float,
    ) -> Array:
        """For plans alone: a stop takes its standard errors from the rounds."""
        first, second = claims.sides(estimates)
        counts = first.counts + second.counts
        errors = np.sqrt(2 * statistic)
        found = self.weigh_score(question, errors, counts / 4, counts, 0, question.arms)
        return found - np.log(question.goal.multiplicity(question.arms))
