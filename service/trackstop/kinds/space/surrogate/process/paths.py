"""Whole functions drawn from the posterior, which can be evaluated anywhere.

A path is a draw from the prior, made of random waves, plus the posterior mean of what that draw
leaves unexplained in the data.
"""

from math import gamma

import numpy as np

from trackstop.kinds.space.surrogate.process.posterior import (
    Posterior,
    distances,
    matern,
    matern_slope,
)
from trackstop.stats.numerics.arrays import Array

WAVES = 256


def waves(random: np.random.Generator, columns: int) -> tuple[Array, Array]:
    """Frequencies and their sizes, whose covariance is on average that of the kernel.

    The kernel's frequencies are normal over the root of a χ² with 5 degrees of freedom. What
    stays uncertain after many observations is in the short waves, so these are drawn more often
    than that, and made smaller to match.
    """
    squares = -4 * np.log1p(-(np.arange(WAVES) + random.uniform(1e-6, 1, WAVES)) / WAVES)
    density = squares**1.5 * np.exp(-squares / 2) / (2**2.5 * gamma(2.5))
    sizes = np.sqrt(density / (np.exp(-squares / 4) / 4) / WAVES)
    return random.normal(size=(columns, WAVES)) / np.sqrt(squares), sizes


class Paths:
    def __init__(self, posterior: Posterior, random: np.random.Generator, count: int) -> None:
        self._posterior = posterior
        frequencies, sizes = waves(random, len(posterior.stretch))
        # Single precision makes the sines several times quicker. The update sees the same ones.
        self._frequencies = frequencies.astype(np.float32)
        heights = posterior.kernel.amplitude * sizes * random.normal(size=(2, count, WAVES))
        self._of_cosines, self._of_sines = heights.astype(np.float32)
        noise = np.sqrt(posterior.noises)[:, None] * random.normal(
            size=(len(posterior.noises), count)
        )
        if (shared := posterior.sample.shared) is not None:
            noise += shared @ random.normal(size=(shared.shape[1], count))
        unexplained = posterior.sample.values[:, None] - self._prior(posterior.places) - noise
        self._constants, weights = posterior.solve(unexplained)
        self._weights = np.ascontiguousarray(posterior.variance * weights.T)

    def _prior(self, places: Array) -> Array:
        angles = places.astype(np.float32) @ self._frequencies
        return np.cos(angles) @ self._of_cosines.T + np.sin(angles) @ self._of_sines.T

    def everywhere(self, rows: Array) -> Array:
        """Every path at every row, shaped (rows, paths)."""
        places = self._posterior.placed(rows)
        update = matern(distances(places, self._posterior.places)) @ self._weights.T
        return self._prior(places) + update + self._constants

    def along(self, paths: Array, rows: Array) -> tuple[Array, Array]:
        """Each of these paths at its own row: the values, and their slopes along the ranges."""
        posterior = self._posterior
        places = posterior.placed(rows)
        angles = places.astype(np.float32) @ self._frequencies
        cosines, sines = np.cos(angles), np.sin(angles)
        of_cosines, of_sines = self._of_cosines[paths], self._of_sines[paths]
        values, slopes = _weighted(posterior, places, self._weights[paths])
        values += (of_cosines * cosines + of_sines * sines).sum(axis=1) + self._constants[paths]
        slopes += (of_sines * cosines - of_cosines * sines) @ self._frequencies.T
        return values, _along_ranges(posterior, slopes)


def mean_and_slope(posterior: Posterior, rows: Array) -> tuple[Array, Array]:
    weights = posterior.variance * posterior.weights
    values, slopes = _weighted(posterior, posterior.placed(rows), weights)
    return posterior.constant + values, _along_ranges(posterior, slopes)


def _weighted(posterior: Posterior, places: Array, weights: Array) -> tuple[Array, Array]:
    gaps = distances(places, posterior.places)
    pulls = matern_slope(gaps) * weights
    slopes = pulls @ posterior.places - pulls.sum(axis=1)[:, None] * places
    return (matern(gaps) * weights).sum(axis=1), slopes


def _along_ranges(posterior: Posterior, slopes: Array) -> Array:
    ranges = posterior.sample.space.ranges
    result = np.zeros((len(slopes), len(ranges)))
    result[:, ranges] = (slopes * posterior.stretch)[:, : ranges.sum()]
    return result
