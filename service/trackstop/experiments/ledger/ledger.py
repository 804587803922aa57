"""An experiment's books: the totals that are kept beside its records."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from decimal import Decimal
from functools import partial
from typing import Protocol

import numpy as np

from trackstop.design.model import Design
from trackstop.experiments.ledger.books import pilot
from trackstop.experiments.ledger.books.rounds import RoundBook
from trackstop.experiments.ledger.progress import Progress
from trackstop.experiments.records.series import REWARD
from trackstop.experiments.records.store import Store
from trackstop.experiments.records.subject import Subject
from trackstop.experiments.records.summaries import Put, Revision
from trackstop.experiments.records.tallies import added_up, as_columns, from_columns
from trackstop.stats.data.dataset import Dataset
from trackstop.stats.data.totals import Tally, Totals
from trackstop.storage.rows import ArmRow


class Accumulator(Protocol):
    """Further totals that a method keeps, such as those of each round."""

    def book(self, subject: Subject, reward: float | None, sign: int) -> None:
        """Add a subject with the reward that counts for it, or with sign −1 take it out.

        A larger `sign` stands for that many subjects who are alike: see `Ledger.book_all`.
        """

    def revise(self, revision: Revision) -> None:
        """Replace a summary's or an import's totals."""

    def save(self) -> None: ...


class Ledger:
    """What a subject adds to the totals follows from the subject and from `progress` alone.

    So every change is the same three steps: `book(subject, -1)`, change it, `book(subject, 1)`.
    """

    def __init__(
        self, store: Store, key: int, design: Design, progress: Progress, rounds: RoundBook
    ) -> None:
        self.store, self.key, self.design = store, key, design
        self.progress, self.rounds = progress, rounds
        arms = len(design.arms)
        self.tallies, self._totals = [Tally()] * arms, Totals.empty(1, arms)
        self.waiting = [0] * arms
        """Each arm's live assignments whose outcome has not counted."""
        self.credit = [0] * arms
        """How many of those are taken to be answered by outcomes that named only the arm."""
        self.observations = self.pending = 0
        self._pending = np.zeros((1, arms))
        self._rewards: Counter[tuple[int, float | Decimal]] = Counter()
        self._touched: set[int] = set()
        self._counted = partial(design.counted, design.reward)
        self.accumulators: list[Accumulator] = []
        self.block_starts: Sequence[int] = ()
        """The numbers at which the blocks of assignments begin, if it keeps any."""
        for row in store.queries.rows(ArmRow, key):
            self.tallies[row.arm] = tally = from_columns(row.observations, row.total, row.squares)
            self.waiting[row.arm], self.credit[row.arm] = row.waiting, row.credit
            self._totals.set((0, row.arm), tally)
            self._pending[0, row.arm] = row.waiting - row.credit
            self.observations += row.observations
            self.pending += row.waiting - row.credit

    def redesign(self, design: Design) -> None:
        """Take a design that has further arms, or lacks the last ones if they were never used."""
        self.design, arms = design, len(design.arms)
        self.tallies = (self.tallies + [Tally()] * arms)[:arms]
        self.waiting = (self.waiting + [0] * arms)[:arms]
        self.credit = (self.credit + [0] * arms)[:arms]
        self._totals = self._totals.widened(arms)
        self._pending = np.subtract([self.waiting], self.credit, dtype=float)

    def next_sequence(self) -> int:
        self.progress.sequence += 1
        return self.progress.sequence

    def counted_reward(self, subject: Subject) -> float | None:
        """The reward that the totals hold for this subject, if any."""
        window = self.design.window
        if subject.void or (window and subject.number > self.progress.closed):
            return None
        reward = window.default_reward if window and subject.reward is None else subject.reward
        return None if reward is None else self._counted(reward)

    def counted_metrics(self, subject: Subject) -> dict[int, float]:
        """The values that the totals hold for this subject's metrics, by series."""
        design, window = self.design, self.design.window
        if subject.void or (window and subject.number > self.progress.closed):
            return {}
        counted = {}
        for series, metric in enumerate(design.metrics, 1):
            value = subject.metrics.get(metric.name, metric.default_reward if window else None)
            if value is not None:
                counted[series] = design.counted(metric.reward, value)
        return counted

    def is_pending(self, subject: Subject) -> bool:
        unanswered = not subject.void and self.counted_reward(subject) is None
        return unanswered and subject.number > self.progress.expired

    def book(self, subject: Subject, sign: int) -> None:
        """Add a subject to the totals, or with sign −1 take it out."""
        reward, progress = self.counted_reward(subject), self.progress
        for accumulator in self.accumulators:
            accumulator.book(subject, reward, sign)
        if reward is None:
            if subject.assignment and not subject.void and subject.number > progress.expired:
                self.adjust_pending(subject.arm, waiting=sign)
            return
        self._rewards[subject.arm, reward] += sign
        self.observations += sign
        if progress.pilot is not None:
            progress.pilot = pilot.booked(progress.pilot, subject, reward if sign > 0 else None)

    def book_all(self, subjects: Iterable[Subject], sign: int) -> None:
        """`book` for subjects who have assignments, and open no block. Like ones go as one.

        Their numbers matter only by their block, and by whether they have closed or expired.
        """
        progress, sample = self.progress, self.progress.pilot
        edges = sorted([progress.closed + 1, progress.expired + 1, *self.block_starts])
        alike: defaultdict[object, list[Subject]] = defaultdict(list)
        for each in subjects:
            row, number = each.assignment, each.number
            assert row is not None
            piloted = sample is not None and (not sample.complete or number in sample.rewards)
            if piloted or each.metrics or row.covariate is not None:
                self.book(each, sign)
            else:
                stretch = bisect_right(edges, number)
                alike[stretch, row.round, each.arm, each.reward, each.void].append(each)
        for group in alike.values():
            self.book(group[0], sign * len(group))

    def revise(self, revision: Revision) -> None:
        """Replace a summary's or an import's totals."""
        earlier, latest, _ = revision
        for arm, tally in latest.beyond(earlier).items():
            self._add(arm, tally)
            self.observations += tally.size
        for number, cells in (
            (earlier.round, Put().all_beyond(earlier)),
            (latest.round, latest.all_beyond(Put())),
        ):
            if number is not None:
                for (series, arm), tally in cells.items():
                    if series <= REWARD:
                        self.rounds.add(self.store, number, arm, tally, series)
        for accumulator in self.accumulators:
            accumulator.revise(revision)
        if self.progress.pilot is not None and not self.progress.pilot.complete:
            self.progress.pilot = None

    def adjust_pending(self, arm: int, *, waiting: int = 0, credit: int = 0) -> None:
        """An arm's pending count is its waiting assignments less its credit, never below zero."""
        before = self.waiting[arm] - self.credit[arm]
        self.waiting[arm] += waiting
        self.credit[arm] = max(min(self.credit[arm] + credit, self.waiting[arm]), 0)
        self.pending += self.waiting[arm] - self.credit[arm] - before
        self._touched.add(arm)

    def pending_by_arm(self) -> np.ndarray:
        for arm in self._touched:
            self._pending[0, arm] = self.waiting[arm] - self.credit[arm]
        return self._pending

    def totals(self) -> Totals:
        """Equal rewards are added up first, so a batch of conversions costs a few exact sums."""
        rewards, self._rewards = self._rewards, Counter()
        for arm, tally in added_up(rewards).items():
            self._add(arm, tally)
        return self._totals

    def data(self) -> Dataset:
        totals, sample = self.totals(), self.progress.pilot
        return Dataset(
            totals,
            None if sample is None else pilot.held_out(sample, self.tallies, totals),
        )

    def save(self) -> None:
        self.totals()
        self.pending_by_arm()
        for arm in sorted(self._touched):
            sums, waiting, credit = (
                as_columns(self.tallies[arm]),
                self.waiting[arm],
                self.credit[arm],
            )
            self.store.transaction.add(ArmRow(self.key, arm, *sums, waiting, credit))
        self._touched.clear()
        for accumulator in self.accumulators:
            accumulator.save()
        self.rounds.save(self.store)

    def _add(self, arm: int, tally: Tally) -> None:
        self.tallies[arm] = self.tallies[arm].plus(tally)
        self._totals.set((0, arm), self.tallies[arm])
        self._touched.add(arm)
