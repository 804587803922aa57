"""Chernoff's likelihood-ratio rule."""

from typing import Literal

import numpy as np

from trackstop.stats.claims.pairs import Claims
from trackstop.stats.data.dataset import Dataset
from trackstop.stats.data.totals import Totals
from trackstop.stats.numerics.arrays import Array
from trackstop.stats.question.question import Question
from trackstop.stats.stopping.base import ThresholdRule
from trackstop.stats.stopping.mixture import pair_evidence


class Chernoff(ThresholdRule):
    """Stop when the likelihood ratio against every alternative passes the threshold."""

    rule: Literal["chernoff"] = "chernoff"

    def weigh(
        self,
        question: Question,
        data: Dataset,
        estimates: Totals,
        claims: Claims,
        statistic: Array,
        floor: float,
    ) -> Array:
        if self.threshold != "mixture":
            return statistic - self.penalty(question, estimates.counts.sum(axis=1)[claims.run])
        shared = np.log(question.goal.multiplicity(question.arms))
        return pair_evidence(question, data, estimates, claims, floor + shared) - shared
