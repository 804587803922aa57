"""Whether totals that were put as final have changed in a way that no new units explain."""

import math
from dataclasses import replace

from trackstop.design.model import Design
from trackstop.experiments.records.series import REWARD, families_of
from trackstop.experiments.records.summaries import Put
from trackstop.stats.data.totals import Tally
from trackstop.stats.families.base import ROUNDING, Family
from trackstop.stats.numerics.arrays import TINY

# A rise matters once it comes to this many standard errors of the sum that it was added to.
MATERIAL_ERRORS = 0.25
# New units that are at most this share of a key cannot account for so many times its mean, by so
# many standard errors.
FEW_UNITS = 0.1
IMPLAUSIBLE_TIMES = 5
IMPLAUSIBLE_ERRORS = 6


def with_changes_counted(earlier: Put, latest: Put, design: Design) -> Put:
    """A key starts afresh when it loses units or becomes totals to date."""
    growth, families = latest.all_beyond(earlier), families_of(design)
    shrank = any(tally.size < 0 for tally in growth.values())
    if shrank or not (earlier.detail.final and latest.detail.final):
        return latest
    rise, fell = 0.0, False
    for (series, arm), before in earlier.all_beyond(Put()).items():
        if series < REWARD:
            continue
        family, more, place = families[series], growth[series, arm], series * len(design.arms) + arm
        slack = sum(put.detail.rounding.get(place, 0) for put in (earlier, latest))
        slack += ROUNDING * abs(float(before.total))
        variance = max(float(family.variance(before.mean, before.variance)), before.variance, 0)
        low, high = _explicable(family, before, more.size, variance)
        noise = math.sqrt(before.size * variance) + TINY
        rise = max(rise, min((float(more.total) - high - slack) / noise, 1))
        fell |= float(more.total) < low - slack
    counted = {
        "rises": earlier.detail.rises + rise / MATERIAL_ERRORS,
        "falls": earlier.detail.falls + fell,
    }
    return replace(latest, detail=latest.detail.model_copy(update=counted))


def _explicable(family: Family, before: Tally, units: int, variance: float) -> tuple[float, float]:
    """The least and the most that so many more units could add to a sum."""
    low, high = (units * bound if units else 0 for bound in family.support)
    if units <= FEW_UNITS * before.size and variance:
        # One rare reward can be as large as the variance over the mean.
        rare = math.sqrt(units * variance) + variance / max(
            abs(before.mean), math.sqrt(variance) / 100
        )
        high = min(high, IMPLAUSIBLE_TIMES * units * abs(before.mean) + IMPLAUSIBLE_ERRORS * rare)
    return low, high
