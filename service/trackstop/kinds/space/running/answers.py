"""How many assignments each point has had, and how many of them have an outcome."""

import numpy as np
from pydantic_core import from_json, to_json

from trackstop.experiments.ledger.ledger import Ledger
from trackstop.experiments.records.subject import Subject
from trackstop.experiments.records.summaries import Revision
from trackstop.stats.numerics.arrays import Array
from trackstop.storage.rows import MemoryRow

# This name, and the order of the three lists under it, are a storage format.
NAME = "answers"


class AnswerBook:
    """Unlike the ledger's pending counts, these never expire.

    An outcome by point, or in a file, answers an assignment that was open at that point when it
    came. So past evaluations answer nothing that is asked later, or elsewhere.
    """

    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._changed = ledger, False
        self._held = np.zeros((3, 0), dtype=np.int64)
        for row in ledger.store.queries.rows(MemoryRow, ledger.key, name=NAME):
            self._held = np.array(from_json(row.value), dtype=np.int64)

    @property
    def _counts(self) -> Array:
        """The three counts, with a column for every point that the experiment has by now."""
        if (missing := len(self._ledger.design.arms) - self._held.shape[1]) > 0:
            self._held = np.pad(self._held, ((0, 0), (0, missing)))
        return self._held

    def book(self, subject: Subject, reward: float | None, sign: int) -> None:
        if subject.assignment is None:
            if reward is not None and sign > 0 and subject.correction is None:
                self._credit(subject.arm, sign)
        elif not subject.void:
            self._counts[0, subject.arm] += sign
            self._counts[1, subject.arm] += sign * (reward is not None)
            self._changed = True

    def revise(self, revision: Revision) -> None:
        for arm, tally in revision.latest.beyond(revision.earlier).items():
            self._credit(arm, tally.size)

    def _credit(self, arm: int, outcomes: int) -> None:
        asked, named, credit = self._counts[:, arm].tolist()
        self._counts[2, arm] = now = max(min(credit + outcomes, asked - named), 0)
        self._changed |= now != credit

    @property
    def asked(self) -> int:
        """Void assignments are left out."""
        return int(self._counts[0].sum())

    def answered(self) -> Array:
        """By point."""
        outcomes = self._ledger.totals().counts[0]
        asked, named, credit = self._counts[:, : len(outcomes)]
        return np.minimum(np.minimum(named + credit, asked), outcomes)

    def save(self) -> None:
        if self._changed:
            text = to_json(self._counts[:, : len(self._ledger.design.arms)].tolist()).decode()
            self._ledger.store.transaction.add(MemoryRow(self._ledger.key, NAME, text))
        self._changed = False
