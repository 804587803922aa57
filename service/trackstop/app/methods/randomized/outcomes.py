"""Adds each assignment's outcome to its round, once all earlier assignments are final."""

from collections import Counter

from trackstop.app.ledger.ledger import Ledger
from trackstop.app.records.subjects import Subject
from trackstop.app.records.summaries import Revision
from trackstop.app.records.tallies import added_up


class RoundOutcomes:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._rewards: Counter[tuple[tuple[int, int], float]] = Counter()

    def book(self, subject: Subject, reward: float | None, sign: int) -> None:
        if reward is not None and subject.number <= self._ledger.progress.closed:
            self._rewards[(subject.origin.round or 0, subject.arm), reward] += sign

    def revise(self, revision: Revision) -> None:
        """The ledger itself adds totals to the round that they name."""

    def save(self) -> None:
        ledger, rewards, self._rewards = self._ledger, self._rewards, Counter()
        for (number, arm), tally in added_up(rewards).items():
            ledger.rounds.add(ledger.store, number, arm, tally)
