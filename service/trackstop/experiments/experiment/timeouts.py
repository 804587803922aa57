"""How long an assignment stays open."""

from trackstop.design.model import Design
from trackstop.experiments.ledger.ledger import Ledger
from trackstop.experiments.ledger.progress import Mark
from trackstop.experiments.records.series import REWARD
from trackstop.experiments.schemas.clock import DAY, SECOND

# Without a window, an unanswered assignment stops weighing on sampling and budget after this.
EXPIRY = DAY
# The clocks of two servers, or of a caller and a server, may differ by this much.
CLOCK_SKEW = 60 * SECOND


def lifetime(design: Design, series: int = REWARD) -> int | None:
    """How long an assignment waits for a value. A dose rule waits for each patient for good."""
    if design.window:
        return round(design.window_of(series).lifetime * SECOND)
    return None if design.sampling.escalates else EXPIRY


def is_ahead(mark: Mark, span: int, now: int) -> bool:
    """Whether assignments have timed out under a later time than the clock now shows.

    A little skew is let pass, but never so much that a new assignment would be born timed out.
    """
    return mark[0] >= now - max(span - CLOCK_SKEW, 0)


def has_run_ahead(ledger: Ledger) -> bool:
    """The same, for the windows of a design's rewards."""
    return is_ahead(ledger.progress.closed, lifetime(ledger.design) or 0, ledger.store.now)
