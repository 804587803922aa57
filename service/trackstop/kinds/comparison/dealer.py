"""Gives a stored comparison's next units their arms, and publishes the rounds that they follow."""

from functools import cache

import numpy as np

from trackstop.experiments.experiment.experiment import Experiment
from trackstop.experiments.kind import Choice
from trackstop.experiments.ledger.memories import Memories
from trackstop.experiments.ledger.rounds import Round, RoundDetail
from trackstop.kinds.comparison import crossing
from trackstop.kinds.comparison.allocation.fixed_order import Target, interleaved, next_in_order
from trackstop.kinds.comparison.allocation.lottery import Lottery
from trackstop.kinds.comparison.allocation.rounds import Opening, may_end_early, round_end
from trackstop.kinds.comparison.table import as_stored
from trackstop.stats.numerics.arrays import Array


class Dealer:
    """Its draws follow from the stored state alone, so a restart changes none."""

    def __init__(self, experiment: Experiment, memories: Memories) -> None:
        self._experiment, self._memories = experiment, memories
        self._ledger, self._progress = experiment.ledger, experiment.progress
        self._lottery: Lottery | None = None

    def deal(self, count: int) -> Choice:
        design, current = self._ledger.design, self._ledger.rounds[-1]
        if design.is_fed:
            asks = self._experiment.enrolment.asks
            return [current.arm_of(ask.unit or "") for ask in asks], current.number
        if design.stopper.as_published:
            return self._in_fixed_order(count), current.number
        if self._lottery is None or self._lottery.number != current.number:
            salt = self._experiment.row.id
            self._lottery = Lottery(design, salt, current.number, current.weights)
        first = self._progress.assignments - current.detail.assignments
        return [self._lottery.draw(first + place) for place in range(count)], current.number

    def publish(self, opening: Opening) -> None:
        ledger, progress = self._ledger, self._progress
        certificates = as_stored(opening.certificates)
        detail = RoundDetail(progress.assignments, progress.looks.basis, certificates)
        weights, line = opening.weights[0], opening.line[0]
        if crossing.is_common(progress):
            weights = crossing.held_still(ledger.rounds[-1].weights, weights)
        ledger.publish(Round.opened(ledger.next_round(), weights, line, detail))
        progress.looks.round_is_due = False

    def leave_out_banned_arms(self) -> None:
        """Publish a round in which the other arms share the traffic equally."""
        weights = np.ones((1, len(self._ledger.design.arms)))
        weights[0, self._banned()] = 0
        self.publish(Opening(weights / weights.sum(), np.array([self._ledger.rounds[-1].line]), ()))

    def plays_banned_arms(self) -> bool:
        """Whether the open round gives traffic to an arm that is disabled, retired or harmful."""
        banned = self._banned()
        return bool(banned and self._ledger.rounds[-1].weights[banned].any())

    def needs_new_round(self, active: Array, basis: int) -> bool:
        """After a look on this `basis` has found that the `active` arms should get traffic."""
        ledger, design, current = self._ledger, self._ledger.design, self._ledger.rounds[-1]
        if self.plays_banned_arms():
            return True
        if design.rounds != "auto" or not ledger.observations:
            return False
        before, has_wrong_arms = current.row.enrolled, (active != (current.weights > 0)).any()
        # A certificate that has lapsed is given afresh only by a new round.
        has_lapsed = bool(current.detail.certified) and current.detail.basis != basis
        return bool(
            ledger.enrolled >= round_end(design, before)
            or (has_wrong_arms and may_end_early(design, ledger.enrolled, before))
            or has_lapsed
        )

    def has_no_room_for(self, count: int) -> bool:
        """Whether the middle one of so many more units would come after the open round's end."""
        ledger, design = self._ledger, self._ledger.design
        before = ledger.rounds[-1].row.enrolled
        is_begun = design.rounds == "auto" and ledger.enrolled > before
        return is_begun and bool(ledger.enrolled + (count - 1) // 2 >= round_end(design, before))

    def _banned(self) -> list[int]:
        return [*self._progress.controls.out, *self._progress.finding.harmful]

    def _in_fixed_order(self, count: int) -> list[int]:
        ledger, design, store = self._ledger, self._ledger.design, self._ledger.store
        blank = vars(Target.blank(len(design.arms)))
        target = Target(*(self._memories.get(store, name, value) for name, value in blank.items()))
        random = cache(lambda: np.random.default_rng([design.seed, self._progress.assignments]))
        totals, active = ledger.table().measures[0].totals, ledger.rounds[-1].weights[None] > 0
        drawn, target = next_in_order(
            design, totals, active, target, ledger.pending_by_arm(), np.array([count]), random
        )
        self._memories.put(store, **vars(target))
        return interleaved(drawn[0])
