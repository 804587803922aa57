"""A summary's numbers as exact totals, with how far its means may have been rounded."""

from collections.abc import Mapping
from decimal import Decimal, localcontext

from trackstop.app.schemas.requests import ArmSummary
from trackstop.core.data.totals import EXACT, ZERO, Tally, exact
from trackstop.core.families.base import Family

# Where sums are whole numbers, a mean rounded to four decimals still stands for the nearest one.
MEAN_PRECISION = Decimal("5e-5")
# Trailing zeros are lost on the way, so a mean is taken to have had at least this many decimals:
# the first if it is below 1 or may be exact, and otherwise the second.
FEWEST_DECIMALS = (4, 2)
MOST_DECIMALS = 8


def tally_of(family: Family, arm: ArmSummary) -> Tally:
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


def rounding_of(family: Family, arms: Mapping[int, ArmSummary]) -> dict[int, float]:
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
