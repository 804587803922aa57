"""A design with a move goal, and what earlier looks at it have established."""

from dataclasses import dataclass, replace

import numpy as np

from trackstop.design.model import Design
from trackstop.kinds.tree.structure.layout import Tree
from trackstop.kinds.tree.structure.move import Move
from trackstop.stats.data.totals import Totals
from trackstop.stats.numerics.arrays import Array, Bundle

# In `Proof.blockers`, this stands for no leaf.
NONE = -1
# About what the mixture pays for not knowing the effect, in nats.
MIXTURE_COST = 2.0


class Game:
    def __init__(self, design: Design) -> None:
        assert isinstance(design.goal, Move), "only a move goal has a tree"
        self.design, self.goal, self.family = design, design.goal, design.reward
        self.tree: Tree = design.goal.layout(design.names)
        self.level = -np.log(design.delta)
        """The log evidence, net of its share of δ, at which a claim passes."""
        self.passing = self.level + np.log(self.tree.multiplicity) + MIXTURE_COST
        """Roughly the statistic that a claim needs in order to pass."""

    def scores(self, totals: Totals) -> Array:
        """Each leaf's mean, turned so that high is good for us. NaN where it has no data."""
        scores = np.where(totals.counts > 0, self.goal.sign * totals.means, np.nan)
        return scores.take(self.tree.arms, axis=1)


@dataclass(frozen=True)
class Proof(Bundle):
    """How far the leader's proof has come. It is forgotten when another move takes the lead."""

    leader: Array
    bests: Array
    """For each leaf, the largest log evidence so far that the leader's value is no worse than
    this leaf's mean, up to epsilon; or 0. At the game's level the leaf is certified."""
    blockers: Array
    """For each leaf whose claims were weighed and failed, the leader's leaf in the weakest."""
    handicaps: Array
    """For each leaf with a blocker, how many nats less evidence that weakest claim had than its
    statistic suggests."""
    fit: Array
    """The failed checks of the family and the baseline under which the leaves were certified."""

    @classmethod
    def blank(cls, game: Game, runs: int = 1) -> "Proof":
        shape = runs, len(game.tree.arms)
        leader, blockers = np.zeros(runs, dtype=int), np.full(shape, NONE)
        return cls(leader, np.zeros(shape), blockers, np.zeros(shape), np.zeros(runs, dtype=int))

    def without(self, runs: Array) -> "Proof":
        """Without these runs' certificates. Forgetting one only delays a stop."""
        if not runs.any():
            return self
        lost = runs[:, None]
        return replace(self, bests=self.bests * ~lost, blockers=np.where(lost, NONE, self.blockers))

    def led_by(self, leader: Array) -> "Proof":
        return replace(self.without(leader != self.leader), leader=leader)

    def settles_more_than(self, earlier: "Proof", game: Game) -> Array:
        """Which runs have a certificate that the earlier proof lacks."""
        kept = earlier.led_by(self.leader).bests >= game.level
        return ((self.bests >= game.level) & ~kept).any(axis=1)

    def against_moves(self, game: Game) -> Array:
        """The evidence against each root move; infinite for the leader.

        A rival is no better than any one reply of the opponent, but we may have any follow-up.
        """
        found = game.tree.back_up(self.bests, np.minimum, np.maximum)[0]
        return np.where(np.arange(found.shape[1]) == self.leader[:, None], np.inf, found)
