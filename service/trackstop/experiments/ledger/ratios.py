"""A ratio's exact moments as the floats that the statistics read."""

import math

from trackstop.design.model import Design
from trackstop.experiments.records.moments import Moments, Parts
from trackstop.experiments.records.series import families_of
from trackstop.stats.covariates.pairs import Pairs
from trackstop.stats.data.totals import ZERO


def with_unpaired(design: Design, moments: Moments) -> Moments:
    """For a cell of totals. If it has both parts of a ratio for equally many units but not their
    products, as a file does, those units count for the ratio with an unknown covariance."""
    found = Moments(moments)
    for series, parts in design.ratios.items():
        above, below = map(moments.tally, parts)
        if above.size == below.size and not moments.parts(series).numerator.size:
            found.add_parts(series, Parts(above, below, ZERO))
            found.add_to(f"{series}.unpaired", above.size)
    return found


def set_pairs(
    design: Design, series: int, pairs: Pairs, index: tuple[int, ...], moments: Moments, *names: str
) -> None:
    """Write the sum of the parts that have these names, such as `3` and `3.refused`."""
    total = Moments()
    for name in names:
        total.add_parts(series, moments.parts(name))
    parts, is_unpaired = total.parts(series), f"{series}.unpaired" in moments
    pairs.covariances[index] = math.nan if is_unpaired else parts.covariance
    sides = zip((pairs.rewards, pairs.covariates), parts[:2], design.ratios[series], strict=True)
    for side, tally, part in sides:
        side.set(index, tally)
        if is_unpaired:
            # Such totals need not have come with their squares either.
            seen, family = side.variances[index], families_of(design)[part]
            side.variances[index] = max(seen, family.variance(side.means[index], seen))
