"""When each patient started, and how far their follow-up has come. Times are in microseconds."""

import numpy as np

from trackstop.experiments.ledger.ledger import Ledger
from trackstop.experiments.records.subject import Subject
from trackstop.experiments.schemas.clock import DAY
from trackstop.storage.rows import TrialEventRow

# The last visit may come this much early: a share of the window, up to a day.
VISIT_SLACK = 0.1


def entered_with_outcome(subject: Subject) -> bool:
    """Whether the request that enrolled the patient also gave their outcome."""
    return subject.observation is not None and subject.observation.at == subject.origin.at


class FollowUp:
    def __init__(self, ledger: Ledger, window_days: float | None) -> None:
        self._ledger, self._window = ledger, window_days
        self.starts: dict[int, int] = {}
        """For the patients whose treatment did not begin when they were enrolled."""
        self.onsets: dict[int, TrialEventRow] = {}
        """The last correction of the time of each patient's toxicity."""

    def started(self, subject: Subject) -> int:
        return self.starts.get(subject.number) or subject.origin.at

    def onset(self, subject: Subject) -> int | None:
        """When their toxicity occurred, if they have one and its time was given."""
        if not subject.reward:
            return None
        row = subject.events[-1] if subject.events else subject.observation
        corrected = self.onsets.get(subject.number)
        if corrected and (row is None or corrected.sequence > row.sequence):
            return corrected.value
        return row.occurred_at if row and row.reward else None

    def window_end(self, subject: Subject) -> int | None:
        return None if self._window is None else self.started(subject) + round(self._window * DAY)

    def is_too_soon(self, started: int, moment: int) -> bool:
        """Whether the window was still open at that moment."""
        window, days = self._window, (moment - started) / DAY
        return window is not None and days < window - min(VISIT_SLACK * window, 1)

    def is_undated(self, subject: Subject) -> bool:
        """Whether they were entered with an outcome and no start, and so were treated earlier."""
        return entered_with_outcome(subject) and subject.number not in self.starts

    def is_open(self, subject: Subject) -> bool:
        """Whether it is still unknown if they have a toxicity within their window."""
        return subject.reward is None or self.was_cleared_early(subject)

    def was_cleared_early(self, subject: Subject) -> bool:
        """Whether "no toxicity" was last recorded before the window's end. That is refused, but
        it comes about when the start is then corrected to a later day."""
        if self._window is None or subject.reward != 0 or self.is_undated(subject):
            return False
        rows = subject.observation, subject.correction, *subject.events
        return self.is_too_soon(self.started(subject), max(row.at for row in rows if row))

    def known(self, subject: Subject) -> float:
        """From when the outcome was known, as far as the records tell."""
        if self.is_undated(subject):
            return -np.inf
        row = subject.events[-1] if subject.events else subject.observation
        end = self.window_end(subject) or np.inf
        if (onset := self.onset(subject)) is not None:
            return min(onset, end)
        return end if row is None else min(row.occurred_at or row.at, end)
