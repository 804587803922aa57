"""A stored comparison. It takes the looks that are due, and acts on what they find.

A look has three steps: copy what it needs (`_seen`), compute (`_job`), and record the result
(`_take_in`). For a small table all three run in the writer. For a large one the second runs in
another process, and the experiment may have changed by the time that its result comes back.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

from trackstop.experiments.commands.base import Applied, Reply
from trackstop.experiments.commands.deliver import Deliver
from trackstop.experiments.experiment.experiment import Experiment
from trackstop.experiments.kind import Choice, Request, Work
from trackstop.experiments.ledger.effect import Effect
from trackstop.experiments.ledger.progress import Stop, arms_in
from trackstop.experiments.schemas.clock import SECOND
from trackstop.experiments.schemas.replies import ExperimentStatus, Reason
from trackstop.kinds.comparison.allocation.rounds import round_end
from trackstop.kinds.comparison.audit import differences
from trackstop.kinds.comparison.dealer import Dealer
from trackstop.kinds.comparison.examination import Examination, examine
from trackstop.kinds.comparison.report.content import report
from trackstop.kinds.comparison.reporting.status import describe_arms
from trackstop.kinds.comparison.review import Review, review
from trackstop.kinds.comparison.schedule import next_look_if_far
from trackstop.kinds.comparison.scheduled import ScheduledKind
from trackstop.kinds.comparison.stop import counts_now, is_open_to_a_look
from trackstop.kinds.comparison.table import open_windows, rounds_after, table_for_look
from trackstop.report.frame import ReadReport
from trackstop.stats.data.table import Table
from trackstop.stats.numerics.arrays import Array
from trackstop.traffic.flags.publisher import Publisher
from trackstop.verify.audit import Audit, Inherit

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


@dataclass
class Errand:
    """A look that another process should take."""

    round_size: float | None = None
    """The units of the round that it should work out too, if one is wanted."""
    handed_out_at: int | None = None
    is_awaited: bool = False
    """Whether somebody is waiting for its result."""


class Comparison(ScheduledKind):
    def __init__(self, experiment: Experiment) -> None:
        super().__init__(experiment)
        self._dealer = Dealer(experiment, self.memories)
        self._errand: Errand | None = None
        self._publisher = Publisher(experiment) if self.design.is_fed else None

    def handle(self, request: Request[Any]) -> Any:
        match request:
            case Deliver():
                self._take_in(request.ticket, request.result)
                return Applied(lambda: Reply(""), Effect.STATE)
            case Inherit():
                return self._inherit_stop()
            case ReadReport():
                return report(self.experiment)
            case Audit():
                of_flag = self._publisher.differences() if self._publisher else ()
                return [*differences(self.experiment, request.state), *of_flag]
        return super().handle(request)

    def look(self, effect: Effect) -> Effect:
        effect, progress = super().look(effect), self.progress
        if not self.design.is_fed or not effect or progress.stop:
            return effect
        # SDKs never ask, so the next round opens as soon as it is due, but not amid a backlog.
        if progress.due_at != self.ledger.store.now or self._dealer.plays_banned_arms():
            self.prepare_for(1)
        return effect

    def save(self) -> None:
        if self._publisher:
            self._publisher.save()

    def take_look(self, *, urgent: bool = False) -> None:
        if not self._is_heavy():
            self._look_here(None)
            return
        self._errand = errand = self._errand or Errand()
        if urgent:
            # The work that was handed out may never have started, so whoever waits gets their own.
            errand.is_awaited, errand.handed_out_at = True, None

    def put_off_look(self) -> bool:
        design, ledger, progress = self.design, self.ledger, self.progress
        # The history gets a look in every round's worth of data. A glance sees no covariate.
        overdue = ledger.observations >= round_end(design, progress.checkpoint_at)
        is_first = not progress.looks.seen
        is_spent = ledger.observations >= (design.max_observations or math.inf)
        if overdue or is_first or is_spent or progress.stop or design.covariate or self._is_heavy():
            return False
        due = next_look_if_far(design, ledger.totals(), ledger.rounds[-1].weights[None] == 0)
        progress.looks.at_observations = due or progress.looks.at_observations
        return due is not None

    def prepare_for(self, count: int) -> None:
        dealer, is_due = self._dealer, self.progress.looks.round_is_due
        if not (is_due or dealer.has_no_room_for(count) or dealer.plays_banned_arms()):
            return
        size = max(self._usual_round_size(), count)
        if self._is_heavy():
            self._errand = self._errand or Errand()
            self._errand.round_size = size
        else:
            self._look_here(size)
        if dealer.plays_banned_arms():
            # The next round is still being worked out, and those arms cannot wait for it.
            dealer.leave_out_banned_arms()

    def open_round(self) -> None:
        """The caller is waiting for the weights, so they are worked out here for any table. They
        may be followed for long, so the round is planned to double the units."""
        self._look_here(max(self._usual_round_size(), self.ledger.enrolled))

    def choose(self, count: int) -> Choice:
        return self._dealer.deal(count)

    def work(self) -> Work | None:
        errand, now = self._errand, self.ledger.store.now
        if errand is None:
            return None
        if errand.handed_out_at is not None and abs(now - errand.handed_out_at) < LONGEST_WORK:
            return Work(None, None, errand.is_awaited)
        errand.handed_out_at = now
        seen = self._seen(table_for_look(self.ledger).copy())
        return Work(self._job(seen.table, errand.round_size), seen, errand.is_awaited)

    def describe(self, status: ExperimentStatus) -> None:
        describe_arms(self.experiment, status)

    def _is_heavy(self) -> bool:
        design = self.design
        claims = design.goal.multiplicity(len(design.arms)) * len(design.tests)
        cells = len(self.ledger.cells.periods) * len(design.arms) * len(design.tests)
        return claims > MOST_CLAIMS_IN_WRITER or cells > MOST_CELLS_IN_WRITER

    def _usual_round_size(self) -> float:
        return float(round_end(self.design, self.ledger.enrolled) - self.ledger.enrolled)

    def _look_here(self, round_size: float | None) -> None:
        seen = self._seen(table_for_look(self.ledger))
        self._take_in(seen, self._job(seen.table, round_size)())

    def _seen(self, table: Table) -> Seen:
        ledger, looks, is_stopped = self.ledger, self.progress.looks, self.progress.stop is not None
        counts, rounds = counts_now(self.experiment), len(ledger.rounds)
        return Seen(ledger.key, looks.changes, looks.basis, counts, rounds, is_stopped, table)

    def _job(self, table: Table, round_size: float | None) -> Callable[[], Examination | Review]:
        ledger, stop, text = self.ledger, self.progress.stop, self.experiment.design_text
        if stop is None or is_open_to_a_look(stop):
            windows = None if round_size is None else open_windows(ledger)
            return partial(examine, text, table, ledger.pending_by_arm(), round_size, windows)
        later = rounds_after(ledger, table, stop.sequence)
        return partial(review, text, table, later, self.progress.finding)

    def _take_in(self, seen: Seen, result: Examination | Review) -> None:
        """A correction, a stop or a reopening makes a result void, and so does a newer one."""
        progress, looks, errand = self.progress, self.progress.looks, self._errand
        now = self.ledger.key, looks.basis, progress.stop is not None
        is_void = (seen.key, seen.basis, seen.is_stopped) != now
        if not is_void and seen.changes >= looks.seen:
            if isinstance(result, Review):
                self._reviewed(seen, result)
            else:
                self._examined(seen, result)
        if errand is None:
            return
        has_round = not is_void and isinstance(result, Examination) and result.opening is not None
        again = Errand(
            round_size=None if has_round or progress.stop else errand.round_size,
            is_awaited=errand.is_awaited and looks.stale,
        )
        self._errand = again if is_void or again.is_awaited or again.round_size else None

    def _examined(self, seen: Seen, result: Examination) -> None:
        progress, budget = self.progress, self.design.max_observations
        effect = self.caught_up(seen.changes, seen.basis, result.next_look)
        progress.finding = result.finding
        # A guardrail with a longer window must be heard before the budget ends the experiment.
        is_heard = not any(m.unclosed is not None and m.unclosed.any() for m in seen.table.measures)
        is_spent = budget is not None and seen.counts.observations >= budget and is_heard
        if result.confident or (is_spent and not seen.is_stopped):
            reason: Reason = "confident" if result.confident else "budget"
            self.experiment.stop(reason, replace(seen.counts, reason=reason))
        elif seen.is_stopped:
            progress.stop = replace(seen.counts, rejudged=True)
        else:
            if result.opening is not None and seen.rounds == len(self.ledger.rounds):
                self._dealer.publish(result.opening)
            else:
                self._follow_up(result.active, seen.basis)
            self.experiment.looked(effect, None)
            return
        progress.looks.at_observations = _next_review(seen)
        self.stop_record.keep(seen.table, result.support)

    def _follow_up(self, active: Array, basis: int) -> None:
        """Call for the next round if it is due. Only the caller can open a manual one."""
        progress, finding = self.progress, self.progress.finding
        progress.looks.round_is_due = self._dealer.needs_new_round(active, basis)
        if (
            self.design.rounds == "manual"
            and (active & (self.ledger.rounds[-1].weights == 0)).any()
        ):
            finding.gate = "an arm that is in doubt again gets no traffic until a round is opened"
            finding.remaining = finding.remaining_range = None

    def _inherit_stop(self) -> None:
        stop = self.progress.stop
        if stop is not None and stop.reason == "confident" and not stop.withdrawn:
            result = self._job(table_for_look(self.ledger), None)()
            assert isinstance(result, Review)
            self.stop_record.inherit(stop, result)

    def _reviewed(self, seen: Seen, result: Review) -> None:
        progress, stop, finding = self.progress, self.progress.stop, self.progress.finding
        assert stop is not None, "only a stop is reviewed"
        effect = self.caught_up(seen.changes, seen.basis, _next_review(seen))
        if stop.reason == "confident":
            corrected = effect == Effect.CORRECTION
            pulled = bool({*arms_in(finding.answer)} & {*progress.controls.disabled})
            self.stop_record.judge(stop, result, seen.counts, corrected=corrected, pulled=pulled)
        else:
            is_overtaken = finding.recommendation is not None and result.is_overtaken
            # Treatments that had beaten a control must do so again once the data are corrected.
            must_pass = effect == Effect.CORRECTION or stop.contradicted
            unsupported = {*(finding.selected or ())} - {*(result.afresh.selected or ())}
            is_control = self.design.goal.reference(self.design.names) is not None
            stop.contradicted = is_overtaken or (is_control and must_pass and bool(unsupported))
        self.experiment.looked(effect, None)


def _next_review(seen: Seen) -> int:
    return int(REVIEW_GROWTH * seen.counts.observations) + 1
