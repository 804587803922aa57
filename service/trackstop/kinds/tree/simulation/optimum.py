"""The optimal weights and the characteristic time of a tree whose means are known."""

from typing import NamedTuple

import numpy as np

from trackstop.kinds.tree.search.game import Game
from trackstop.stats.claims.oracle import optimum
from trackstop.stats.data.totals import Totals
from trackstop.stats.numerics.arrays import Array, quiet

TOLERANCE = 1e-7
# With epsilon, any of several moves may be the quickest to prove. Moves are tried until their
# claims add up to this many.
MOST_SOLVED = 20_000
# Trying a move costs as much as this many claims, besides its own.
FIXED_COST = 500


class Solved(NamedTuple):
    weights: Array
    time: float
    """The playouts for each nat of the best proof by minimax strategies; infinite for a tie."""
    exact: bool
    """Whether that is T*: no other use of the playouts could be quicker."""


@quiet
def solve(game: Game, truth: Totals) -> Solved:
    """The best proof's weights and time. `truth` holds the true means of one run."""
    tree, scores = game.tree, game.scores(truth)
    values = tree.values(scores)[0]
    ours = tree.strategy(-scores, ours=True, combine=np.maximum)[0]
    theirs = tree.strategy(scores, ours=False, combine=np.maximum)[0]
    good = max(int((values > values.max() - game.goal.epsilon).sum()), 1)
    tried = min(good, max(MOST_SOLVED // (tree.multiplicity + FIXED_COST), 1))
    found = []
    for move in np.argsort(-values, kind="stable")[:tried]:
        leads = tree.move_of == move
        better, worse = np.unique(tree.arms[ours & leads]), np.unique(tree.arms[theirs & ~leads])
        claims = game.goal.between(np.repeat(better, len(worse))[None], np.tile(worse, len(better)))
        if not claims.needed.any():
            # The moves end in one and the same arm, so there is nothing to learn.
            return Solved(np.isin(np.arange(truth.means.size), better) / len(better), 0, False)
        weights, times = optimum(game.family, claims, truth, TOLERANCE, star=False)
        found.append((float(times[0]), weights[0]))
    time, weights = min(found, key=lambda each: each[0])
    return Solved(weights, time, tried == good and _one_reply_is_enough(game, truth, theirs))


def _one_reply_is_enough(game: Game, truth: Totals, theirs: Array) -> bool:
    """At depth 2, a playout of a rival's worst leaf says more against that rival than a playout
    of any other, provided that it is no noisier. Deeper, a worse strategy may be cheaper."""
    tree = game.tree
    if len(tree.levels) > 2 or tree.shares_arms:
        return False
    if not game.family.estimates_variance:
        return True
    variances = truth.variances[:, tree.arms]
    least = tree.back_up(variances, np.minimum, np.minimum)[0][0]
    return bool((variances[0] <= least[tree.move_of])[theirs].all())
