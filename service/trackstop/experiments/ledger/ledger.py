"""An experiment's books: the table that is kept beside its records."""

import collections
import math
from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from trackstop.design.model import Design
from trackstop.experiments.ledger.buckets import buckets_so_far
from trackstop.experiments.ledger.cells import PILOT, Cells, Place, SegmentPlace
from trackstop.experiments.ledger.centres import fix_centres
from trackstop.experiments.ledger.dilution import with_dilution
from trackstop.experiments.ledger.facts import facts_of
from trackstop.experiments.ledger.progress import Progress
from trackstop.experiments.ledger.rounds import Round
from trackstop.experiments.ledger.view import TableView
from trackstop.experiments.records.counting import Counter, Facts, Stage
from trackstop.experiments.records.moments import Moments
from trackstop.experiments.records.segments import segments_in
from trackstop.experiments.records.series import REWARD, families_of
from trackstop.experiments.records.store import Store
from trackstop.experiments.records.subject import Subject
from trackstop.experiments.schemas.clock import SECOND
from trackstop.stats.data.table import Source, Table, round_size
from trackstop.stats.data.totals import Tally, Totals
from trackstop.stats.numerics.arrays import Array
from trackstop.storage.rows import PeriodRow, RoundRow


class Ledger:
    """What a subject adds to the table follows from the subject and from `progress` alone.

    So every change is the same three steps: `book(subject, -1)`, change it, `book(subject, 1)`.
    """

    def __init__(
        self,
        store: Store,
        key: int,
        design: Design,
        progress: Progress,
        earlier: "Ledger | None" = None,
    ) -> None:
        """An `earlier` copy of the same books is used up, and spares reading what it holds."""
        self.store, self.key, self.progress = store, key, progress
        self.cells: Cells = earlier.cells if earlier else Cells(key)
        self.rounds: list[Round] = earlier.rounds if earlier else []
        self._view: TableView | None = earlier._view if earlier else None
        self.ends_early: Callable[[PeriodRow, int], bool] = lambda period, units: False
        """A kind's own rule for whether a period is over, given the units so far."""
        self._booked: collections.Counter[tuple[Place, Facts]] = collections.Counter()
        self._in_segments: collections.Counter[tuple[SegmentPlace, Facts]] = collections.Counter()
        self._arrivals: dict[Place, tuple[int, int]] = {}
        self.cells.read(store.queries, earlier.progress.saves if earlier else -1)
        self.rounds += map(Round, store.queries.rounds_after(key, self._last_round))
        self.redesign(design)
        by_arm = self.cells.by_arm
        self.observations = sum(each.count(f"{REWARD}.count") for each in by_arm.values())
        self.failures = sum(each.count("failed") for each in by_arm.values())
        self._waiting = collections.Counter(
            {arm: each.count("waiting") for arm, each in by_arm.items()}
        )
        self._credit = collections.Counter(
            {arm: each.count("credit") for arm, each in by_arm.items()}
        )
        self.pending = self._waiting.total() - self._credit.total()

    def redesign(self, design: Design) -> None:
        """Take a design that has answered a question, or whose unused last arms differ."""
        self.design, self._counter = design, Counter(design)
        if self._view and self._view.defaults != design.defaults:
            self._view = None
        self._metrics = [metric.name for metric in design.metrics]
        families = families_of(design).items()
        self._unbounded = [
            n for n, family in families if not all(map(math.isfinite, family.support))
        ]

    def next_sequence(self) -> int:
        self.progress.sequence += 1
        return self.progress.sequence

    @property
    def enrolled(self) -> int:
        """The units so far, by which rounds are measured."""
        return max(self.progress.assignments, self.observations + self.pending)

    # What counts of one subject

    def facts(self, subject: Subject) -> Facts:
        return facts_of(subject, self.design, self.progress, self._metrics)

    def closed_series(self, subject: Subject) -> set[int]:
        """The series whose windows have closed for this subject."""
        facts, every = self.facts(subject), range(1 + len(self._metrics))
        return {*every} - facts.still_open if facts.stage is Stage.CLOSED else set()

    def counted_reward(self, subject: Subject) -> float | None:
        return self._counter.value(self.facts(subject), REWARD)

    def counted_metrics(self, subject: Subject) -> dict[int, float]:
        """The values that the table holds for this subject's metrics, by series."""
        facts = self.facts(subject)
        values = ((n, self._counter.value(facts, n)) for n in range(1, len(self._metrics) + 1))
        return {series: value for series, value in values if value is not None}

    def is_pending(self, subject: Subject) -> bool:
        return "waiting" in self._counter.moments(self.facts(subject))

    def segments_for(self, attributes: Mapping[str, object] | None) -> str | None:
        """For the row of a unit that is about to be booked for the first time."""
        return self.cells.values.recorded(self.design.segments, attributes)

    # Changing the table

    def begin(self, source: Source) -> None:
        """Before assignments or outcomes by arm are added. Those of one request share a period."""
        latest, progress = self.cells.latest(source), self.progress
        drawn, current = source is Source.DRAWN, self.rounds[-1]
        before = progress.assignments if drawn else self.observations
        if latest is not None:
            # Certificates and stops must be able to tell the data that came after them.
            newest = max(current.row.sequence, progress.stop.sequence + 1 if progress.stop else 0)
            is_current = latest.start >= newest and (latest.round is not None or not drawn)
            is_current = is_current and not self.ends_early(latest, before)
            if is_current and before < latest.before + round_size(
                len(self.design.arms), latest.before
            ):
                return
        number = current.number if drawn else None
        self.cells.describe(PeriodRow(self.key, progress.sequence + 1, source, before, number))

    def book(self, subject: Subject, sign: int) -> None:
        """Add a subject to the table, or with sign −1 take it out. A larger `sign` stands for so
        many who are like it."""
        facts, arm, pilot = self.facts(subject), subject.arm, self.progress.pilot
        moments = self._counter.moments(facts)
        has_reward = "0.count" in moments
        if pilot and has_reward and sign > 0 and subject.number not in pilot.members:
            pilot.offer(subject.number, self._counter.value(facts, REWARD) or 0)
        piloted = pilot and subject.number in pilot.members
        place = PILOT if piloted else self.period_of(subject), arm
        self._booked[place, facts] += sign
        for segment in segments_in(subject.segments):
            self._in_segments[(*place, segment), facts] += sign
        if has_reward:
            self.observations += sign
            if sign > 0:
                first, last = self._arrivals.get(place) or (subject.origin.at,) * 2
                self._arrivals[place] = min(first, subject.origin.at), max(last, subject.origin.at)
        elif "failed" in moments:
            self.failures += sign
        elif "waiting" in moments:
            self._waiting[arm] += sign
            self.pending += sign
            if self._credit[arm] > self._waiting[arm]:
                self._add_credit(place, -1)

    def period_of(self, subject: Subject) -> int:
        if subject.assignment is None:
            return self.cells.period_of(subject.number, Source.BY_ARM)
        return self.cells.period_holding(subject.assignment, by_round=self.design.is_fed)

    def expire(self, subject: Subject) -> None:
        """Before a pending assignment is booked as expired. The oldest assignments are the ones
        that outcomes by arm are taken to have answered."""
        if self._credit[subject.arm]:
            self._add_credit((self.period_of(subject), subject.arm), -1)

    def take_as_answers(self, place: Place, count: int) -> None:
        """Outcomes that named no assignment answer as many of their arm's as lack one."""
        arm = place[1]
        if self.design.window or not self.progress.assignments:
            return
        self._settle()
        moments = self.cells.by_arm[arm]
        unanswered = (
            moments.count("units") - moments.count(f"{REWARD}.count") - moments.count("answers")
        )
        if (answers := min(count, unanswered)) > 0:
            self.cells.add(place, Moments(answers=answers))
        if (credit := min(count, self._waiting[arm] - self._credit[arm])) > 0:
            self._add_credit(place, credit)

    def withdraw_answers(self, place: Place) -> None:
        """Totals that are taken back answer no assignment."""
        moments = self.cells.cells[place].moments
        self.cells.add(place, Moments(answers=-moments.count("answers")))
        self._add_credit(place, -min(moments.count("credit"), self._credit[place[1]]))

    def round(self, number: int) -> Round | None:
        """None unless this phase has opened it. A later phase's rounds do not start at 1."""
        place = number - self.progress.phase.rounds_before - 1
        return self.rounds[place] if 0 <= place < len(self.rounds) else None

    @property
    def _last_round(self) -> int:
        return self.progress.phase.rounds_before + len(self.rounds)

    def publish(self, opened: Round) -> None:
        if self.design.is_fed:
            opened = opened.in_buckets(*buckets_so_far(self))
            # An exposure may name this round at any later time, and must find a period of it.
            start, before = opened.row.sequence, self.progress.assignments
            self.cells.describe(PeriodRow(self.key, start, Source.DRAWN, before, opened.number))
        self.store.transaction.add(opened.row)
        self.rounds.append(opened)

    def next_round(self) -> RoundRow:
        """The row of a round that opens now, still without its weights."""
        number, sequence = self._last_round + 1, self.next_sequence()
        return RoundRow(self.key, number, sequence, self.store.now, self.enrolled, "", None)

    def save(self) -> None:
        self._settle()
        self.progress.saves += 1
        self.cells.save(self.store.transaction, self.progress.saves)

    # Reading the table

    def settled_cells(self) -> Cells:
        """With every unit that has been booked."""
        self._settle()
        return self.cells

    def moments(self) -> list[Moments]:
        """Each arm's, over all the periods."""
        self._settle()
        return [self.cells.by_arm.get(arm) or Moments() for arm in range(len(self.design.arms))]

    @property
    def tallies(self) -> list[Tally]:
        """Each arm's rewards."""
        return [each.tally(REWARD) for each in self.moments()]

    def totals(self) -> Totals:
        """The same as floats, shaped (1, arms)."""
        totals = Totals.empty(1, len(self.design.arms))
        for arm, tally in enumerate(self.tallies):
            totals.set((0, arm), tally)
        return totals

    def pending_by_arm(self) -> Array:
        pending = np.zeros((1, len(self.design.arms)))
        for arm, waiting in self._waiting.items():
            pending[0, arm] = waiting - self._credit[arm]
        return pending

    def span(self) -> float:
        """The seconds between the first and the last arrival of the units that have counted."""
        self._settle()
        times = [time for cell in self.cells.cells.values() for time in cell.times or ()]
        return (max(times) - min(times)) / SECOND if times else 0

    def table(self) -> Table:
        """With a measure for each series. Its arrays are changed in place by later calls."""
        self._settle()
        self._view = self._view or TableView(self.design, self.cells)
        progress = self.progress
        table = self._view.refreshed(self.rounds, progress.syncs.periods if progress.syncs else ())
        if progress.has_asides or progress.syncs or progress.unheard:
            table = with_dilution(table, self.design, progress, self.moments())
        rounds, pilot = table.rounds, progress.pilot
        assert rounds.times is not None
        timed_out = (progress.closed if self.design.window else progress.expired)[0] / SECOND
        drawn, times = rounds.source == Source.DRAWN, rounds.times
        if self.design.window and not progress.window_since:
            # A window that closed under a clock that had jumped ahead may have opened again.
            times = np.where(drawn[..., None], np.minimum(times, timed_out), times)
        settled = (rounds.source == Source.TOTALS) | (drawn & (times[..., 1] <= timed_out))
        done = (
            np.array([pilot.state == "complete"]) if pilot and pilot.state != "abandoned" else None
        )
        return replace(table, rounds=replace(rounds, settled=settled, times=times), pilot_done=done)

    def _add_credit(self, place: Place, credit: int) -> None:
        self.cells.add(place, Moments(credit=credit))
        self._credit[place[1]] += credit
        self.pending -= credit

    def _settle(self) -> None:
        """Like subjects are added at once, so a batch of conversions costs a few exact sums."""
        booked, self._booked = self._booked, collections.Counter()
        for (place, facts), times in booked.items():
            if times:
                cell = self.cells.add(place, self._counter.moments(facts), times)
                for series in self._unbounded:
                    if (value := self._counter.value(facts, series)) is not None:
                        cell.had(series, value, times)
        while self._in_segments:
            (part, facts), times = self._in_segments.popitem()
            self.cells.add_to_segment(part, self._counter.moments(facts), times)
        design = self.design
        if design.window and design.stopping.needs_random_arms and not self.progress.window_since:
            fix_centres(self.cells, self.rounds, self._arrivals, len(design.arms))
        while self._arrivals:
            place, (first, last) = self._arrivals.popitem()
            self.cells.add(place, Moments()).saw(first, last)
