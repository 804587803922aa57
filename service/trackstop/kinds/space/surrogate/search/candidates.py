"""The leader, and the few hundred points among which its rivals and the next samples are sought."""

from collections.abc import Sequence

import numpy as np

from trackstop.kinds.space.surrogate.process.paths import mean_and_slope
from trackstop.kinds.space.surrogate.process.posterior import Posterior, distances
from trackstop.kinds.space.surrogate.search.ascent import ascend
from trackstop.kinds.space.surrogate.space.space import Space
from trackstop.stats.numerics.arrays import Array

# A space with no more points than this is looked at whole.
SMALL_GRID = 160
STARTS, LEADER_KERNELS, LEADER_STEPS = 12, 3, 10
POOL = 384
# The candidates are the most promising of the pool, others of it by lot, and sampled points.
PROMISING, BY_LOT, SAMPLED = 32, 64, 48


def mean_of(posteriors: Sequence[Posterior], rows: Array) -> Array:
    return np.mean([posterior.mean(rows) for posterior in posteriors], axis=0)


def find_leader(posteriors: Sequence[Posterior], random: np.random.Generator) -> Array:
    """The row with the highest posterior mean."""
    first = posteriors[0]
    space, sampled = first.sample.space, first.sample.rows
    if space.size <= 4 * SMALL_GRID:
        rows = space.grid()
    else:
        some = posteriors[:: max(len(posteriors) // LEADER_KERNELS, 1)]

        def heights(rows: Array) -> tuple[Array, Array]:
            values, slopes = zip(*(mean_and_slope(each, rows) for each in some), strict=True)
            return sum(values), sum(slopes)

        rows = np.vstack([sampled, space.drawn(random, POOL // 4)])
        starts = rows[_apart(first, rows, first.mean(rows), STARTS)]
        rows, _ = ascend(space, heights, starts, first.kernel.lengths, LEADER_STEPS)
    return rows[mean_of(posteriors, rows).argmax()]


def around(
    space: Space, centres: Array, lengths: Array, random: np.random.Generator, count: int
) -> Array:
    """Rows near these, from a twentieth of a length scale to two. Some move in few parameters."""
    rows = centres[random.integers(len(centres), size=count)]
    sizes = np.exp(random.uniform(np.log(0.05), np.log(2), (count, 1))) / np.sqrt(len(lengths))
    moves = random.random(rows.shape) < random.choice([1, max(0.3, 1 / len(lengths))], (count, 1))
    shifted = rows + moves * sizes * np.minimum(lengths, 1) * random.normal(size=rows.shape)
    redrawn = random.random(rows.shape) < 1 / (1 + len(lengths))
    chosen = np.where(redrawn, space.drawn(random, count), rows)
    return space.snapped(np.where(space.ranges, shifted, chosen))


def find_candidates(posterior: Posterior, leader: Array, random: np.random.Generator) -> Array:
    """Rows that could well beat the leader, sampled ones among them."""
    sample, lengths = posterior.sample, posterior.kernel.lengths
    space = sample.space
    if space.size <= SMALL_GRID:
        return space.grid()

    def promise(rows: Array) -> Array:
        leads, sds = posterior.against(leader, rows)
        return log_improvement(sample.margin - leads, sds)

    best = _apart(posterior, sample.rows, promise(sample.rows), SAMPLED)
    pool = np.vstack(
        [
            space.drawn(random, POOL // 2),
            around(space, leader[None], lengths, random, POOL // 4),
            around(space, sample.rows[best], lengths, random, POOL // 4),
        ]
    )
    scores = promise(pool)
    for _ in range(1 + (len(lengths) > 2)):
        parents = pool[_apart(posterior, pool, scores, STARTS)]
        closer = around(space, parents, lengths / 2, random, POOL // 3)
        pool, scores = np.vstack([pool, closer]), np.append(scores, promise(closer))
    lots = np.argsort(-scores / 2 - random.gumbel(size=len(pool)))[:BY_LOT]
    found = pool[np.append(_apart(posterior, pool, scores, PROMISING), lots)]
    nearest = distances(posterior.placed(found[:PROMISING]), posterior.places).argmin(axis=1)
    return np.vstack([sample.rows[best], sample.rows[nearest], found])


def log_improvement(gaps: Array, sds: Array) -> Array:
    """Close to the log of E max(sd·Z − gap, 0), for gaps ≥ 0, and without underflow."""
    scores = np.maximum(gaps, 0) / sds
    return np.log(sds / (1 + scores * (1.2533 + scores))) - scores**2 / 2


def _apart(posterior: Posterior, rows: Array, scores: Array, count: int) -> Array:
    """The positions of the best rows, putting last those that lie close to a better one."""
    order = np.argsort(-scores, kind="stable")[: 4 * count]
    places = posterior.placed(rows[order])
    crowded = np.tril(distances(places, places) < 0.2, -1).any(axis=1)
    return order[np.argsort(crowded, kind="stable")[:count]]


def distinct(rows: Array) -> Array:
    """Each row once, in the order of first appearance."""
    _, firsts = np.unique(keys(rows), return_index=True)
    return rows[np.sort(firsts)]


def keys(rows: Array) -> Array:
    """Equal for rows that differ only by rounding."""
    whole = np.ascontiguousarray(np.rint(rows * 2**40), dtype=np.int64)
    return whole.view(f"V{8 * rows.shape[1]}")[:, 0]
