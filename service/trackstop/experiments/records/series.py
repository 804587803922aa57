"""The series of numbers whose totals are kept. These numbers are a storage format.

The reward is 0, and the metrics count from 1. Of the outcomes that have a covariate, three series
are kept, from which a covariance follows.
"""

from decimal import Decimal

from trackstop.design.model import Design
from trackstop.stats.data.totals import EXACT, exact
from trackstop.stats.families.base import Family
from trackstop.stats.families.bounded import Bounded
from trackstop.stats.families.numeric import Numeric

REWARD = 0
COVARIATE = -1
PAIRED_REWARD = -2
PAIRED_SUM = -3
PAIRED = COVARIATE, PAIRED_REWARD, PAIRED_SUM


def families_of(design: Design) -> dict[int, Family]:
    families: dict[int, Family] = {REWARD: design.reward}
    families |= {series: metric.reward for series, metric in enumerate(design.metrics, 1)}
    if design.covariate is not None:
        within = Bounded(low=design.covariate.low, high=design.covariate.high)
        families |= {COVARIATE: within, PAIRED_REWARD: design.reward, PAIRED_SUM: Numeric()}
    return families


def paired_values(design: Design, covariate: float, reward: float) -> dict[int, float | Decimal]:
    assert design.covariate is not None
    covariate = design.covariate.counted(covariate)
    both = EXACT.add(exact(covariate), exact(reward))
    return {COVARIATE: covariate, PAIRED_REWARD: reward, PAIRED_SUM: both}
