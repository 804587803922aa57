"""What callers read of a tree: the finding, and each root move."""

import math

import numpy as np

from trackstop.design.model import Design
from trackstop.experiments.ledger.progress import Finding
from trackstop.experiments.schemas.replies import ArmStatus, MoveStatus, known
from trackstop.kinds.comparison.evidence.intervals import Interval
from trackstop.kinds.tree.search.game import Game, Proof
from trackstop.kinds.tree.search.standing import Standing
from trackstop.stats.data.totals import Totals


def finding_of(design: Design, leader: int, standing: Standing, observations: int) -> Finding:
    if not observations:
        return Finding()
    remaining = None
    if math.isfinite(standing.remaining):
        needed = max(observations + standing.remaining, design.min_observations)
        remaining = max(round(min(needed, design.max_observations or math.inf)) - observations, 1)
    return Finding(
        recommendation=leader,
        line=standing.line,
        statistic=known(standing.statistic),
        threshold=known(standing.threshold),
        risk=known(standing.risk),
        remaining=remaining,
        tied=standing.tied,
        level=standing.level,
    )


def add_intervals(arms: list[ArmStatus], intervals: Interval) -> None:
    for arm, low, high in zip(arms, intervals.low.tolist(), intervals.high.tolist(), strict=True):
        arm.low, arm.high = known(low), known(high)


def moves_of(
    game: Game, estimates: Totals, proof: Proof, arms: list[ArmStatus], *, withdrawn: bool
) -> list[MoveStatus]:
    """Each root move's status. A move's value rises with every leaf's mean, so backing up the
    leaves' bounds gives bounds on it."""
    tree, sign, scores = game.tree, game.goal.sign, game.scores(estimates)
    bounds = np.array([[arm.low for arm in arms], [arm.high for arm in arms]], dtype=float)
    bounds = np.where(np.isnan(bounds), np.array(game.family.support)[:, None], bounds)
    (values,), (lows, highs) = (
        sign * tree.values(scores),
        sign * tree.values(sign * bounds[:, tree.arms]),
    )
    # An arm that is at several leaves of one move counts once for it.
    moves, used = np.divmod(np.unique(tree.move_of * len(arms) + tree.arms), len(arms))
    counts = np.array([[arm.observations, arm.pending] for arm in arms], dtype=np.int64)
    sizes = np.zeros((len(tree.moves), 2), dtype=np.int64)
    np.add.at(sizes, moves, counts[used])
    against, lines = proof.against_moves(game)[0], tree.lines(scores, range(len(tree.moves)))
    return [
        MoveStatus(
            name=name,
            value=known(values[move]),
            low=known(lows[move]) if math.isfinite(values[move]) else None,
            high=known(highs[move]) if math.isfinite(values[move]) else None,
            observations=int(sizes[move, 0]),
            pending=int(sizes[move, 1]),
            settled=not withdrawn and bool(move != proof.leader[0] and against[move] >= game.level),
            line=lines[move],
        )
        for move, name in enumerate(tree.moves)
    ]
