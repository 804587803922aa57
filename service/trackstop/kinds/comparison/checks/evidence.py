"""The estimates and the evidence that a look uses, given what the data have refuted."""

from dataclasses import replace

import numpy as np

from trackstop.design.model import Design
from trackstop.kinds.comparison.checks import events
from trackstop.kinds.comparison.checks.conditions import Conditions
from trackstop.kinds.comparison.checks.within_blocks import weigh_in_blocks
from trackstop.stats.claims.pairs import Claims, closest
from trackstop.stats.data.blocks import levelled
from trackstop.stats.data.dataset import Dataset
from trackstop.stats.data.doubts import ABOUT_THE_MEANS, Doubt, any_of
from trackstop.stats.data.totals import Totals
from trackstop.stats.families.numeric import Numeric
from trackstop.stats.numerics.arrays import Array

# Bounds the memory that one evaluation takes.
CLAIMS_AT_ONCE = 2048


def estimates_under(design: Design, data: Dataset, conditions: Conditions) -> Totals:
    """The means that the answer and the sampling follow."""
    estimates = design.stopper.estimates(design.question, data)
    runs = np.flatnonzero(any_of(conditions.doubts, ABOUT_THE_MEANS))
    if not len(runs):
        return estimates
    totals, counts, means = data.totals[runs], estimates.counts.copy(), estimates.means.copy()
    origin = totals.pooled().means
    fitted = levelled(data.adjusted_blocks(runs).totals, origin, totals.means - origin)
    counts[runs], means[runs] = totals.counts, np.clip(fitted, *design.reward.support)
    return replace(estimates, counts=counts, means=means)


def statistics(design: Design, claims: Claims, estimates: Totals, conditions: Conditions) -> Array:
    """Chernoff's Z for each claim; with the observed variance where the family's is refuted."""
    found = closest(design.reward, claims, *claims.sides(estimates)).cost
    refuted = any_of(conditions.doubts, Doubt.EXCESS_VARIANCE)
    if not refuted.any():
        return found
    observed = replace(estimates, variances=events.variances(design.reward, estimates))
    normal = closest(Numeric(), claims, *claims.sides(observed)).cost
    return np.where(refuted[:, None], normal, found)


def both_tests(
    design: Design,
    data: Dataset,
    estimates: Totals,
    claims: Claims,
    statistic: Array,
    conditions: Conditions,
    floor: float,
) -> Array:
    """The log evidence for a flat list of claims: the lesser of the stopping rule's and the
    within-block test's, or the second alone where the rule's assumptions are refuted."""
    question, rule, trusted = design.question, design.stopper, ~conditions.alone[claims.run]
    if trusted.all():
        found = rule.weigh(question, data, estimates, claims, statistic, floor)
    else:
        found = np.full(len(statistic), np.inf)
        if trusted.any():
            found[trusted] = rule.weigh(
                question, data, estimates, claims[trusted], statistic[trusted], floor
            )
    if design.tests_in_blocks:
        promising = np.flatnonzero(found >= floor)
        for start in range(0, len(promising), CLAIMS_AT_ONCE):
            some = promising[start : start + CLAIMS_AT_ONCE]
            second = weigh_in_blocks(design, data, estimates, claims[some], conditions)
            found[some] = np.minimum(found[some], second)
    return found
