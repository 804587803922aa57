"""Every claim of a proof: each of the leader's leaves against each of the rivals'."""

from dataclasses import dataclass

import numpy as np

from trackstop.kinds.comparison.evidence.scales import LARGEST_STATISTIC
from trackstop.kinds.tree.search.game import Game
from trackstop.kinds.tree.search.strategies import Side
from trackstop.stats.claims.pairs import Claims, closest_share
from trackstop.stats.data.totals import Totals
from trackstop.stats.numerics.arrays import Array

# The tolerance for finding the closest means at which a claim is false. It can be loose, because
# these statistics only rank and screen claims, and the cost is flat near its minimum.
ROUGHLY = 0.1


@dataclass(frozen=True)
class Pairs:
    """Its arrays have a cell for each claim, shaped (runs, rivals' slots, leader's slots)."""

    game: Game
    ours: Side
    theirs: Side
    needed: Array
    """False for padding, and for an arm against itself, which needs no evidence."""
    statistic: Array
    """Chernoff's Z, or slightly more."""
    borne: Array
    """The share of the statistic that the leader's leaf contributes."""
    credit: Array
    """The log of the claim's share of δ, over 1/M."""

    @classmethod
    def of(cls, game: Game, totals: Totals, ours: Side, theirs: Side) -> "Pairs":
        family, sign, tree = game.family, game.goal.sign, game.tree
        run = np.arange(len(ours.leaves))[:, None, None]
        above, below = ours.leaves[:, None], theirs.leaves[..., None]
        better, worse = tree.arms[above], tree.arms[below]
        needed = ours.used[:, None] & theirs.used[..., None] & (better != worse)
        claims = Claims(run, better, worse, needed, sign, -sign, -game.goal.epsilon)
        first, second = claims.sides(totals)
        margin = np.maximum(claims.margins(first.means, second.means), 0)
        share = closest_share(family, claims, first, second, margin, ROUGHLY)
        step = sign * margin
        near = first.counts * family.divergence(first.means, -share * step, first.variances)
        far = second.counts * family.divergence(second.means, (1 - share) * step, second.variances)
        seen = (first.counts > 0) & (second.counts > 0)
        statistic = np.fmin(np.fmax(near + far, 0), LARGEST_STATISTIC) * seen
        borne = np.fmin(np.fmax(near / (near + far), 0), 1)
        credit = tree.credits[0][above] + tree.credits[1][below]
        return cls(game, ours, theirs, needed, statistic, borne, credit)

    def claims(self, run: Array, row: Array, column: Array) -> Claims:
        """A flat list of the claims in these cells."""
        arms, goal = self.game.tree.arms, self.game.goal
        better, worse = arms[self.ours.leaves[run, column]], arms[self.theirs.leaves[run, row]]
        return Claims(run, better, worse, better != worse, goal.sign, -goal.sign, -goal.epsilon)

    def blocked(self, blockers: Array) -> Array:
        """The cells of the claims that failed when they were last weighed."""
        named = np.take_along_axis(blockers, self.theirs.leaves, axis=1)
        return self.needed & (named[..., None] == self.ours.leaves[:, None])

    def ceiling(self, observations: Array) -> Array:
        """Roughly the most evidence that each claim can have; infinite where none is needed."""
        design = self.game.design
        most = design.stopper.ceiling(design.question, self.statistic, observations[:, None, None])
        return np.where(self.needed, most + self.credit, np.inf)
