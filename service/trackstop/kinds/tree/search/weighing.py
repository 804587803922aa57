"""Which of the rivals' leaves the evidence certifies, and whether that proves the leader."""

from dataclasses import dataclass, replace

import numpy as np

from trackstop.kinds.comparison.evidence.judge import Judge
from trackstop.kinds.comparison.evidence.scales import LARGEST_STATISTIC, fewest_per_arm
from trackstop.kinds.tree.search.game import NONE, Game, Proof
from trackstop.kinds.tree.search.pairs import Pairs
from trackstop.kinds.tree.search.strategies import cheapest_proof, move_values, strongest_proof
from trackstop.stats.data.totals import Totals
from trackstop.stats.numerics.arrays import Array, quiet, row_sums

# Until the stop is in reach, a look certifies about this many claims and leaves the rest.
CLAIMS_PER_LOOK = 512
# A detailed look weighs about this many further claims, only to report a lower `risk`.
CLAIMS_FOR_RISK = 64


class Weigher:
    """Weighs the claims of one look, each at most once."""

    def __init__(self, pairs: Pairs, judge: Judge, floor: float) -> None:
        self.pairs, self.judge, self._floor = pairs, judge, floor
        self.estimates = estimates = judge.scales.estimates
        self.ceiling = pairs.ceiling(row_sums(estimates.counts)[:, 0])
        self.evidence = np.full(pairs.needed.shape, np.inf)
        """Each claim's log evidence, net of its share of δ, or infinity if it has not been weighed.
        A value at or above the floor is never overstated."""

    def weigh(self, cells: Array) -> None:
        pairs = self.pairs
        cell = np.nonzero(cells & pairs.needed & (self.evidence == np.inf))
        if not len(cell[0]):
            return
        credit = pairs.credit[cell]
        claims, judge = pairs.claims(*cell), self.judge
        found = (
            judge.scales.weigh(claims, pairs.statistic[cell], self._floor - credit.max()) + credit
        )
        fewer = np.minimum(*(side.counts for side in claims.sides(self.estimates)))
        found = np.where(fewer < fewest_per_arm(judge.design), np.minimum(found, 0), found)
        found = judge.confirm(claims, found, credit)
        # The cap keeps a detailed look from finding a pass that a quick one would not.
        self.evidence[cell] = np.minimum(found, self.ceiling[cell])

    def weakest(self, count: int) -> Array:
        """For one run: the cells of so many claims with the lowest ceilings."""
        cells = np.zeros(self.ceiling.shape, dtype=bool)
        order = self.ceiling.ravel().argpartition(min(count, cells.size) - 1)
        cells.flat[order[:count]] = True
        return cells

    def weakest_of_each_row(self) -> Array:
        return np.arange(self.ceiling.shape[2]) == self.ceiling.argmin(axis=2)[..., None]


@dataclass(frozen=True)
class Weighed:
    proof: Proof
    weigher: Weigher
    confident: Array


def _open_claims(
    game: Game, estimates: Totals, proof: Proof, *, steered: bool
) -> tuple[Proof, Pairs]:
    """The proof of the move that leads now, and the claims that it still needs. A move that is
    only level with the leader does not take the lead."""
    values = move_values(game, estimates)
    stays = values[np.arange(len(values)), proof.leader] == values.max(axis=1)
    proof = proof.led_by(np.where(stays, proof.leader, values.argmax(axis=1)))
    if steered and not game.design.sampling.even:
        return proof, Pairs.of(game, estimates, *cheapest_proof(game, estimates, proof, values))
    return proof, Pairs.of(game, estimates, *strongest_proof(game, estimates, proof))


@quiet
def weigh_proof(
    game: Game, judge: Judge, proof: Proof, *, detailed: bool = True, steered: bool = True
) -> Weighed:
    """A rival's leaf is certified when its claims against all the leader's leaves pass at once.

    Unless the playouts are `steered` by the search, it tries the strongest proof, not the cheapest.
    """
    level, estimates = game.level, judge.scales.estimates
    proof = replace(proof.without(proof.fit != judge.fit), fit=judge.fit)
    proof, pairs = _open_claims(game, estimates, proof, steered=steered)
    weigher, theirs = Weigher(pairs, judge, 0.0 if detailed else level), pairs.theirs
    ready = (judge.scales.enough & estimates.counts.any(axis=1) & ~judge.barred)[:, None]
    reach, width = weigher.ceiling.min(axis=2), row_sums(pairs.ours.used)
    hopeful = theirs.used & ready & (reach >= level)

    # One claim that fails is enough to leave a leaf open, so the likeliest to fail go first.
    weigher.weigh(
        hopeful[..., None] & (weigher.weakest_of_each_row() | pairs.blocked(proof.blockers))
    )
    whole = hopeful & (weigher.evidence.min(axis=2) >= level)
    in_reach = (whole == theirs.used).all(axis=1, keepdims=True)
    whole &= in_reach | ((whole.cumsum(axis=1) - 1) * width < CLAIMS_PER_LOOK)
    cells = np.arange(len(reach))[:, None], theirs.leaves
    if detailed:
        lowest = reach.min(axis=1, keepdims=True)
        lagging = theirs.used & ready & (proof.bests[cells] < np.minimum(lowest, level))
        order = np.where(lagging, proof.bests[cells], np.inf).argsort(axis=1).argsort(axis=1)
        whole |= lagging & ((order + 1) * width <= CLAIMS_FOR_RISK)
    weigher.weigh(whole[..., None])

    found = np.minimum(weigher.evidence.min(axis=2), LARGEST_STATISTIC)
    worst = cells[0], np.arange(found.shape[1]), weigher.evidence.argmin(axis=2)
    suggested = pairs.statistic[worst] + pairs.credit[worst] - game.passing + level
    bests, blockers = proof.bests.copy(), np.full(proof.blockers.shape, NONE)
    handicaps, failed = np.zeros(bests.shape), hopeful & (found < level)
    for target, rows, value in (
        (bests, whole, np.maximum(found, proof.bests[cells])),
        (blockers, failed, pairs.ours.leaves[worst[0], worst[2]]),
        (handicaps, failed, suggested - np.maximum(found, level - game.passing)),
    ):
        target[np.nonzero(rows)[0], theirs.leaves[rows]] = value[rows]
    proof = replace(proof, bests=bests, blockers=blockers, handicaps=handicaps)

    return Weighed(proof, weigher, (proof.against_moves(game).min(axis=1) >= level) & ready[:, 0])
