"""What the clock does: it closes windows, and expires assignments that have no window.

An assignment has timed out if it is no later than a mark in the order of time. The mark follows
the clock both ways, so a clock that jumps ahead and comes back loses nothing.
"""

from trackstop.design.model import Design
from trackstop.experiments.ledger.effect import Effect
from trackstop.experiments.ledger.ledger import Ledger
from trackstop.experiments.ledger.progress import Mark
from trackstop.experiments.records.subject import Subject
from trackstop.experiments.schemas.clock import DAY, SECOND

# The most assignments that one transaction closes, so that other writes never wait long.
STEP = 2000
# Without a window, an unanswered assignment stops weighing on sampling and budget after this.
EXPIRY = DAY
# The clocks of two servers, or of a caller and a server, may differ by this much.
CLOCK_SKEW = 60 * SECOND
_LAST = 2**62


def lifetime(design: Design) -> int | None:
    """How long an assignment stays pending. A dose rule waits for each patient for good."""
    if design.window:
        return round((design.window.seconds + design.window.grace_seconds) * SECOND)
    return None if design.sampling.escalates else EXPIRY


def time_out(ledger: Ledger) -> Effect:
    """Move the mark one step toward where the clock says that it belongs."""
    progress, now, span = ledger.progress, ledger.store.now, lifetime(ledger.design)
    if span is None:
        return Effect.NONE
    if has_run_ahead(ledger):
        return _reopen(ledger, now - span)
    if progress.due_at is None or progress.due_at > now:
        return Effect.NONE
    return _close(ledger, span)


def has_run_ahead(ledger: Ledger) -> bool:
    """Whether assignments have timed out under a later time than the clock now shows.

    A little skew is let pass, but never so much that a new assignment would be born timed out.
    """
    span = lifetime(ledger.design) or 0
    return _mark(ledger)[0] >= ledger.store.now - max(span - CLOCK_SKEW, 0)


def _close(ledger: Ledger, span: int) -> Effect:
    progress, store, size, moved = ledger.progress, ledger.store, 32, 0
    progress.due_at = store.now
    # Usually only a few are due, so they are read in growing pieces.
    while moved < STEP:
        subjects = store.subjects.by_time(ledger.key, _mark(ledger), min(size, STEP - moved))
        due = [each for each in subjects if each.origin.at + span <= store.now]
        for subject in due:
            if not ledger.design.window and ledger.is_pending(subject):
                ledger.expire(subject)
            _move(ledger, subject, (subject.origin.at, subject.number))
        if len(due) < min(size, STEP - moved):
            progress.due_at = subjects[len(due)].origin.at + span if subjects[len(due) :] else None
            return Effect.OUTCOMES if moved or due else Effect.STATE
        moved, size = moved + len(due), 4 * size
    return Effect.OUTCOMES


def _reopen(ledger: Ledger, limit: int) -> Effect:
    """The clock has gone back, and the assignments after `limit` have timed out too soon."""
    subjects = ledger.store.subjects.by_time(ledger.key, _mark(ledger), -STEP)
    early = [each for each in subjects if each.origin.at > limit]
    for subject in early:
        _move(ledger, subject, (subject.origin.at, subject.number - 1))
    if len(early) < STEP:
        _set_mark(ledger, (limit, _LAST))
    ledger.progress.due_at = ledger.store.now
    return Effect.CORRECTION if ledger.design.window else Effect.OUTCOMES


def _move(ledger: Ledger, subject: Subject, mark: Mark) -> None:
    ledger.book(subject, -1)
    _set_mark(ledger, mark)
    ledger.book(subject, 1)


def _mark(ledger: Ledger) -> Mark:
    return ledger.progress.closed if ledger.design.window else ledger.progress.expired


def _set_mark(ledger: Ledger, mark: Mark) -> None:
    setattr(ledger.progress, "closed" if ledger.design.window else "expired", mark)
