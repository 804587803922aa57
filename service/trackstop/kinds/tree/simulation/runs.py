"""Many simulated searches of one tree, through the looks and draws that serve."""

import numpy as np

from trackstop.design.model import Design
from trackstop.kinds.comparison.evidence.judge import Judge
from trackstop.kinds.comparison.simulation.runs import Runs
from trackstop.kinds.tree.search.draws import allocate
from trackstop.kinds.tree.search.game import Game, Proof
from trackstop.kinds.tree.search.weighing import weigh_proof
from trackstop.stats.numerics.arrays import Array, mark


class TreeRuns(Runs):
    """Each step of draws is followed by a look, which steers the next."""

    def __init__(self, design: Design, runs: int, origin: float) -> None:
        super().__init__(design, runs, origin)
        self._game = Game(design)
        self._proof = Proof.blank(self._game, runs)
        self._estimates = design.reward.estimates(self.table.measures[0].totals[self.ids])

    def undisturbed(self) -> Array:
        return np.zeros(len(self.ids))

    def _draw(self, counts: Array, random: np.random.Generator) -> Array:
        ids = self.ids
        estimates, proof = self._estimates[ids], self._proof[ids]
        return allocate(self._game, estimates, proof, self.pending[ids], int(counts[0]))

    def _look(self, rows: Array, full: Array, spent: Array) -> Array:
        table = self.table_of(rows)
        judge = Judge(self.design, table, table.measures[0])
        weighed = weigh_proof(self._game, judge, self._proof[rows], detailed=False)
        self._proof.put(rows, weighed.proof)
        self._estimates.put(rows, weighed.weigher.estimates)
        self.endings.doubts[rows] |= judge.failed
        self.endings.answer[rows] = mark(weighed.proof.leader, len(self.design.choices))
        if full.any():
            self.open_round(rows[full], self.weights[rows[full]], [np.nan, 0, 0])
        return weighed.confident
