"""The doubts that come from how data were sent, rather than from the totals themselves."""

import numpy as np

from trackstop.experiments import losses
from trackstop.experiments.ledger.ledger import Ledger
from trackstop.experiments.ledger.progress import Sending
from trackstop.experiments.records.series import REWARD
from trackstop.experiments.records.summaries import Put, Revision
from trackstop.experiments.schemas.clock import SECOND
from trackstop.kinds.comparison.allocation.split import misfit_arm
from trackstop.stats.data.dataset import Remarks
from trackstop.stats.data.doubts import Doubt
from trackstop.stats.data.totals import Totals

# One fall of a final sum is an ordinary correction. A second is a habit.
MOST_FALLS = 1
# So are this many changed rewards, unless they are under a hundredth of all.
MOST_REVISED = 30
# Fewer second events than this may be a caller's retries.
FEWEST_REPEATS = 3
# An arm's outcomes are no longer its own once this many of its units, and this share, saw another.
MOST_SWITCHED = 10
SWITCHED_SHARE = 0.02
STAIR = (0.5, 1.5)
# By whether the totals are called final.
FEWEST_STAIRS = {False: 3, True: 4}
MOST_STAIRS = 100
BETWEEN_LOADS = 1800 * SECOND
MOST_IN_LOAD = 100
# A metric may count this many more units than its arm, and this share more.
MOST_EXTRA, EXTRA_SHARE = 30, 0.1


def note(sending: Sending, revision: Revision, now: int) -> None:
    """Take in a summary that replaces another."""
    earlier, latest, _ = revision
    for put, sign in ((earlier, -1), (latest, 1)):
        sending.open_keys += sign * (not put.detail.final and bool(put.arms))
        sending.rises += sign * (put.detail.rises >= 1)
        sending.falls += sign * put.detail.falls
        for arm, slack in put.detail.rounding.items():
            sending.rounding[arm] = max(sending.rounding.get(arm, 0) + sign * slack, 0)
    for series, tallies in latest.series.items():
        for arm in tallies:
            sending.note_value(series, arm)
    _follow_stairs(sending, earlier, latest)
    if not latest.detail.final:
        _count_snapshot(sending, earlier, latest, now)


def _follow_stairs(sending: Sending, earlier: Put, latest: Put) -> None:
    """Running totals under a new name each day have about 1, 2, 3 … times the first day's units."""
    before, size = (sum(tally.size for tally in put.tallies.values()) for put in (earlier, latest))
    if size < before:
        sending.stairs = [each for each in sending.stairs if each != before]
        sending.cumulative &= len(sending.stairs) > 1
    elif size and not earlier.sequence and len(sending.stairs) < MOST_STAIRS:
        stairs, (least, most) = sending.stairs, STAIR
        climbs = (
            stairs and len(latest.tallies) > 1 and least < (size - stairs[-1]) / stairs[0] < most
        )
        sending.stairs = [*stairs, size] if climbs or sending.cumulative else [size]
        sending.cumulative |= len(sending.stairs) >= FEWEST_STAIRS[latest.detail.final]


def _count_snapshot(sending: Sending, earlier: Put, latest: Put, now: int) -> None:
    """A load may put several keys. The next begins when one comes again, or after a pause."""
    # A snapshot in which only one of several arms has moved may be half loaded.
    moved = [
        series
        for series, tallies in latest.series.items()
        if tallies
        and sum(map(any, latest.beyond(earlier, series).values())) >= min(len(tallies), 2)
    ]
    if not moved:
        return
    if latest.key in sending.loaded or now > sending.loaded_at + BETWEEN_LOADS:
        sending.loaded = []
        for series in moved:
            sending.snapshots[series] = sending.snapshots.get(series, 0) + 1
    sending.loaded, sending.loaded_at = [*sending.loaded[:MOST_IN_LOAD], latest.key], now


def remarks(ledger: Ledger, accepted: Doubt, series: int, totals: Totals) -> Remarks:
    progress, sending = ledger.progress, ledger.progress.sending
    if disabled := progress.controls.disabled:
        totals = totals.without(np.isin(range(len(ledger.tallies)), disabled))
    doubts = losses.doubts(ledger, series, totals)
    if progress.carried:
        doubts |= Doubt.named(progress.carried)
    if sending.open_keys:
        doubts |= Doubt.TOTALS_TO_DATE
    revised = sending.revised > max(MOST_REVISED, ledger.observations / 100)
    if sending.rises or sending.falls > MOST_FALLS or revised:
        doubts |= Doubt.OUTCOMES_NOT_FINAL
    if sending.cumulative:
        doubts |= Doubt.RUNNING_TOTALS
    if progress.misfits or voided_most(ledger) is not None:
        doubts |= Doubt.SAMPLE_RATIO_MISMATCH
    if sending.repeats >= FEWEST_REPEATS and losses.matters(
        sending.repeated_amount, ledger.totals()
    ):
        doubts |= Doubt.REPEATED_EVENTS
    if progress.controls.switched and _switches_matter(ledger):
        doubts |= Doubt.UNITS_SWITCHED
    if series > REWARD and ledger.design.metrics[series - 1].margin is not None:
        if losses.guardrail_is_silent(ledger, series, totals):
            doubts |= Doubt.METRIC_NEVER_POSTED
        if _overcounted(ledger, totals):
            doubts |= Doubt.METRIC_OVERCOUNTED
    arms = len(ledger.tallies)
    rounding = np.zeros((1, arms))
    for place, slack in sending.rounding.items():
        if place // arms == series:
            rounding[0, place % arms] = slack
    waiting = np.array([series == REWARD and (is_early(ledger) or too_few_arms(ledger))])
    numbers = np.array([[doubts.value], [accepted.value], [sending.snapshots.get(series, 0)]])
    return Remarks(numbers[0], numbers[1], numbers[2], rounding, waiting)


def is_early(ledger: Ledger) -> bool:
    return bool(ledger.design.min_seconds) and not ledger.progress.ripe


def too_few_arms(ledger: Ledger) -> bool:
    left = len(ledger.tallies) - len(ledger.progress.controls.disabled)
    return left < ledger.design.goal.fewest_arms


def _overcounted(ledger: Ledger, metric: Totals) -> bool:
    units = ledger.totals().counts[0] + ledger.waiting
    return bool((metric.counts[0] > MOST_EXTRA + (1 + EXTRA_SHARE) * units).any())


def _switches_matter(ledger: Ledger) -> bool:
    controls = ledger.progress.controls
    return any(
        times
        > max(MOST_SWITCHED, SWITCHED_SHARE * (ledger.tallies[arm].size + ledger.waiting[arm]))
        for arm, times in controls.switched.items()
        if arm not in controls.disabled
    )


def voided_most(ledger: Ledger) -> int | None:
    """Where arms are drawn at random: an arm whose share of the voids chance cannot explain."""
    if not ledger.progress.voided:
        return None
    voids = np.zeros(len(ledger.tallies))
    voids[list(ledger.progress.voided)] = list(ledger.progress.voided.values())
    drawn = voids + ledger.totals().counts[0] + ledger.waiting
    voids[ledger.progress.controls.disabled] = drawn[ledger.progress.controls.disabled] = 0
    if not voids.any():
        return None
    if misfit_arm(voids, drawn / drawn.sum()) is None:
        return None
    return int((voids - voids.sum() * drawn / drawn.sum()).argmax())
