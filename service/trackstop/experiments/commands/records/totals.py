"""A summary's numbers as exact totals, with how far its means may have been rounded."""

import math
from collections.abc import Mapping
from decimal import Decimal, localcontext

from trackstop.experiments.records.moments import Joint
from trackstop.experiments.schemas.outcomes import CovariateSummary, MetricSummary
from trackstop.stats.covariates.pairs import Covariate
from trackstop.stats.data.totals import EXACT, ZERO, Tally, exact
from trackstop.stats.families.base import ROUNDING, Family
from trackstop.stats.families.bounded import Bounded

# Where sums are whole numbers, a mean rounded to four decimals still stands for the nearest one.
MEAN_PRECISION = Decimal("5e-5")
# Trailing zeros are lost on the way, so a mean is taken to have had at least this many decimals:
# the first if it is below 1 or may be exact, and otherwise the second.
FEWEST_DECIMALS = (4, 2)
MOST_DECIMALS = 8


def tally_of(family: Family, arm: MetricSummary) -> Tally:
    with localcontext(EXACT):
        total = ZERO if arm.sum is None else exact(arm.sum)
        if arm.mean is not None:
            total = exact(arm.mean) * arm.count
            near = abs(total - round(total)) <= MEAN_PRECISION * arm.count
            if near and not (
                family.estimates_variance or family.could_give(Tally(arm.count, total))
            ):
                total = Decimal(round(total))
        squares = None if arm.sum_squares is None else exact(arm.sum_squares)
        if arm.variance is not None and arm.count:
            squares = exact(arm.variance) * (arm.count - 1) + total**2 / arm.count
        return family.tally(arm.count, total, squares)


def rounding_of(family: Family, arms: Mapping[int, MetricSummary]) -> dict[int, float]:
    """How far each arm's sum may be from its count times its mean."""
    means = {arm: exact(each.mean) for arm, each in arms.items() if each.mean is not None}
    if not means:
        return {}
    decimals = max(-int(mean.as_tuple().exponent) for mean in means.values())
    small, large = FEWEST_DECIMALS
    if family.has_whole_sums:
        # A sum that is no whole number proves that its mean was rounded.
        coarse = any(EXACT.remainder(mean * arms[arm].count, 1) for arm, mean in means.items())
    else:
        coarse = any(abs(mean) >= 1 for mean in means.values())
    decimals = max(decimals, large if coarse else small)
    slacks = {arm: arms[arm].count * 0.5 * 10.0**-decimals for arm in means}
    least = 0.5 if family.has_whole_sums else 0
    return {arm: s for arm, s in slacks.items() if s > least and decimals <= MOST_DECIMALS}


def joint_of(covariate: Covariate, rewards: Tally, sums: CovariateSummary) -> Joint:
    within = Bounded(low=covariate.low, high=covariate.high)
    covariates = within.tally(rewards.size, exact(sums.sum), exact(sums.sum_squares))
    joint = Joint(covariates, rewards, exact(sums.sum_products))
    slack = ROUNDING * float(rewards.squares + covariates.squares) / max(rewards.size, 1)
    if abs(joint.covariance) > math.sqrt(abs(rewards.variance * covariates.variance)) + slack:
        raise ValueError("sum_products would make a correlation beyond 1")
    return joint
