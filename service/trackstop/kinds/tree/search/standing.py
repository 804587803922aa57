"""How far one run's proof has come, in the figures that a decision shows."""

from typing import NamedTuple

import numpy as np

from trackstop.kinds.comparison.evidence.judge import Judge
from trackstop.kinds.comparison.evidence.ties import tied_among
from trackstop.kinds.comparison.evidence.verdict import threshold_for
from trackstop.kinds.tree.search.game import Game, Proof
from trackstop.kinds.tree.search.pairs import Pairs
from trackstop.kinds.tree.search.strategies import move_values, strongest_proof
from trackstop.kinds.tree.search.weighing import Scales, Weighed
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
    proof, scales, leader = weighed.proof, weighed.scales, int(weighed.proof.leader[0])
    scores, values = game.scores(scales.estimates), move_values(game, scales.estimates)[0]
    against = proof.against_moves(game)[0]
    statistic, threshold = _weakest_claim(game, scales)
    tied = None
    if not game.goal.epsilon and not weighed.confident[0]:
        rival = np.where(against < game.level, values, -np.inf).argmax()
        ends = [(game.tree.move_of == move) & (scores == values[move]) for move in (leader, rival)]
        better, worse = (game.tree.arms[end.argmax(axis=1, keepdims=True)] for end in ends)
        tied = tied_among(game.design, scales.estimates, game.goal.between(better, worse))
    return Standing(
        line=game.tree.lines(scores, [leader])[0],
        level=bool((values == values[leader]).sum() > 1),
        statistic=statistic,
        threshold=threshold,
        risk=min(np.exp(-against.min()), game.design.delta if weighed.confident[0] else 1),
        remaining=_remaining(game, scales),
        tied=tied,
    )


def _weakest_claim(game: Game, scales: Scales) -> tuple[float, float]:
    """The statistic of the open claim with the least evidence, and where it would pass."""
    if not scales.pairs.needed.any():
        return np.nan, np.nan
    scales.weigh(scales.weakest(1))
    cell = np.unravel_index([scales.evidence.argmin()], scales.evidence.shape)
    flat = scales.pairs.claims(*cell)
    claim = game.goal.between(flat.first[None], flat.second[None])
    if not all(side.counts.all() for side in claim.sides(scales.estimates)):
        return np.nan, np.nan
    statistic = scales.judge.scales.statistics(claim)[0, 0]
    return statistic, threshold_for(statistic, game.level - scales.evidence[cell][0])


def _remaining(game: Game, scales: Scales) -> float:
    """Each leaf's playouts must grow as much as its weakest claim's statistic."""
    pairs, counts = scales.pairs, scales.estimates.counts[0]
    statistic = np.where(pairs.needed, pairs.statistic, np.inf)[0]
    if statistic.min() < LEAST_TO_EXTRAPOLATE:
        return np.nan
    growth = np.maximum((game.passing - pairs.credit[0]) / statistic - 1, 0)
    more = np.zeros(len(counts))
    for side, axis in ((pairs.ours, 0), (pairs.theirs, 1)):
        np.maximum.at(more, game.tree.arms[side.leaves[0]], growth.max(axis=axis))
    return float(more @ counts)


@quiet
def reviewed(game: Game, judge: Judge, move: int) -> Scales:
    """The claims that would prove this move afresh, on the data as they now stand."""
    estimates = judge.scales.estimates
    proof = Proof.blank(game).led_by(np.array([move]))
    pairs = Pairs.of(game, estimates, *strongest_proof(game, estimates, proof))
    return Scales(pairs, judge, 0.0)


@quiet
def evidence_by_move(game: Game, scales: Scales) -> Array:
    """The least log evidence among the reviewed claims against each root move."""
    scales.weigh(scales.weakest_of_each_row() | scales.weakest(MOST_REVIEWED))
    found = np.full(len(game.tree.moves), np.inf)
    moves = game.tree.move_of[scales.pairs.theirs.leaves[0]]
    np.minimum.at(found, moves, scales.evidence[0].min(axis=1))
    return found[None]
