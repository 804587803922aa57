"""A stored comparison: it draws arms from the open round, and takes the looks that are due."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from trackstop.experiments.commands.base import Applied, Reply
from trackstop.experiments.commands.deliver import Deliver
from trackstop.experiments.experiment.experiment import Experiment
from trackstop.experiments.kind import Choice, Request, Work
from trackstop.experiments.ledger.effect import Effect
from trackstop.experiments.ledger.progress import Stop, arms_in
from trackstop.experiments.ledger.rounds import Round, RoundDetail
from trackstop.experiments.schemas.clock import SECOND
from trackstop.experiments.schemas.replies import ExperimentStatus, Reason
from trackstop.kinds.comparison import snapshot
from trackstop.kinds.comparison.allocation.fixed_order import Target, interleaved, next_in_order
from trackstop.kinds.comparison.allocation.lottery import Lottery
from trackstop.kinds.comparison.allocation.rounds import Opening, may_end_early, round_end
from trackstop.kinds.comparison.audit import differences
from trackstop.kinds.comparison.examination import Examination, examine
from trackstop.kinds.comparison.reporting.status import describe_arms
from trackstop.kinds.comparison.review import Review, review
from trackstop.kinds.comparison.schedule import next_look_if_far
from trackstop.kinds.comparison.scheduled import ScheduledKind
from trackstop.kinds.comparison.table import as_stored, rounds_after, table_for_look
from trackstop.stats.data.table import Table
from trackstop.storage.rows import MemoryRow
from trackstop.verify.audit import Audit

# A look at more claims or cells than these would keep other writes waiting, so it runs elsewhere.
MOST_CLAIMS_IN_WRITER, MOST_CELLS_IN_WRITER = 200, 20_000
# Work that has not come back after this long is taken to be lost, and is handed out again.
LONGEST_WORK = 20 * SECOND
# After the stop, the data are reviewed each time they have grown by this factor.
REVIEW_GROWTH = 1.05


class Seen(NamedTuple):
    """The experiment at the moment at which a look's table was taken."""

    key: int
    changes: int
    basis: int
    counts: Stop
    rounds: int
    is_stopped: bool
    table: Table


class Comparison(ScheduledKind):
    def __init__(self, experiment: Experiment) -> None:
        super().__init__(experiment)
        self._lottery: Lottery | None = None
        self._wanted_round: float | None = None
        """The size of a round that another process should work out."""
        self._wants_look = False
        self._handed_out_at: int | None = None

    def handle(self, request: Request[Any]) -> Any:
        match request:
            case Deliver():
                self._handed_out_at = None
                self._take_in(request.ticket, request.result)
                return Applied(lambda: Reply(""), Effect.STATE)
            case Audit():
                return list(differences(self.experiment, request.state))
        return super().handle(request)

    # Looks

    def take_look(self) -> None:
        self._examine(None)

    def put_off_look(self) -> bool:
        design, ledger, progress = self.design, self.ledger, self.progress
        # The history gets a look in every round's worth of data. A glance sees no covariate.
        overdue = ledger.observations >= round_end(design, progress.checkpoint_at)
        if (
            overdue
            or progress.stop
            or not progress.looks.seen
            or design.covariate
            or self._is_heavy()
        ):
            return False
        due = next_look_if_far(design, ledger.totals(), ledger.rounds[-1].weights[None] == 0)
        progress.looks.at_observations = due or progress.looks.at_observations
        return due is not None

    def _examine(self, round_size: float | None) -> None:
        if self._is_heavy():
            self._wants_look, self._wanted_round = True, round_size or self._wanted_round
        else:
            seen = self._seen(table_for_look(self.ledger))
            self._take_in(seen, self._job(seen.table, round_size)())

    def _is_heavy(self) -> bool:
        design = self.design
        claims = design.goal.multiplicity(len(design.arms)) * len(design.tests)
        cells = len(self.ledger.cells.periods) * len(design.arms) * len(design.tests)
        return claims > MOST_CLAIMS_IN_WRITER or cells > MOST_CELLS_IN_WRITER

    def _seen(self, table: Table) -> Seen:
        ledger, progress = self.ledger, self.progress
        counts = Stop("budget", ledger.observations, ledger.pending, sequence=progress.sequence)
        looks, is_stopped = progress.looks, progress.stop is not None
        return Seen(
            ledger.key, looks.changes, looks.basis, counts, len(ledger.rounds), is_stopped, table
        )

    def _job(self, table: Table, round_size: float | None) -> Callable[[], Examination | Review]:
        ledger, stop, text = self.ledger, self.progress.stop, self.experiment.design_text
        if stop is None or self._is_rejudged(stop):
            return partial(examine, text, table, ledger.pending_by_arm(), round_size)
        later = rounds_after(ledger, table, stop.sequence)
        return partial(review, text, table, later, self.progress.finding)

    def _is_rejudged(self, stop: Stop) -> bool:
        return stop.rejudged and stop.reason == "budget"

    def work(self) -> Work | None:
        if not self._wants_look:
            return None
        now = self.ledger.store.now
        if self._handed_out_at is not None and abs(now - self._handed_out_at) < LONGEST_WORK:
            return Work(None, None, self.is_awaited)
        self._handed_out_at = now
        seen = self._seen(table_for_look(self.ledger).copy())
        return Work(self._job(seen.table, self._wanted_round), seen, self.is_awaited)

    def _take_in(self, seen: Seen, result: Examination | Review) -> None:
        """Another replica may have been quicker, or a correction may have made the result void."""
        progress, looks = self.progress, self.progress.looks
        is_current = (seen.key, seen.basis, seen.is_stopped) == (
            self.ledger.key,
            looks.basis,
            progress.stop is not None,
        )
        if is_current and seen.changes >= looks.seen:
            if isinstance(result, Review):
                self._reviewed(seen, result)
            else:
                self._examined(seen, result)
        self._wants_look = self._wants_look and (
            (self.is_awaited and looks.stale) or self._wanted_round is not None or not is_current
        )

    def _examined(self, seen: Seen, result: Examination) -> None:
        progress, budget, was_stopped = (
            self.progress,
            self.design.max_observations,
            self.progress.stop,
        )
        effect = self.caught_up(seen.changes, seen.basis, result.next_look)
        progress.finding = result.finding
        spent = budget is not None and seen.counts.observations >= budget
        if result.confident or (spent and not was_stopped):
            reason: Reason = "confident" if result.confident else "budget"
            self.experiment.stop(reason, replace(seen.counts, reason=reason))
            self._wanted_round = None
        elif was_stopped:
            progress.stop = replace(seen.counts, rejudged=True)
        else:
            self._note_needs(seen, result)
            self.experiment.looked(effect, None)
        if progress.stop is not None:
            self._keep_stop(seen, result)

    def _keep_stop(self, seen: Seen, result: Examination) -> None:
        self.progress.looks.at_observations = int(REVIEW_GROWTH * seen.counts.observations) + 1
        if result.support is not None:
            self.support = result.support
        text = snapshot.as_text(seen.table, self.progress.answers)
        self.ledger.store.transaction.flush()
        self.ledger.store.transaction.add(MemoryRow(self.ledger.key, snapshot.NAME, text))

    def _reviewed(self, seen: Seen, result: Review) -> None:
        progress, stop, finding = self.progress, self.progress.stop, self.progress.finding
        assert stop is not None
        effect = self.caught_up(
            seen.changes, seen.basis, int(REVIEW_GROWTH * seen.counts.observations) + 1
        )
        if stop.reason != "confident":
            stop.contradicted = finding.recommendation is not None and result.is_overtaken
        else:
            pulled = bool({*arms_in(finding.answer)} & {*progress.controls.disabled})
            self.judge_stop(stop, result, effect, seen.counts, pulled=pulled)
        self.experiment.looked(effect, None)

    # Rounds and draws

    def _note_needs(self, seen: Seen, result: Examination) -> None:
        """Open the round that the look has worked out, or note whether one is due."""
        design, ledger, current = self.design, self.ledger, self.ledger.rounds[-1]
        if result.opening is not None:
            self._wanted_round = None
            if seen.rounds == len(ledger.rounds):
                return self._publish(result.opening)
        before, playing = current.row.enrolled, current.weights > 0
        changed = (result.active != playing).any() and may_end_early(
            design, ledger.enrolled, before
        )
        # A certificate that has lapsed is given afresh only by a new round.
        lapsed = bool(current.detail.certified) and current.detail.basis != seen.basis
        outgrown = ledger.enrolled >= round_end(design, before) or changed or lapsed
        self.progress.looks.round_is_due = self._plays_banned_arms() or (
            design.rounds == "auto" and bool(outgrown) and ledger.observations > 0
        )
        return None

    def _banned(self) -> list[int]:
        return [*self.progress.controls.disabled, *self.progress.finding.harmful]

    def _plays_banned_arms(self) -> bool:
        return bool(banned := self._banned()) and bool(self.ledger.rounds[-1].weights[banned].any())

    def open_round(self, *, for_caller: bool, asked: int = 0) -> None:
        ledger = self.ledger
        rounds, size = len(ledger.rounds), round_end(self.design, ledger.enrolled) - ledger.enrolled
        size = max(size, asked, ledger.enrolled * for_caller)
        if for_caller:
            # The caller is waiting for the weights themselves, however large the table is.
            seen = self._seen(table_for_look(ledger))
            self._take_in(seen, self._job(seen.table, size)())
        else:
            self._examine(size)
        if len(ledger.rounds) == rounds and self._plays_banned_arms():
            # Until the next round has been worked out, the other arms share the traffic.
            weights = np.ones(len(self.design.arms))
            weights[self._banned()] = 0
            self._publish(
                Opening(weights[None] / weights.sum(), np.array([ledger.rounds[-1].line]), ())
            )

    def _publish(self, opening: Opening) -> None:
        ledger, looks = self.ledger, self.progress.looks
        detail = RoundDetail(
            self.progress.assignments, looks.basis, as_stored(opening.certificates)
        )
        ledger.publish(
            Round.opened(ledger.next_round(), opening.weights[0], opening.line[0], detail)
        )
        looks.round_is_due = False

    def prepare_for(self, count: int) -> None:
        design, ledger, before = self.design, self.ledger, self.ledger.rounds[-1].row.enrolled
        full = ledger.enrolled > before and ledger.enrolled + count / 2 > round_end(design, before)
        due = self.progress.looks.round_is_due or (full and design.rounds == "auto")
        if due or self._plays_banned_arms():
            self.open_round(for_caller=False, asked=count)

    def choose(self, count: int) -> Choice:
        """The draws follow from the stored state alone, so a restart changes none."""
        current = self.ledger.rounds[-1]
        if self.design.stopper.as_published:
            return self._in_fixed_order(count), current.number
        if self._lottery is None or self._lottery.number != current.number:
            self._lottery = Lottery(
                self.design, self.experiment.row.id, current.number, current.weights
            )
        first = self.progress.assignments - current.detail.assignments
        return [self._lottery.draw(first + place) for place in range(count)], current.number

    def _in_fixed_order(self, count: int) -> list[int]:
        design, ledger, store = self.design, self.ledger, self.ledger.store
        blank = vars(Target.blank(len(design.arms)))
        target = Target(*(self.memories.get(store, name, value) for name, value in blank.items()))
        random = cache(lambda: np.random.default_rng([design.seed, self.progress.assignments]))
        totals, active = ledger.table().measures[0].totals, ledger.rounds[-1].weights[None] > 0
        drawn, target = next_in_order(
            design, totals, active, target, ledger.pending_by_arm(), np.array([count]), random
        )
        self.memories.put(store, **vars(target))
        return interleaved(drawn[0])

    def describe(self, status: ExperimentStatus) -> None:
        describe_arms(self.experiment, status.arms)
