"""The doubts that come from how data were sent, rather than from the totals themselves."""

import numpy as np

from trackstop.app.ledger.ledger import Ledger
from trackstop.app.ledger.progress import Sending
from trackstop.app.records.series import REWARD
from trackstop.app.records.summaries import Revision
from trackstop.core.allocation.split import misfit_arm
from trackstop.core.data.dataset import Remarks
from trackstop.core.data.doubts import Doubt

# One fall of a final sum is an ordinary correction. A second is a habit.
MOST_FALLS = 1
# So are this many changed rewards, unless they are under a hundredth of all.
MOST_REVISED = 30
# Fewer second events than this may be a caller's retries.
FEWEST_REPEATS = 3
# An arm's outcomes are no longer its own once this many of its units, and this share, saw another.
MOST_SWITCHED = 10
SWITCHED_SHARE = 0.02


def note(sending: Sending, revision: Revision) -> None:
    """Take in a summary that replaces another."""
    earlier, latest, _ = revision
    for put, sign in ((earlier, -1), (latest, 1)):
        sending.open_keys += sign * (not put.detail.final and bool(put.arms))
        sending.rises += sign * put.detail.rises
        sending.falls += sign * put.detail.falls
        for arm, slack in put.detail.rounding.items():
            sending.rounding[arm] = max(sending.rounding.get(arm, 0) + sign * slack, 0)
    # A snapshot in which only one of several arms has moved may be half loaded.
    moved = len({arm for (_, arm), tally in latest.all_beyond(earlier).items() if any(tally)})
    sending.snapshots += not latest.detail.final and moved >= min(len(latest.arms), 2)


def remarks(ledger: Ledger, accepted: Doubt, series: int) -> Remarks:
    progress, sending = ledger.progress, ledger.progress.sending
    doubts = Doubt.named(progress.carried) if progress.carried else Doubt(0)
    if sending.open_keys:
        doubts |= Doubt.TOTALS_TO_DATE
    revised = sending.revised > max(MOST_REVISED, ledger.observations / 100)
    if sending.rises or sending.falls > MOST_FALLS or revised:
        doubts |= Doubt.OUTCOMES_NOT_FINAL
    if progress.misfits or voided_most(ledger) is not None:
        doubts |= Doubt.SAMPLE_RATIO_MISMATCH
    if sending.repeats >= FEWEST_REPEATS and _repeats_matter(ledger):
        doubts |= Doubt.REPEATED_EVENTS
    if progress.controls.switched and _switches_matter(ledger):
        doubts |= Doubt.UNITS_SWITCHED
    arms = len(ledger.tallies)
    rounding = np.zeros((1, arms))
    for place, slack in sending.rounding.items():
        if place // arms == series:
            rounding[0, place % arms] = slack
    waiting = np.array([series == REWARD and (is_early(ledger) or too_few_arms(ledger))])
    numbers = np.array([[doubts.value], [accepted.value], [sending.snapshots]])
    return Remarks(numbers[0], numbers[1], numbers[2], rounding, waiting)


def is_early(ledger: Ledger) -> bool:
    return bool(ledger.design.min_seconds) and not ledger.progress.ripe


def too_few_arms(ledger: Ledger) -> bool:
    left = len(ledger.tallies) - len(ledger.progress.controls.disabled)
    return left < ledger.design.goal.fewest_arms


def _repeats_matter(ledger: Ledger) -> bool:
    """Whether what was lost could move the difference of two sums by half a standard error."""
    totals = ledger.totals()
    noise = np.sqrt(np.vecdot(totals.counts[0], totals.variances[0]))
    return bool(ledger.progress.sending.repeated_amount > noise / 2)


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
