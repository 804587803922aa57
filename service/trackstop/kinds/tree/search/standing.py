"""How far one run's proof has come, in the figures that a decision shows."""

from typing import NamedTuple

import numpy as np

from trackstop.kinds.comparison.evidence.judge import Judge
from trackstop.kinds.comparison.evidence.ties import tied_among
from trackstop.kinds.comparison.evidence.verdict import threshold_for
from trackstop.kinds.tree.search.game import Game, Proof
from trackstop.kinds.tree.search.pairs import Pairs
from trackstop.kinds.tree.search.strategies import move_values, strongest_proof
from trackstop.kinds.tree.search.weighing import Weighed, Weigher
from trackstop.stats.numerics.arrays import Array, quiet

# A review weighs each rival leaf's weakest claim, and this many of the weakest of all.
MOST_REVIEWED = 512
# Below this statistic the gap is too uncertain to say how long the rest will take.
LEAST_TO_EXTRAPOLATE = 0.25


class Standing(NamedTuple):
    """NaN stands for what cannot be said yet."""

    line: list[str]
    level: bool
    """Whether the lead is shared."""
    statistic: float
    threshold: float
    risk: float
    remaining: float
    tied: tuple[int, int] | None
    """The arms that give the two best moves their values, if they look tied."""


@quiet
def standing_of(game: Game, weighed: Weighed) -> Standing:
    proof, weigher, leader = weighed.proof, weighed.weigher, int(weighed.proof.leader[0])
    scores, values = game.scores(weigher.estimates), move_values(game, weigher.estimates)[0]
    against = proof.against_moves(game)[0]
    statistic, threshold = _weakest_claim(game, weigher)
    tied = None
    if not game.goal.epsilon and not weighed.confident[0]:
        rival = np.where(against < game.level, values, -np.inf).argmax()
        ends = [(game.tree.move_of == move) & (scores == values[move]) for move in (leader, rival)]
        better, worse = (game.tree.arms[end.argmax(axis=1, keepdims=True)] for end in ends)
        tied = tied_among(game.design, weigher.estimates, game.goal.between(better, worse))
    return Standing(
        line=game.tree.lines(scores, [leader])[0],
        level=bool((values == values[leader]).sum() > 1),
        statistic=statistic,
        threshold=threshold,
        risk=min(np.exp(-against.min()), game.design.delta if weighed.confident[0] else 1),
        remaining=_remaining(game, weigher),
        tied=tied,
    )


def _weakest_claim(game: Game, weigher: Weigher) -> tuple[float, float]:
    """The statistic of the open claim with the least evidence, and where it would pass."""
    if not weigher.pairs.needed.any():
        return np.nan, np.nan
    weigher.weigh(weigher.weakest(1))
    cell = np.unravel_index([weigher.evidence.argmin()], weigher.evidence.shape)
    flat = weigher.pairs.claims(*cell)
    claim = game.goal.between(flat.first[None], flat.second[None])
    if not all(side.counts.all() for side in claim.sides(weigher.estimates)):
        return np.nan, np.nan
    statistic = weigher.judge.scales.statistics(claim)[0, 0]
    return statistic, threshold_for(statistic, game.level - weigher.evidence[cell][0])


def _remaining(game: Game, weigher: Weigher) -> float:
    """Roughly how many more playouts the proof needs. Each leaf's playouts must grow by the same
    factor as the statistic of its weakest claim."""
    pairs, counts = weigher.pairs, weigher.estimates.counts[0]
    statistic = np.where(pairs.needed, pairs.statistic, np.inf)[0]
    if statistic.min() < LEAST_TO_EXTRAPOLATE:
        return np.nan
    growth = np.maximum((game.passing - pairs.credit[0]) / statistic - 1, 0)
    more = np.zeros(len(counts))
    for side, axis in ((pairs.ours, 0), (pairs.theirs, 1)):
        np.maximum.at(more, game.tree.arms[side.leaves[0]], growth.max(axis=axis))
    return float(more @ counts)


@quiet
def reviewed(game: Game, judge: Judge, move: int) -> Weigher:
    """The claims that would prove this move afresh, on the data as they now stand."""
    estimates = judge.scales.estimates
    proof = Proof.blank(game).led_by(np.array([move]))
    pairs = Pairs.of(game, estimates, *strongest_proof(game, estimates, proof))
    return Weigher(pairs, judge, 0.0)


@quiet
def evidence_by_move(game: Game, weigher: Weigher) -> Array:
    """The least log evidence among the reviewed claims against each root move."""
    weigher.weigh(weigher.weakest_of_each_row() | weigher.weakest(MOST_REVIEWED))
    found = np.full(len(game.tree.moves), np.inf)
    moves = game.tree.move_of[weigher.pairs.theirs.leaves[0]]
    np.minimum.at(found, moves, weigher.evidence[0].min(axis=1))
    return found[None]
