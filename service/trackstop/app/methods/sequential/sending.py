"""The doubts that come from how data were sent, rather than from the totals themselves."""

import numpy as np

from trackstop.app.ledger.ledger import Ledger
from trackstop.app.ledger.progress import Sending
from trackstop.app.records.summaries import Revision
from trackstop.core.allocation.split import misfit_arm
from trackstop.core.data.dataset import Remarks
from trackstop.core.data.doubts import Doubt

# One fall of a final sum is an ordinary correction. A second is a habit.
MOST_FALLS = 1
# So are this many changed rewards, unless they are under a hundredth of all.
MOST_REVISED = 30


def note(sending: Sending, revision: Revision) -> None:
    """Take in a summary that replaces another."""
    earlier, latest, _ = revision
    for put, sign in ((earlier, -1), (latest, 1)):
        sending.open_keys += sign * (not put.detail.final and bool(put.tallies))
        sending.rises += sign * put.detail.rises
        sending.falls += sign * put.detail.falls
        for arm, slack in put.detail.rounding.items():
            sending.rounding[arm] = max(sending.rounding.get(arm, 0) + sign * slack, 0)
    # A snapshot in which only one of several arms has moved may be half loaded.
    moved = sum(any(tally) for tally in latest.beyond(earlier).values())
    sending.snapshots += not latest.detail.final and moved >= min(len(latest.tallies), 2)


def remarks(ledger: Ledger, accepted: Doubt) -> Remarks:
    progress, sending = ledger.progress, ledger.progress.sending
    doubts = Doubt.named(progress.carried) if progress.carried else Doubt(0)
    if sending.open_keys:
        doubts |= Doubt.TOTALS_TO_DATE
    revised = sending.revised > max(MOST_REVISED, ledger.observations / 100)
    if sending.rises or sending.falls > MOST_FALLS or revised:
        doubts |= Doubt.OUTCOMES_NOT_FINAL
    if progress.misfits or voided_most(ledger) is not None:
        doubts |= Doubt.SAMPLE_RATIO_MISMATCH
    rounding = np.zeros((1, len(ledger.tallies)))
    for arm, slack in sending.rounding.items():
        rounding[0, arm] = slack
    numbers = np.array([[doubts.value], [accepted.value], [sending.snapshots]])
    return Remarks(numbers[0], numbers[1], numbers[2], rounding)


def voided_most(ledger: Ledger) -> int | None:
    """Where arms are drawn at random: an arm whose share of the voids chance cannot explain."""
    if not ledger.progress.voided:
        return None
    voids = np.zeros(len(ledger.tallies))
    voids[list(ledger.progress.voided)] = list(ledger.progress.voided.values())
    drawn = voids + ledger.totals().counts[0] + ledger.waiting
    if misfit_arm(voids, drawn / drawn.sum()) is None:
        return None
    return int((voids - voids.sum() * drawn / drawn.sum()).argmax())
