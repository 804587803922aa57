"""The search of a game tree, for one stored experiment.

It keeps the comparison's books and doubts, and replaces its look and its sampling. So that
a request costs about the same in any tree, draws are chosen a step ahead and stored, and a large
tree takes one look for several outcomes.
"""

from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np

from trackstop.experiments.experiment.experiment import Experiment
from trackstop.experiments.kind import Choice
from trackstop.experiments.ledger.effect import Effect
from trackstop.experiments.schemas.replies import (
    Decision,
    ExperimentStatus,
    Reason,
)
from trackstop.kinds.comparison.allocation.rounds import round_end
from trackstop.kinds.comparison.evidence.live_intervals import arm_ranges
from trackstop.kinds.comparison.kind import Sequential
from trackstop.kinds.comparison.support import Support, rechecked
from trackstop.kinds.tree import reporting as reading
from trackstop.kinds.tree.search import draws
from trackstop.kinds.tree.search.game import Game, Proof
from trackstop.kinds.tree.search.look import look_at_tree
from trackstop.kinds.tree.search.standing import evidence_by_move, reviewed, standing_of
from trackstop.kinds.tree.search.weighing import Scales
from trackstop.stats.numerics.arrays import Array
from trackstop.stats.wording import counted

# A look waits for one outcome for every so many leaves or claims.
SIZE_PER_OUTCOME = 400
# The most draws that are chosen before anyone has asked for them.
MOST_QUEUED = 1000
_NO_DRAWS = np.zeros(0, dtype=int)


class TreeSearch(Sequential):
    def __init__(self, experiment: Experiment) -> None:
        super().__init__(experiment)
        ledger = self.ledger
        self._game = game = Game(self.design)
        stored, blank = self._stored, vars(Proof.blank(game))
        self._proof = Proof(**{name: stored.get(name, value) for name, value in blank.items()})
        self._queue = stored.get("queue", _NO_DRAWS)
        """The arms of the next assignments."""
        self._queued_at = stored.get("queued_at", np.zeros(2, dtype=int))
        """The assignments and the observations when they were chosen."""
        self._looked_at = stored.get("looked_at", np.zeros(1, dtype=int))
        self._stride = max(len(game.tree.arms), game.tree.multiplicity) // SIZE_PER_OUTCOME
        self._began_with = ledger.observations
        """The observations before this transaction."""

    def forget(self) -> None:
        super().forget()
        self._proof, self._queue = Proof.blank(self._game), _NO_DRAWS

    @classmethod
    def look_at(cls, methods: Sequence[Self]) -> list[Reason | None]:
        return [method.look() for method in methods]

    def look(self) -> Reason | None:
        game, observations = self._game, self.ledger.observations
        spent = observations >= (self.design.max_observations or np.inf)
        if not spent and self._may_wait():
            self._estimates = None
            return None
        before, steered = self._proof, 2 * self.progress.assignments >= observations
        weighed, memory = look_at_tree(game, self.data(), before, self.memory, steered=steered)
        self._remember(memory)
        self._proof, self._estimates = weighed.proof, weighed.scales.estimates
        self._looked_at = np.array([observations])
        if self._proof.leader != before.leader or self._proof.settles_more_than(before, game):
            self._queue = _NO_DRAWS
        self.progress.finding = reading.finding_of(
            self.design, int(self._proof.leader[0]), standing_of(game, weighed), observations
        )
        return "confident" if weighed.confident[0] else "budget" if spent else None

    def _may_wait(self) -> bool:
        """Only for a few single outcomes. Totals and corrections make the diagnostics due."""
        observations = self.ledger.observations
        recent = self._began_with < observations < self._looked_at[0] + self._stride
        return bool(recent and observations < self.memory.check_at[0] and not self.is_held())

    def stopped(self) -> None:
        if self.progress.stop and self.progress.stop.reason == "confident":
            self._support = Support.at(evidence_by_move(self._game, self._reviewed()))

    def review(self, effect: Effect) -> None:
        game, progress, stop = self._game, self.progress, self.progress.stop
        assert stop is not None
        corrected, before, scales = effect == Effect.CORRECTION, self.memory, self._reviewed()
        claims = scales.pairs.all_claims(np.zeros(1, dtype=int))
        self._remember(
            rechecked(self.design, self.data(), before, corrected=corrected, claims=claims)
        )
        if self.memory.doubts != before.doubts:
            corrected, scales = True, self._reviewed()
        self._estimates = estimates = scales.estimates
        if stop.reason == "confident":
            evidence = evidence_by_move(game, scales)
            self._support = self._support.after(evidence, corrected=corrected)
            stop.withdrawn = stop.contradicted = self._support.is_lost(game.level) or self.is_held()
        elif progress.finding.recommendation is not None and estimates.counts.all():
            answer = np.arange(len(game.tree.moves))[None] == progress.finding.recommendation
            wrong = game.goal.wrong(self.design.names, answer, estimates.means[0])
            stop.contradicted = bool(wrong[0])

    def _reviewed(self) -> Scales:
        move = self.progress.finding.recommendation or 0
        return reviewed(self._game, self.data(), move, self._conditions())

    @classmethod
    def choose_for(cls, counts: Mapping[Self, int]) -> list[Choice]:
        return [method.choose(count) for method, count in counts.items()]

    def choose(self, count: int) -> Choice:
        ledger, now = self.ledger, np.array([self.progress.assignments, self.ledger.observations])
        taken, learnt = now - self._queued_at
        if taken + count > len(self._queue) or learnt > 2 * len(self._queue):
            ahead = draws.step_size(self._game, ledger.observations + ledger.pending)
            ahead = min(ahead, MOST_QUEUED)
            drawn = draws.allocate(
                self._game, self.estimates, self._proof, ledger.pending_by_arm(), max(count, ahead)
            )
            arms, number = self._follow(drawn[0], self.target)
            self._queue = np.array(arms) if count < ahead else _NO_DRAWS
            self._queued_at = now if count < ahead else self._queued_at
            return arms[:count], number
        return self._queue[taken : taken + count].tolist(), ledger.rounds.current.number

    def refresh_round(self) -> None:
        ledger = self.ledger
        enrolled, before = ledger.observations + ledger.pending, ledger.rounds.current.enrolled
        if ledger.observations and enrolled >= round_end(self.design, before):
            self.open_round()

    def _round_weights(self) -> Array:
        return draws.round_weights(self._game, self.estimates, self._proof)[0]

    def _weights(self) -> Array:
        return draws.target_weights(self._game, self.estimates, self._proof)[0]

    def save(self) -> None:
        super().save()
        self._began_with = self.ledger.observations
        self._stored.put(
            self.ledger.store,
            **vars(self._proof),
            queue=self._queue,
            queued_at=self._queued_at,
            looked_at=self._looked_at,
        )

    def describe(self, status: ExperimentStatus) -> None:
        arms = status.arms
        for arm, weight in zip(arms, self._weights().tolist(), strict=True):
            arm.weight = weight
        if self.ledger.observations:
            reading.add_intervals(arms, arm_ranges(self.design, self.data(), self._conditions()))
        withdrawn = bool(self.progress.stop and self.progress.stop.withdrawn)
        status.moves = reading.moves_of(
            self._game, self.estimates, self._proof, arms, withdrawn=withdrawn
        )

    def verdict(self, decision: Decision) -> None:
        super().verdict(decision)
        move, tree = self.progress.finding.recommendation, self._game.tree
        if not decision.stop or decision.confident or move is None:
            return
        counts = self.estimates.counts[0, np.unique(tree.arms[tree.move_of == move])]
        if unplayed := int((counts == 0).sum()):
            decision.summary += f" Its value leaves out {counted(unplayed, 'arm')} with no playout."
