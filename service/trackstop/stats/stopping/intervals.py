"""The rule of KL-LUCB and KL-Racing: stop when confidence intervals part."""

from typing import Literal

import numpy as np

from trackstop.stats.claims.pairs import Claims, meeting
from trackstop.stats.data.dataset import Dataset
from trackstop.stats.data.totals import Totals
from trackstop.stats.families.base import Family
from trackstop.stats.goals.base import Goal
from trackstop.stats.numerics.arrays import Array
from trackstop.stats.question.question import Question
from trackstop.stats.question.rules import Sampling
from trackstop.stats.stopping.base import Standing, ThresholdRule
from trackstop.stats.stopping.mixture import arm_evidence


class Intervals(ThresholdRule):
    """Stop when the arms' separate intervals settle every claim. Slower than `chernoff`."""

    rule: Literal["intervals"] = "intervals"

    def check(self, sampling: Sampling, arms: int, family: Family, goal: Goal) -> None:
        super().check(sampling, arms, family, goal)
        if family.guarantee != "proven":
            raise ValueError("numeric rewards have a test of their own: leave out the rule")

    def check_guardrails(self, sampling: Sampling) -> None:
        raise ValueError("a guardrail needs the chernoff, betting or group_sequential rule")

    def ceiling(self, question: Question, statistic: Array, observations: Array) -> Array:
        if self.threshold == "mixture":
            return 1.5 * statistic - np.log(2 * question.arms)
        return super().ceiling(question, statistic, observations)

    def passing_scores(self, question: Question, now: Standing, growths: Array) -> Array:
        """Each arm's own interval must cover half of the margin."""
        half = now._replace(score=now.score / np.sqrt(2), scale=now.scale / np.sqrt(2))
        return np.sqrt(2) * super().passing_scores(question, half, growths)

    def weigh(
        self,
        question: Question,
        data: Dataset,
        estimates: Totals,
        claims: Claims,
        statistic: Array,
        floor: float,
    ) -> Array:
        """Two intervals have parted when both exclude one point of the claim's boundary.

        An interval cannot leave the family's range, so at its end no evidence is needed.
        """
        family, (first, second) = question.family, claims.sides(estimates)
        point = meeting(family, claims, first, second)
        if self.threshold == "mixture":
            near = first.means - claims.first_sign * point.share * point.margin
            far = claims.second_sign * (claims.offset - claims.first_sign * near)
            near, far = (np.clip(each, *family.support) for each in (near, far))
            run, penalty = claims.run, np.log(2 * question.arms)
            one = arm_evidence(question, data, (run, claims.first), near, claims.first_sign)
            other = arm_evidence(question, data, (run, claims.second), far, claims.second_sign)
        else:
            penalty = self.penalty(question, estimates.counts.sum(axis=1)[claims.run])
            one, other = first.counts * point.first, second.counts * point.second
        one = np.where(family.room(first.means, -claims.first_sign) > 0, one, np.inf)
        other = np.where(family.room(second.means, -claims.second_sign) > 0, other, np.inf)
        return np.where(point.margin > 0, np.minimum(one, other), 0) - penalty
