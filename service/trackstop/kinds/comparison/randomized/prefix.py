"""With no window, outcomes join the bets up to the first assignment that lacks one."""

from trackstop.experiments.ledger.ledger import Ledger
from trackstop.experiments.ledger.steps import one_step

# Outcomes that were held back are admitted in steps that hold the largest batch whole.
PREFIX_STEP = 20_000


def complete_prefix(ledger: Ledger) -> None:
    progress = ledger.progress
    progress.awaited = None
    for admitted, subject in enumerate(one_step(ledger, progress.closed, PREFIX_STEP), 1):
        progress.awaited = subject.assignment_id
        if subject.reward is None and not subject.void:
            return
        ledger.book(subject, -1)
        progress.closed = subject.number
        ledger.book(subject, 1)
        if admitted < PREFIX_STEP:
            progress.awaited = None
