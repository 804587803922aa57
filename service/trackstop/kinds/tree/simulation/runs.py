"""Many simulated searches of one tree, through the looks and draws that serve."""

import numpy as np

from trackstop.design.model import Design
from trackstop.kinds.comparison.evidence.memory import Memory
from trackstop.kinds.comparison.simulation.runs import Runs
from trackstop.kinds.tree.search.draws import allocate
from trackstop.kinds.tree.search.game import Game, Proof
from trackstop.kinds.tree.search.look import look_at_tree
from trackstop.stats.numerics.arrays import Array, mark


class TreeRuns(Runs):
    def __init__(self, design: Design, runs: int, origin: float) -> None:
        super().__init__(design, runs, origin)
        self.proof = Proof.blank(Game(design), runs)

    def _draw(self, counts: Array, enrolled: int, random: np.random.Generator) -> Array:
        return allocate(Game(self.design), self.estimates, self.proof, self.pending, int(counts[0]))

    def look(self) -> Array:
        weighed, self.memory = look_at_tree(
            Game(self.design), self.data(), self.proof, self.memory, detailed=False
        )
        self.proof, self.estimates = weighed.proof, weighed.scales.estimates
        self.doubts |= self.memory.doubts
        return weighed.confident

    def answer(self, memory: Memory, rows: Array) -> Array:
        return mark(self.proof.leader[rows], len(self.design.choices))
