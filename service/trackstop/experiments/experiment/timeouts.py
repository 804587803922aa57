"""What the clock does: it closes windows, expires assignments and ends `min_seconds`."""

from trackstop.design.model import Design
from trackstop.experiments.ledger.effect import Effect
from trackstop.experiments.ledger.ledger import Ledger
from trackstop.experiments.ledger.steps import one_step
from trackstop.experiments.schemas.clock import DAY, SECOND

# The most assignments that one transaction closes, so that other writes never wait long.
STEP = 2000
# Without a window, an unanswered assignment stops weighing on sampling and budget after this.
EXPIRY = DAY


def lifetime(design: Design) -> int | None:
    """How long an assignment stays pending. A dose rule waits for each patient for good."""
    if design.window:
        return round((design.window.seconds + design.window.grace_seconds) * SECOND)
    return None if design.sampling.escalates else EXPIRY


def time_out(ledger: Ledger, span: int | None) -> Effect:
    """Close or expire one step of the assignments that were made over `span` ago."""
    progress, now, before = ledger.progress, ledger.store.now, ledger.observations
    if span is None or progress.due_at is None or progress.due_at > now:
        return Effect.NONE
    progress.due_at = None
    if not (ledger.design.window or any(ledger.waiting)):
        progress.expired = progress.sequence
        return Effect.STATE
    cursor = "closed" if ledger.design.window else "expired"
    for subject in one_step(ledger, getattr(progress, cursor), STEP):
        if subject.origin.at + span > now:
            progress.due_at = subject.origin.at + span
            break
        if ledger.design.window:
            ledger.book(subject, -1)
        elif ledger.is_pending(subject):
            # The oldest assignments are the ones that outcomes by arm are taken to have answered.
            ledger.adjust_pending(subject.arm, waiting=-1, credit=-1)
        setattr(progress, cursor, subject.number)
        if ledger.design.window:
            ledger.book(subject, 1)
    return Effect.OUTCOMES if ledger.observations > before else Effect.STATE


def start_clock(ledger: Ledger) -> None:
    """`min_seconds` runs from the first enrolment or outcome."""
    progress, least = ledger.progress, ledger.design.min_seconds
    if least and progress.ripe_at is None and (progress.assignments or ledger.observations):
        progress.ripe_at = ledger.store.now + round(least * SECOND)


def ripen(ledger: Ledger) -> Effect:
    """When it has run out, the data get the look that they were waiting for."""
    progress = ledger.progress
    if progress.ripe or progress.ripe_at is None or progress.ripe_at > ledger.store.now:
        return Effect.NONE
    progress.ripe = True
    return Effect.OUTCOMES
