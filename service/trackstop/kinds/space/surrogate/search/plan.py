"""The next points to sample, in order. Each is chosen as if those before it were pending."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from trackstop.kinds.space.surrogate.process.posterior import JITTER, Posterior, factored
from trackstop.kinds.space.surrogate.search.candidates import distinct, log_improvement
from trackstop.kinds.space.surrogate.space.space import MOST_POINTS, Space
from trackstop.stats.numerics.arrays import Array

OPENING = 64
# The sampler makes no more new points than this, which leaves the rest to callers.
MOST_PROPOSED = MOST_POINTS * 4 // 5
RIVALS = 24
# A new point must be this much more useful than the best one that exists, and more as room ends.
REUSE = 1.05
# A point that a worker has, or will have, counts as this much less useful.
CROWDING = 2.0


def opening_size(space: Space) -> int:
    """How many points need an outcome before the model steers."""
    return int(min(4 + 2 * len(space.parameters), space.size))


def opening(space: Space, seed: int) -> Array:
    """Rows that fill the space evenly: two Latin hypercubes, the first of `opening_size`."""
    random, first = np.random.default_rng([seed, 0]), opening_size(space)
    cubes = []
    for size in (first, OPENING - first):
        strata = random.permuted(np.tile(np.arange(size), (len(space.parameters), 1)), axis=1).T
        cubes.append(space.at((strata + random.random(strata.shape)) / size))
    if space.size <= OPENING:
        cubes.append(random.permutation(space.grid()))
    return distinct(np.vstack(cubes))


@dataclass
class Belief:
    """The mixture's mean and covariance at the candidates, of which the leader is the first."""

    means: Array
    covariance: Array
    noise: float
    """The variance of one observation."""

    @classmethod
    def of(cls, posteriors: Sequence[Posterior], joints: Sequence[tuple[Array, Array]]) -> "Belief":
        means = np.array([mean for mean, _ in joints])
        spread = means - means.mean(axis=0)
        covariance = (sum(each for _, each in joints) + spread.T @ spread) / len(joints)
        noise = np.mean(
            [each.kernel.noise**2 + 100 * JITTER * each.variance for each in posteriors]
        )
        return cls(means.mean(axis=0), covariance, float(noise))

    def expect(self, pending: Array) -> None:
        """Lower the covariance as these numbers of outcomes will, whatever they turn out to be."""
        if (awaited := np.flatnonzero(pending)).size:
            cross = self.covariance[awaited]
            matrix = cross[:, awaited] + np.diag(self.noise / pending[awaited])
            white = np.linalg.solve(factored(matrix, 0.0)[0], cross)
            self.covariance = self.covariance - white.T @ white


def plan(
    belief: Belief,
    rivals: Array,
    margin: float,
    *,
    pending: Array,
    known: Array,
    points: int,
    length: int,
    visits: float,
    level: float = 0,
    avoided: Array | bool = False,
) -> list[int]:
    """Positions among the candidates. Each stands for `visits` observations.

    `known` marks the candidates that are among the experiment's `points` already. With a margin
    the aim is to rule the rivals out, and without one to raise the best mean. `level` is the
    variance of an unknown shift that the planned observations will all share. Candidates that are
    `avoided` are never chosen.
    """
    gaps = margin + np.maximum(belief.means[0] - belief.means[rivals], 0)
    before = _differences(belief, rivals)[1]
    belief.expect(pending)
    links, spreads = _differences(belief, rivals)
    belief.covariance = belief.covariance + level
    variances, noise = belief.covariance.diagonal().copy(), belief.noise / visits
    known, busy = known.copy(), pending > 0
    updates, chosen = np.zeros((length, len(known))), []
    for entry in range(length):
        totals = np.maximum(variances, 0) + noise
        lowered = links**2 / totals
        if margin:
            threats = gaps**2 * (1 / before - 1 / spreads) / 2
            scores = np.log(np.exp(threats - threats.max()) / spreads @ lowered + 1e-300)
        else:
            scores = log_improvement(gaps[:, None], np.sqrt(lowered) + 1e-30).max(axis=0)
        scores -= np.log(CROWDING) * busy * (visits == 1)
        room = 1 - points / MOST_PROPOSED
        scores[~known] -= np.log(REUSE / room) if room > 0 else np.inf
        pick = int(np.where(avoided, -np.inf, scores).argmax())
        root = np.sqrt(totals[pick])
        updates[entry] = (belief.covariance[pick] - updates[:entry, pick] @ updates[:entry]) / root
        variances -= updates[entry] ** 2
        spreads = np.maximum(spreads - lowered[:, pick], 1e-9 * before)
        links -= np.outer(links[:, pick] / root, updates[entry])
        points += not known[pick]
        known[pick] = busy[pick] = True
        chosen.append(pick)
    return chosen


def most_promising(belief: Belief) -> Array:
    """The rivals of a search with no margin: the candidates with most to gain on the leader."""
    others = np.arange(1, len(belief.means))
    sds = np.sqrt(_differences(belief, others)[1])
    return others[
        np.argsort(-log_improvement(belief.means[0] - belief.means[1:], sds))[: 2 * RIVALS]
    ]


def _differences(belief: Belief, rivals: Array) -> tuple[Array, Array]:
    """Each rival's difference from the leader: its covariance with each candidate, and variance."""
    links = belief.covariance[rivals] - belief.covariance[0]
    spreads = links[np.arange(len(rivals)), rivals] - links[:, 0]
    return links, np.maximum(spreads, 1e-12 * belief.noise)
