"""The stop under the model: is the posterior probability of a wrong answer at most δ?

It is estimated from paths. A few, on the candidates alone, can only understate it, and so can
rule a stop out. To confirm one, each of many paths is searched over the whole space.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy.special import logsumexp

from trackstop.kinds.space.surrogate.process.paths import Paths
from trackstop.kinds.space.surrogate.process.posterior import JITTER, Posterior, factored
from trackstop.kinds.space.surrogate.search.ascent import ascend
from trackstop.kinds.space.surrogate.search.candidates import around
from trackstop.stats.numerics.arrays import Array

# Of δ, this share bounds the posterior probability. The rest pays for the Monte Carlo error.
MODEL_SHARE = 0.9
SCREENING_PATHS = 48
# Up to this size a path is drawn at every point, and otherwise searched.
WHOLE_GRID = 640
# The most paths for one attempt, times δ.
GRID_PATHS, SEARCHED_PATHS = 600, 120
LARGEST_BATCH = 256
FAR_STARTS, NEAR_STARTS, CLIMBS, STEPS = 192, 256, 4, 8
# The bets are that the probability is really these shares of its bound.
ALTERNATIVES = np.array([0.05, 0.3, 0.5, 0.7, 0.82])

Search: TypeAlias = Callable[[int], tuple[Array, Array]]
"""Draws paths. Gives how far each one's maximum is above the leader's value, and where."""


class Attempt(NamedTuple):
    passed: bool
    risk: float
    rivals: Array
    """The maxima of paths on which the leader was wrong."""


def on_rows(
    posterior: Posterior, joint: tuple[Array, Array], random: np.random.Generator
) -> Search:
    """Exact paths on some rows, of which the leader is the first. Maxima are positions."""
    means, covariance = joint
    factor, _ = factored(covariance.copy(), 10 * JITTER * posterior.variance)
    leads, factor = means - means[0], (factor - factor[0]).T

    def search(count: int) -> tuple[Array, Array]:
        paths = leads + random.standard_normal((count, len(means)), dtype=np.float32) @ factor
        return paths.max(axis=1), paths.argmax(axis=1)

    return search


def searcher(posterior: Posterior, candidates: Array, random: np.random.Generator) -> Search:
    """Paths over the whole space. The leader is the first candidate, and maxima are rows."""
    space = posterior.sample.space
    if space.size > WHOLE_GRID:
        return partial(_climbed, posterior, candidates, random)
    rows = np.vstack([candidates[0], space.grid()])
    exact = on_rows(posterior, posterior.joint(rows), random)

    def search(count: int) -> tuple[Array, Array]:
        regrets, positions = exact(count)
        return regrets, rows[positions]

    return search


def _climbed(
    posterior: Posterior, candidates: Array, random: np.random.Generator, count: int
) -> tuple[Array, Array]:
    """Each path climbs from its best start in each of several regions."""
    space, lengths = posterior.sample.space, posterior.kernel.lengths
    paths, size = Paths(posterior, random, count), len(lengths)
    # Maxima are often on the boundary, where uniform points never lie.
    far = space.at(np.clip(random.uniform(-0.1, 1.1, (FAR_STARTS * min(size, 8), size)), 0, 1))
    near = around(space, candidates, lengths, random, min(NEAR_STARTS, 64 * size))
    rows = np.vstack([candidates, near, far])
    values, places = paths.everywhere(rows).T.copy(), posterior.placed(rows)
    at_leader, starts, squares = values[:, 0].copy(), [], (places**2).sum(axis=1)
    for _ in range(climbs := min(size + 1, CLIMBS + size // 4)):
        starts.append(best := values.argmax(axis=1))
        values[squares + squares[best, None] - 2 * places[best] @ places.T < 1] = -np.inf
    heights = partial(paths.along, np.tile(np.arange(count), climbs))
    tops, peaks = ascend(space, heights, rows[np.concatenate(starts)], lengths, STEPS + size)
    highest = peaks.reshape(climbs, count).argmax(axis=0) * count + np.arange(count)
    return peaks[highest] - at_leader, tops[highest]


def most_paths(posterior: Posterior, delta: float) -> int:
    return int(
        (GRID_PATHS if posterior.sample.space.size <= WHOLE_GRID else SEARCHED_PATHS) / delta
    )


def level(delta: float, attempt: int) -> float:
    """The log evidence that an attempt needs. The chances of all attempts sum to their share."""
    return float(np.log(attempt * (attempt + 1) / ((1 - MODEL_SHARE) * delta)))


def log_evidence(wrong: float, paths: float, delta: float) -> float:
    """The log evidence that the probability of a wrong answer is below its bound. It is a mixture
    of likelihood ratios, so it may be read after every batch of paths."""
    bound = MODEL_SHARE * delta
    rights = np.log1p(-ALTERNATIVES * bound) - np.log1p(-bound)
    ratios = wrong * np.log(ALTERNATIVES) + (paths - wrong) * rights
    return float(logsumexp(ratios) - np.log(len(ratios)))


def could_pass(risk: float, most: int, delta: float, attempt: int) -> bool:
    return log_evidence(risk * most, most, delta) >= level(delta, attempt)


def confirm(
    posteriors: Sequence[Posterior],
    candidates: Array,
    delta: float,
    attempt: int,
    random: np.random.Generator,
) -> Attempt:
    """Draw equally many paths from each kernel, in batches, until the question is settled."""
    margin, most = posteriors[0].sample.margin, most_paths(posteriors[0], delta)
    searches = {each: searcher(each, candidates, random) for each in dict.fromkeys(posteriors)}
    rivals, wrong, drawn, batch = [], 0, 0, int(np.ceil(20 / delta / len(posteriors)))
    while True:
        for posterior, search in searches.items():
            wanted = batch * posteriors.count(posterior)
            for start in range(0, wanted, LARGEST_BATCH):
                regrets, rows = search(min(LARGEST_BATCH, wanted - start))
                rivals.append(rows[regrets > margin])
                wrong += len(rivals[-1])
        drawn += batch * len(posteriors)
        passed = log_evidence(wrong, drawn, delta) >= level(delta, attempt)
        hopeful = max(wrong - np.sqrt(wrong) / 2, 0) / drawn
        if passed or drawn >= most or not could_pass(hopeful, most, delta, attempt):
            return Attempt(passed, wrong / drawn, random.permutation(np.vstack(rivals)))
        batch = max(min(drawn, most - drawn) // len(posteriors), 1)
