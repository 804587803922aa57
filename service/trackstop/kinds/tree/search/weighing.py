"""Which of the rivals' leaves the evidence certifies, and whether that proves the leader."""

from dataclasses import dataclass, replace

import numpy as np

from trackstop.kinds.comparison.checks.conditions import Conditions
from trackstop.kinds.comparison.checks.evidence import both_tests, estimates_under
from trackstop.kinds.comparison.evidence.memory import NEVER
from trackstop.kinds.comparison.evidence.weighing import LARGEST_STATISTIC
from trackstop.kinds.tree.search.game import NONE, Game, Proof
from trackstop.kinds.tree.search.pairs import Pairs
from trackstop.kinds.tree.search.strategies import cheapest_proof, move_values, strongest_proof
from trackstop.stats.data.dataset import Dataset
from trackstop.stats.data.doubts import Doubt, any_of
from trackstop.stats.data.totals import Totals
from trackstop.stats.numerics.arrays import Array, row_sums

# Until the stop is in reach, a look certifies about this many claims and leaves the rest.
CLAIMS_PER_LOOK = 512
# A detailed look weighs about this many more, only to lower the risk.
CLAIMS_FOR_RISK = 64


class Scales:
    """Weighs the claims of one look, each at most once."""

    def __init__(
        self,
        pairs: Pairs,
        data: Dataset,
        estimates: Totals,
        conditions: Conditions,
        floor: float,
    ) -> None:
        self.pairs, self.estimates, self.conditions = pairs, estimates, conditions
        self._data, self._floor = data, floor
        self.ceiling = pairs.ceiling(row_sums(estimates.counts)[:, 0])
        self.evidence = np.full(pairs.needed.shape, np.inf)
        """Net of each claim's share of δ, and never overstated at or above the floor. Infinite
        where it has not been weighed."""

    def weigh(self, cells: Array) -> None:
        pairs = self.pairs
        cell = np.nonzero(cells & pairs.needed & (self.evidence == np.inf))
        if not len(cell[0]):
            return
        credit = pairs.credit[cell]
        found = both_tests(
            pairs.game.design,
            self._data,
            self.estimates,
            pairs.claims(*cell),
            pairs.statistic[cell],
            self.conditions,
            self._floor - credit.max(),
        )
        # The cap keeps a detailed look from finding a pass that a quick one would not.
        found = np.fmax(found + credit, -LARGEST_STATISTIC)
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
    scales: Scales
    confident: Array


def _open_claims(
    game: Game, estimates: Totals, proof: Proof, *, steered: bool
) -> tuple[Proof, Pairs]:
    """Those of the move that leads now. A move that is only level does not take the lead."""
    values = move_values(game, estimates)
    stays = values[np.arange(len(values)), proof.leader] == values.max(axis=1)
    proof = proof.led_by(np.where(stays, proof.leader, values.argmax(axis=1)))
    if steered and not game.design.sampling.even:
        return proof, Pairs.of(game, estimates, *cheapest_proof(game, estimates, proof, values))
    return proof, Pairs.of(game, estimates, *strongest_proof(game, estimates, proof))


def weigh_proof(
    game: Game,
    data: Dataset,
    proof: Proof,
    conditions: Conditions,
    *,
    detailed: bool,
    steered: bool,
) -> Weighed:
    """A rival's leaf is certified when its claims against all the leader's leaves pass at once."""
    level, to_date = game.level, any_of(conditions.doubts, Doubt.TOTALS_TO_DATE)
    estimates = estimates_under(game.design, data, conditions)
    proof, pairs = _open_claims(game, estimates, proof.without(to_date), steered=steered)
    scales = Scales(pairs, data, estimates, conditions, 0.0 if detailed else level)
    theirs, observations = pairs.theirs, row_sums(estimates.counts)
    barred = conditions.held | data.waiting
    ready = (observations >= max(game.design.min_observations, 1)) & ~barred[:, None]
    reach, width = scales.ceiling.min(axis=2), row_sums(pairs.ours.used)
    hopeful = theirs.used & ready & (reach >= level)

    # One claim that fails is enough to leave a leaf open, so the likeliest to fail go first.
    scales.weigh(
        hopeful[..., None] & (scales.weakest_of_each_row() | pairs.blocked(proof.blockers))
    )
    whole = hopeful & (scales.evidence.min(axis=2) >= level)
    in_reach = (whole == theirs.used).all(axis=1, keepdims=True)
    whole &= in_reach | ((whole.cumsum(axis=1) - 1) * width < CLAIMS_PER_LOOK)
    cells = np.arange(len(reach))[:, None], theirs.leaves
    if detailed:
        lowest = reach.min(axis=1, keepdims=True)
        lagging = theirs.used & ready & (proof.bests[cells] < np.minimum(lowest, level))
        order = np.where(lagging, proof.bests[cells], np.inf).argsort(axis=1).argsort(axis=1)
        whole |= lagging & ((order + 1) * width <= CLAIMS_FOR_RISK)
    scales.weigh(whole[..., None])

    found = np.minimum(scales.evidence.min(axis=2), LARGEST_STATISTIC)
    worst = cells[0], np.arange(found.shape[1]), scales.evidence.argmin(axis=2)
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

    confident = proof.against_moves(game).min(axis=1) >= level
    if to_date.any() and data.remarks is not None:
        # One stale or half-loaded snapshot must decide nothing, so two in a row have to agree.
        now = data.remarks.snapshots
        since = np.where(confident, np.minimum(proof.complete_since, now), NEVER)
        proof, confident = (
            replace(proof, complete_since=since),
            confident & (~to_date | (since < now)),
        )
    return Weighed(proof, scales, confident)
