"""Adds each assignment's outcome to its round, once all earlier assignments are final."""

from collections import Counter
from decimal import Decimal

from trackstop.experiments.ledger.ledger import Ledger
from trackstop.experiments.records.series import REWARD, paired_values
from trackstop.experiments.records.subject import Subject
from trackstop.experiments.records.summaries import Revision
from trackstop.experiments.records.tallies import added_up


class RoundOutcomes:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._values: Counter[tuple[tuple[int, int, int], float | Decimal]] = Counter()

    def book(self, subject: Subject, reward: float | None, sign: int) -> None:
        if reward is None or subject.number > self._ledger.progress.closed:
            return
        number = subject.origin.round or 0
        self._values[(number, subject.arm, REWARD), reward] += sign
        if (covariate := subject.covariate) is not None:
            for series, value in paired_values(self._ledger.design, covariate, reward).items():
                self._values[(number, subject.arm, series), value] += sign

    def revise(self, revision: Revision) -> None:
        """The ledger itself adds totals to the round that they name."""

    def save(self) -> None:
        ledger, values, self._values = self._ledger, self._values, Counter()
        for (number, arm, series), tally in added_up(values).items():
            ledger.rounds.add(ledger.store, number, arm, tally, series)
