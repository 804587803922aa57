"""The search of a game tree, for one stored experiment.

It shares a comparison's table, readings and checks, and has a look and a sampling of its own. So
that a request costs about the same in any tree, draws are chosen a step ahead and stored.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from trackstop.experiments.experiment.experiment import Experiment
from trackstop.experiments.kind import Choice, Request
from trackstop.experiments.ledger.effect import Effect
from trackstop.experiments.ledger.progress import Finding, Stop
from trackstop.experiments.ledger.rounds import Round
from trackstop.experiments.schemas.replies import Decision, ExperimentStatus
from trackstop.kinds.comparison.allocation.fixed_order import interleaved
from trackstop.kinds.comparison.allocation.rounds import round_end
from trackstop.kinds.comparison.evidence.judge import Judge
from trackstop.kinds.comparison.evidence.live_intervals import arm_ranges
from trackstop.kinds.comparison.reporting.finding import add_conditions
from trackstop.kinds.comparison.reporting.status import is_trusted
from trackstop.kinds.comparison.review import Review, Support, comparing_rounds
from trackstop.kinds.comparison.scheduled import ScheduledKind
from trackstop.kinds.comparison.stop import counts_now, is_open_to_a_look
from trackstop.kinds.comparison.table import rounds_after
from trackstop.kinds.tree import reporting
from trackstop.kinds.tree.audit import differences
from trackstop.kinds.tree.report import report
from trackstop.kinds.tree.search import draws
from trackstop.kinds.tree.search.game import Game, Proof
from trackstop.kinds.tree.search.standing import evidence_by_move, reviewed, standing_of
from trackstop.kinds.tree.search.weighing import Weighed, weigh_proof
from trackstop.report.frame import ReadReport
from trackstop.stats.data.doubts import ABOUT_THE_LAW, Doubt
from trackstop.stats.data.table import Table
from trackstop.stats.data.totals import Totals
from trackstop.stats.numerics.arrays import quiet
from trackstop.stats.wording import counted
from trackstop.verify.audit import Audit

# The most draws that are chosen before anyone has asked for them.
MOST_QUEUED = 1000
_NO_DRAWS = np.zeros(0, dtype=int)


class TreeSearch(ScheduledKind):
    def __init__(self, experiment: Experiment) -> None:
        super().__init__(experiment)
        self._game, store, stored = Game(self.design), self.ledger.store, self.memories
        blank = vars(Proof.blank(self._game))
        self._proof = Proof(*(stored.get(store, name, value) for name, value in blank.items()))
        self._queue = stored.get(store, "queue", _NO_DRAWS)
        """The arms of the next assignments."""
        self._queued_at = stored.get(store, "queued_at", np.zeros(2, dtype=int))
        """The numbers of assignments and of observations when the queue was filled."""

    def _estimates(self) -> Totals:
        return self.design.reward.estimates(self.ledger.table().measures[0].totals)

    def _judge(self, table: Table) -> Judge:
        return Judge(self.design, table, table.measures[0])

    def handle(self, request: Request[Any]) -> Any:
        if isinstance(request, ReadReport):
            return report(self.experiment)
        if isinstance(request, Audit):
            return differences(self.experiment, self._proof, request.state)
        return super().handle(request)

    @quiet
    def take_look(self, *, urgent: bool = False) -> None:
        looks, stop, observations = (
            self.progress.looks,
            self.progress.stop,
            self.ledger.observations,
        )
        self._game.design = self.design
        due = observations + draws.step_size(self._game, observations)
        budget = self.design.max_observations or np.inf
        due = int(min(due, max(budget, observations + 1)))
        effect = self.caught_up(looks.changes, looks.basis, due)
        if stop is None or is_open_to_a_look(stop):
            self._examine(effect, is_spent=observations >= budget)
        else:
            self._review(stop, effect)
            self.experiment.looked(effect, None)

    def _examine(self, effect: Effect, *, is_spent: bool) -> None:
        game, ledger, progress, before = self._game, self.ledger, self.progress, self._proof
        table, was_stopped = ledger.table(), progress.stop is not None
        # Totals can change any leaf at once, so no certificate outlives them.
        lapsed = effect == Effect.CORRECTION or bool(table.origins and table.origins.reports)
        weighed, progress.finding = self._weigh(table, before.without(np.array([lapsed])))
        self._proof = proof = weighed.proof
        if lapsed or proof.leader != before.leader or proof.settles_more_than(before, game):
            self._queue = _NO_DRAWS
        outgrown = ledger.enrolled >= round_end(self.design, ledger.rounds[-1].row.enrolled)
        is_auto = self.design.rounds == "auto"
        progress.looks.round_is_due = bool(outgrown and ledger.observations and is_auto)
        if weighed.confident[0]:
            weigher = reviewed(game, self._judge(table), int(proof.leader[0]))
            self.stop_record.keep(table, Support.at(evidence_by_move(game, weigher)[0]))
            self.experiment.looked(effect, "confident")
        elif was_stopped:
            self.stop_record.keep(table, None)
            progress.stop = replace(counts_now(self.experiment), rejudged=True)
        elif is_spent:
            self.stop_record.keep(table, None)
            self.experiment.looked(effect, "budget")
        else:
            self.experiment.looked(effect, None)

    def _weigh(self, table: Table, proof: Proof) -> tuple[Weighed, Finding]:
        judge, observations = self._judge(table), self.ledger.observations
        steered = 2 * self.progress.assignments >= observations
        weighed = weigh_proof(self._game, judge, proof, steered=steered)
        standing, leader = standing_of(self._game, weighed), int(weighed.proof.leader[0])
        finding = reporting.finding_of(self.design, leader, standing, observations)
        if observations:
            would_stop = (judge.blocking > 0) | judge.barred
            add_conditions(
                finding, [judge], judge.doubts(would_stop), would_stop[0], weighed.confident[0]
            )
        return weighed, finding

    def _review(self, stop: Stop, effect: Effect) -> None:
        game, ledger, move = self._game, self.ledger, self.progress.finding.recommendation
        if move is None:
            return
        table = ledger.table()
        judge = self._judge(comparing_rounds(table, rounds_after(ledger, table, stop.sequence)))
        estimates, answer = judge.scales.estimates, np.arange(len(game.tree.moves))[None] == move
        overtaken = (
            estimates.counts.all()
            and game.goal.wrong(self.design.names, answer, estimates.means[0])[0]
        )
        if stop.reason != "confident":
            stop.contradicted = bool(overtaken)
            return
        support = Support.at(evidence_by_move(game, reviewed(game, judge, move))[0])
        weighed, afresh = self._weigh(table, Proof.blank(game).led_by(np.array([move])))
        passes = bool(weighed.confident[0]) and afresh.recommendation == move
        law = Doubt(int(judge.failed[0])) & ABOUT_THE_LAW
        result = Review(support, bool(judge.barred[0]), bool(overtaken), afresh, passes, law)
        corrected = effect == Effect.CORRECTION
        self.stop_record.judge(stop, result, counts_now(self.experiment), corrected=corrected)

    def prepare_for(self, count: int) -> None:
        """Playouts are not drawn from the weights, so a round opens only for someone who reads
        it."""

    def open_round(self) -> None:
        weights = draws.round_weights(self._game, self._estimates(), self._proof)[0]
        self.ledger.publish(Round.opened(self.ledger.next_round(), weights))
        self.progress.looks.round_is_due = False

    def choose(self, count: int) -> Choice:
        ledger, now = self.ledger, np.array([self.progress.assignments, self.ledger.observations])
        taken, learnt = now - self._queued_at
        if taken + count > len(self._queue) or learnt > 2 * len(self._queue):
            ahead = min(
                draws.step_size(self._game, ledger.observations + ledger.pending), MOST_QUEUED
            )
            drawn = draws.allocate(
                self._game,
                self._estimates(),
                self._proof,
                ledger.pending_by_arm(),
                max(count, ahead),
            )
            arms = interleaved(drawn[0])
            self._queue = np.array(arms) if count < ahead else _NO_DRAWS
            self._queued_at = now if count < ahead else self._queued_at
            return arms[:count], len(ledger.rounds)
        return self._queue[taken : taken + count].tolist(), len(ledger.rounds)

    def save(self) -> None:
        arrays = vars(self._proof) | {"queue": self._queue, "queued_at": self._queued_at}
        self.memories.put(self.ledger.store, **arrays)

    def verdict(self, decision: Decision) -> None:
        super().verdict(decision)
        move, tree = self.progress.finding.recommendation, self._game.tree
        if decision.stop and not decision.confident and not decision.withdrawn and move is not None:
            counts = self._estimates().counts[0, np.unique(tree.arms[tree.move_of == move])]
            if unplayed := int((counts == 0).sum()):
                decision.summary += (
                    f" Its value leaves out {counted(unplayed, 'arm')} with no playout."
                )

    @quiet
    def describe(self, status: ExperimentStatus) -> None:
        scales, arms = self._judge(self.ledger.table()).scales, status.arms
        weights = draws.target_weights(self._game, scales.estimates, self._proof)[0]
        for arm, weight in zip(arms, weights.tolist(), strict=True):
            arm.weight = weight
        if self.ledger.observations and is_trusted(self.experiment):
            reporting.add_intervals(arms, arm_ranges(scales))
        withdrawn = status.decision.withdrawn
        status.moves = reporting.moves_of(
            self._game, scales.estimates, self._proof, arms, withdrawn=withdrawn
        )
