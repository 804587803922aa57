"""Choosing the leaves for the next playouts. The error guarantee holds for any choice."""

from dataclasses import replace

import numpy as np

from trackstop.kinds.comparison.allocation.rounds import round_end
from trackstop.kinds.tree.search.game import Game, Proof
from trackstop.kinds.tree.search.pairs import Pairs
from trackstop.kinds.tree.search.strategies import cheapest_proof, move_values
from trackstop.stats.data.totals import Totals
from trackstop.stats.numerics.arrays import TINY, Array, fill, quiet, row_sums
from trackstop.stats.sampling.tracking import GOLDEN

# Draws are chosen in steps, and each step picks its proof afresh. A step is this share of the draws
# so far.
STEP_GROWTH = 0.01
# A step has at least one draw for every so many arms.
ARMS_PER_DRAW = 32
# A large batch is spread in at most this many steps.
MOST_STEPS = 8
# The weights that are shown come from sharing out at least this many draws.
FEWEST_FOR_WEIGHTS = 100
# A claim counts as stronger by this many nats for each e-fold of its thinner leaf's draws, so
# that a tie cannot take every playout, and cheap claims are out of the way first.
PATIENCE = 1.5
# Below about this statistic, a claim's draws go by the leaves' counts rather than their means.
FAINT = 5.0
# In one step no claim is pushed more than this many nats past where it should pass.
SURPLUS = 1.0
# Two leaves are also compared within each round, which needs draws of both. So each leaf of a claim
# that has failed gets at least this share of the claim's draws.
LEAST_PART = 0.25
# For the same reason, this share of each step is spread over all the leaves of the proof.
STEADY = 0.25
# Published weights keep this much of the equal split.
ROUND_EVEN_SHARE = 0.2


def step_size(game: Game, draws: int) -> int:
    """How many draws may be chosen together at next to no loss."""
    return max(int(STEP_GROWTH * draws), len(game.design.arms) // ARMS_PER_DRAW, 1)


@quiet
def allocate(game: Game, estimates: Totals, proof: Proof, pending: Array, count: int) -> Array:
    """How many of each run's next `count` draws go to each arm."""
    draws, wanted = estimates.counts + pending, np.full(len(pending), count)
    if game.design.sampling.even:
        return fill(-draws, wanted)
    # Each arm first gets its even share of the pending and the new draws, counting those that it
    # has had. So a large batch is not staked on a few early results.
    least = np.ceil((row_sums(pending) + count) / draws.shape[1])
    forced = np.minimum(row_sums(np.maximum(least - draws, 0))[:, 0], count).astype(np.int64)
    drawn = fill(-draws, forced) if forced.any() else np.zeros(draws.shape, dtype=np.int64)
    left, values = wanted - forced, move_values(game, estimates)
    step = max(2 * step_size(game, int(draws[0].sum())), -(-count // MOST_STEPS))
    while left.any():
        now = np.minimum(left, step)
        shares = _shares(game, estimates, proof, values, pending + drawn, np.maximum(now, 1))
        drawn += _in_proportion(shares, now, row_sums(draws + drawn))
        left = left - now
    return drawn


@quiet
def target_weights(game: Game, estimates: Totals, proof: Proof, ahead: int = 0) -> Array:
    """For one run: the shares of the next step's draws, or of so many if that is more."""
    arms, nobody = len(game.design.arms), np.zeros(estimates.counts.shape)
    if game.design.sampling.even or not estimates.counts.any():
        return nobody + 1 / arms
    count = max(ahead, step_size(game, int(estimates.counts.sum())), FEWEST_FOR_WEIGHTS)
    return allocate(game, estimates, proof, nobody, count) / count


def round_weights(game: Game, estimates: Totals, proof: Proof) -> Array:
    """The weights to publish: those of a batch as large as a round, and some of the equal split."""
    seen = estimates.counts.sum()
    weights = target_weights(game, estimates, proof, int(round_end(game.design, seen) - seen))
    return (1 - ROUND_EVEN_SHARE) * weights + ROUND_EVEN_SHARE / len(game.design.arms)


def _shares(
    game: Game, estimates: Totals, proof: Proof, values: Array, pending: Array, count: Array
) -> Array:
    """Each arm's part of the next `count` draws."""
    totals, arms = replace(estimates, counts=estimates.counts + pending), game.tree.arms
    ours, theirs = cheapest_proof(game, estimates, proof, values, pending)
    run = np.arange(len(count))[:, None]
    counts = tuple(totals.counts[run, arms[side.leaves]] + 1 for side in (ours, theirs))
    pairs = Pairs.of(game, totals, ours, theirs)
    leaves, given = _for_weakest_claims(pairs, proof, counts, (1 - STEADY) * count)
    sizes = np.hstack([counts[0] * ours.used, counts[1] * theirs.used])
    rest = np.maximum(count[:, None] - row_sums(given), 0) * sizes / row_sums(sizes)
    cells = run * pending.shape[1] + arms[np.hstack([leaves, ours.leaves, theirs.leaves])]
    shares = np.bincount(cells.ravel(), np.hstack([given, rest]).ravel(), pending.size)
    # With nothing left to prove, as between two snapshots, every arm has its turn.
    return np.where(theirs.used.any(axis=1, keepdims=True), shares.reshape(pending.shape), 1)


def _for_weakest_claims(
    pairs: Pairs, proof: Proof, counts: tuple[Array, ...], budget: Array
) -> tuple[Array, Array]:
    """Some leaves, and the draws of each that would raise the weakest claims to a common strength.

    Only the weakest claim of each leaf takes part. A claim's draws go to its two leaves in the
    ratio in which they bear its statistic, which is the ratio that the optimal weights have.
    """
    ours, theirs, run = pairs.ours, pairs.theirs, np.arange(len(budget))[:, None]
    blocked = pairs.blocked(proof.blockers)
    live = np.where(blocked.any(axis=2, keepdims=True), blocked, pairs.needed)
    handicaps = blocked * proof.handicaps[run, theirs.leaves][..., None]
    reached = pairs.statistic + pairs.credit - handicaps
    thinner = np.minimum(np.log(counts[0])[:, None], np.log(counts[1])[..., None])
    strength = np.where(live, reached + PATIENCE * thinner, np.inf)

    rows, columns = (np.indices(side.leaves.shape)[1] for side in (theirs, ours))
    weakest_column, weakest_row = strength.argmin(axis=2), strength.argmin(axis=1)
    repeated = np.hstack([rows < 0, weakest_column[run, weakest_row] == columns])
    row, column = np.hstack([rows, weakest_row]), np.hstack([weakest_column, columns])
    cell, mine, other = (run, row, column), counts[0][run, column], counts[1][run, row]

    statistic, least = pairs.statistic[cell], LEAST_PART * blocked[cell]
    part = (statistic * pairs.borne[cell] + FAINT * other / (mine + other)) / (statistic + FAINT)
    part = np.clip(part, least, 1 - least)
    price = 1 / ((statistic + 2 * PATIENCE) * (part**2 / mine + (1 - part) ** 2 / other))
    given = _levelling(np.where(repeated, np.inf, strength[cell]), price, budget)
    given = np.minimum(given, price * (np.maximum(pairs.game.passing - reached[cell], 0) + SURPLUS))
    leaves = np.hstack([ours.leaves[run, column], theirs.leaves[run, row]])
    return leaves, np.hstack([given * part, given * (1 - part)])


def _levelling(strength: Array, price: Array, count: Array) -> Array:
    """Spend `count` draws, at each claim's price for a nat, to raise the weakest the most."""
    order = strength.argsort(axis=1, kind="stable")
    live = np.isfinite(strength)
    above = np.where(live, strength - strength.min(axis=1, keepdims=True), 0)
    heights, prices = (np.take_along_axis(each, order, 1) for each in (above, price * live))
    levels = (count[:, None] + (heights * prices).cumsum(axis=1)) / (prices.cumsum(axis=1) + TINY)
    return np.maximum(levels.min(axis=1, keepdims=True) - above, 0) * price * live


def _in_proportion(shares: Array, count: Array, before: Array) -> Array:
    """Whole numbers that add up to `count`. The offset moves on, so small shares get their turn."""
    edges = shares.cumsum(axis=1)
    edges = count[:, None] * (edges / edges[:, -1:]) + before * GOLDEN % 1
    return np.diff(np.minimum(edges.astype(np.int64), count[:, None]), axis=1, prepend=0)
