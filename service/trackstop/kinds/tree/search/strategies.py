"""Which proof to try: a strategy of ours below the leader, and the opponent's below each rival.

Any choice is valid. This one takes the strategies that look cheapest to finish, so it stays with
a good enough child that already has data, where a search for the best child would share the
playouts among all that are nearly level.
"""

from typing import NamedTuple

import numpy as np

from trackstop.kinds.tree.search.game import Game, Proof
from trackstop.stats.claims.pairs import divergence_radius
from trackstop.stats.data.totals import Totals
from trackstop.stats.numerics.arrays import Array, row_sums

# A leaf is hoped to be better than it looks, by this many nats for each e-fold of the playouts
# that an average arm has had. That grows without end, so no leaf is given up for good.
HOPE = 0.4
# A leaf that looks hopeless is priced as if it had this root statistic, or less.
LEAST_PROMISE = 0.2
# This weight breaks ties among leaves that need no more playouts, in favour of the clearest.
SAFETY = 0.01


class Side(NamedTuple):
    """Some leaves of each run, shaped (runs, slots). Slots that are not `used` are padding."""

    leaves: Array
    used: Array

    @classmethod
    def of(cls, chosen: Array) -> "Side":
        sizes = row_sums(chosen)
        used = np.arange(max(sizes.max(), 1)) < sizes
        leaves = np.zeros(used.shape, dtype=int)
        leaves[used] = np.flatnonzero(chosen) % chosen.shape[1]
        return cls(leaves, used)


def move_values(game: Game, estimates: Totals) -> Array:
    """Each root move's empirical value. Moves with no data come last."""
    return np.fmax(game.tree.values(game.scores(estimates)), -1e300)


def cheapest_proof(
    game: Game, estimates: Totals, proof: Proof, values: Array, pending: Array | None = None
) -> tuple[Side, Side]:
    """The leader's leaves, and the rivals' leaves that are not yet certified.

    Pending playouts make a leaf dearer, which turns a large batch to other strategies too.
    """
    clearance = _clearance(game, estimates, values, proof.leader)
    costs = _playouts_needed(game, estimates.counts, clearance)
    if pending is not None:
        costs = costs * (1 + pending / (estimates.counts + 1)).take(game.tree.arms, axis=1)
    return _sides(game, proof, costs, np.add)


def strongest_proof(game: Game, estimates: Totals, proof: Proof) -> tuple[Side, Side]:
    """The leader's leaves and the rivals' uncertified ones, by the strategies whose bounds are
    safest. This suits data that the search does not steer, such as totals."""
    tree, sign = game.tree, game.goal.sign
    leads = tree.move_of == proof.leader[:, None]
    totals = estimates.mapped(lambda values: values.take(tree.arms, axis=1))
    against = np.where(leads, -sign, sign)
    radius = divergence_radius(game.family, totals, against, game.passing / 2)
    bounds = np.where(totals.counts > 0, against * totals.means + radius, np.inf)
    return _sides(game, proof, np.fmin(bounds, np.inf), np.maximum)


def _sides(game: Game, proof: Proof, costs: Array, combine: np.ufunc) -> tuple[Side, Side]:
    tree, certified = game.tree, proof.bests >= game.level
    leads = tree.move_of == proof.leader[:, None]
    free = 0 if combine is np.add else -np.inf
    ours = tree.strategy(costs, ours=True, combine=combine)
    theirs = tree.strategy(np.where(certified, free, costs), ours=False, combine=combine)
    return Side.of(ours & leads), Side.of(theirs & ~leads & ~certified)


def _clearance(game: Game, estimates: Totals, values: Array, leader: Array) -> Array:
    """The root of each leaf's statistic against a bar between the two best moves: negative unless
    a leader's leaf lies above it, or a rival's below."""
    family, sign, leads = game.family, game.goal.sign, game.tree.move_of == leader[:, None]
    is_leader = np.arange(values.shape[1]) == leader[:, None]
    lead = values[is_leader][:, None]
    values = np.where(values > -1e300, values, lead)
    runner_up = np.where(is_leader, -np.inf, values).max(axis=1, keepdims=True)
    half = (lead - runner_up + game.goal.epsilon) / 2
    bars = np.where(leads, lead - half, runner_up + half)
    counts, means, variances = (each.take(game.tree.arms, 1) for each in vars(estimates).values())
    step = np.clip(sign * bars, *family.support) - means
    statistic = np.fmin(np.fmax(counts * family.divergence(means, step, variances), 0), 1e6)
    return np.sqrt(statistic) * np.where(leads == (sign * step < 0), 1, -1)


def _playouts_needed(game: Game, counts: Array, clearance: Array) -> Array:
    """Roughly, and with hope, how many more playouts would show each leaf clear of its bar."""
    hope = np.sqrt(HOPE * np.log(row_sums(counts) / counts.shape[1] + 2))
    promise = clearance + hope
    promise = np.maximum(promise, LEAST_PROMISE / (1 + np.maximum(LEAST_PROMISE - promise, 0)))
    growth = ((np.sqrt(game.passing / 2) + hope) / promise) ** 2
    sizes = np.maximum(counts.take(game.tree.arms, axis=1), 0.5)
    return sizes * np.maximum(growth - 1, 0) + SAFETY * growth
