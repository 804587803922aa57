"""When outcomes that never came, were refused or were clipped could change the answer."""

import numpy as np

from trackstop.experiments.ledger.ledger import Ledger
from trackstop.experiments.records.series import REWARD, families_of
from trackstop.stats.data.doubts import Doubt
from trackstop.stats.data.totals import Totals

# With fewer defaults than this, no claim can pass on them.
FEWEST_DEFAULTS = 20
# Fewer units than this may be someone trying the API out.
FEWEST_LOST = 10
# No more than these are kept for a series, and so many always matter.
MOST_REFUSED = 500
LATE_ERRORS = 4.75
# The events that an arm must be expected to have, before it is judged by their number.
FEWEST_EXPECTED = 5
# The values' mean, weighted by their size, is this share of the range when about half are clipped.
NEAR_THE_TOP = 0.85
# Scores can lie that high by themselves, so the clipped ones must also make this part of the sum.
CLIPPED_SHARE = 1 / 3


def doubts(ledger: Ledger, series: int, totals: Totals) -> Doubt:
    """About the reward or one metric, which has these totals in the arms that are not disabled."""
    sending, disabled, found = ledger.progress.sending, ledger.progress.controls.disabled, Doubt(0)
    if series == REWARD and not sending.rewarded and _only_defaults(ledger, totals):
        found |= Doubt.REWARD_NEVER_POSTED
    lost = [
        change for arm, change in sending.refused.get(series, {}).values() if arm not in disabled
    ]
    if len(lost) >= MOST_REFUSED or (len(lost) >= FEWEST_LOST and matters(sum(lost), totals)):
        found |= Doubt.OUTCOMES_REFUSED
    missed = {a: sums for a, sums in sending.missed.get(series, {}).items() if a not in disabled}
    if missed and _missed_unequally(missed, totals):
        found |= Doubt.OUTCOMES_REFUSED
    if sending.clipped.get(series, 0) >= FEWEST_LOST and _mostly_clipped(ledger, series, totals):
        found |= Doubt.MOSTLY_CLIPPED
    return found


def matters(amount: float, totals: Totals) -> bool:
    """Whether it could move the difference of two sums by half a standard error."""
    return bool(amount > np.sqrt(np.vecdot(totals.counts[0], totals.variances[0])) / 2)


def guardrail_is_silent(ledger: Ledger, series: int, totals: Totals) -> bool:
    """Whether a window fills it in for every arm, or for one that should have had values by now."""
    design, posted = ledger.design, ledger.progress.sending.posted.get(series, 0)
    if not design.window or ledger.observations < FEWEST_DEFAULTS:
        return False
    posted &= ~sum(1 << arm for arm in ledger.progress.controls.disabled)
    if not posted or posted.bit_count() == len(design.arms):
        return not posted
    heard = np.array([bool(posted >> arm & 1) for arm in range(len(design.arms))])
    counts, shifts = (
        totals.counts[0],
        totals.means[0] - (design.metrics[series - 1].default_reward or 0),
    )
    first, second = counts * heard @ shifts, counts * heard @ (shifts**2 + totals.variances[0])
    # At least first²/second of their units had a value, and exactly so many if values are 0 or 1.
    expected = first**2 * counts[~heard].max()
    return bool(expected > FEWEST_EXPECTED * second * counts[heard].sum())


def _only_defaults(ledger: Ledger, totals: Totals) -> bool:
    window = ledger.design.window
    if not window or window.default_reward is None:
        return False
    if ledger.progress.assignments - sum(ledger.waiting) < FEWEST_DEFAULTS:
        return False
    # An experiment of method 1 may have had its rewards before they were noted.
    same = (totals.means == window.default_reward) & (totals.variances == 0)
    return ledger.design.method > 1 or bool(same[totals.counts > 0].all())


def _missed_unequally(missed: dict[int, tuple[float, float]], totals: Totals) -> bool:
    """Harm that every arm misses alike leaves their differences as they are."""
    counts, sums = totals.counts[0], np.zeros(totals.counts.shape[1])
    sums[list(missed)] = [total for total, _ in missed.values()]
    squares, shares = sum(each for _, each in missed.values()), counts / max(counts.sum(), 1)
    expected = shares * sums.sum()
    excess = np.abs(sums - expected)
    stands_out = (
        (shares * sums.sum() ** 2 > FEWEST_EXPECTED * squares)
        & (excess > LATE_ERRORS * np.sqrt(squares * shares * (1 - shares)))
        & (excess > np.abs(expected) / 2)
        & (excess > np.sqrt(counts * totals.variances[0]) / 2)
    )
    return bool(stands_out.any())


def _mostly_clipped(ledger: Ledger, series: int, totals: Totals) -> bool:
    (low, high), pooled = families_of(ledger.design)[series].support, totals.pooled()
    mean = pooled.means - low
    clipped = ledger.progress.sending.clipped[series] * (high - low)
    at_the_top = pooled.variances + mean**2 > NEAR_THE_TOP * (high - low) * mean > 0
    return bool(at_the_top and clipped > CLIPPED_SHARE * pooled.counts * mean)
