"""A Gaussian process with a Matérn 5/2 kernel and a flat prior on its constant, given a sample."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack

from trackstop.kinds.space.surrogate.process.sample import Sample
from trackstop.stats.numerics.arrays import Array

ROOT_5 = 5**0.5
# Added to a matrix's diagonal, as a share of the kernel's variance, so that it can be factored.
JITTER = 1e-11


class Kernel(NamedTuple):
    lengths: Array
    amplitude: float
    noise: float

    @classmethod
    def of(cls, logs: Array) -> "Kernel":
        values = np.exp(logs)
        return cls(values[:-2], float(values[-2]), float(values[-1]))


def distances(first: Array, second: Array) -> Array:
    squares = first @ (-2 * second.T)
    squares += np.einsum("ij,ij->i", first, first)[:, None]
    squares += np.einsum("ij,ij->i", second, second)
    return np.sqrt(np.abs(squares, out=squares), out=squares)


def matern(gaps: Array) -> Array:
    """The correlation at distances that have been multiplied by √5."""
    result = gaps / 3
    result += 1
    result *= gaps
    result += 1
    result *= np.exp(-gaps)
    return result


def matern_slope(gaps: Array) -> Array:
    """Minus the correlation's derivative, over the distance."""
    return (1 + gaps) * np.exp(-gaps) / 3


def factored(matrix: Array, jitter: float) -> tuple[Array, float]:
    """The lower Cholesky factor, and the jitter that it took. The matrix is changed."""
    diagonal = matrix.diagonal().copy()
    for _ in range(16):
        np.fill_diagonal(matrix, diagonal + jitter)
        factor, failed = lapack.dpotrf(matrix.T, lower=True)
        if not failed:
            return factor, jitter
        jitter = max(10 * jitter, JITTER * diagonal.max())
    raise ArithmeticError("a covariance matrix cannot be factored")


class Posterior:
    def __init__(self, sample: Sample, kernel: Kernel, jitter: float = JITTER) -> None:
        self.sample, self.kernel, self.variance = sample, kernel, kernel.amplitude**2
        self.stretch = ROOT_5 / kernel.lengths[sample.space.owners]
        self.places = self.placed(sample.rows)
        self.noises = kernel.noise**2 * sample.ratios / sample.counts
        matrix = self.prior(self.places, self.places)
        np.fill_diagonal(matrix, self.variance + self.noises)
        if sample.shared is not None:
            matrix += sample.shared @ sample.shared.T
        self.factor, self.jitter = factored(matrix, jitter * self.variance)
        self.ones = blas.dtrsv(self.factor, np.ones(len(matrix)), lower=True)
        values = blas.dtrsv(self.factor, sample.values, lower=True)
        self.precision = float(self.ones @ self.ones)
        """The posterior precision of the constant."""
        self.constant = float(self.ones @ values) / self.precision
        self.residuals = values - self.constant * self.ones

    def placed(self, rows: Array) -> Array:
        """Rows in the coordinates in which the kernel is round."""
        return (self.sample.space.embedded(rows) - 0.5) * self.stretch

    def prior(self, first: Array, second: Array) -> Array:
        covariance = matern(distances(first, second))
        covariance *= self.variance
        return covariance

    @property
    def misfit(self) -> float:
        """The least, over all functions, of the squared norm plus the squared scaled errors."""
        return float(self.residuals @ self.residuals)

    @property
    def log_determinant(self) -> float:
        """The log determinant of the values' covariance, plus the log precision of the constant."""
        return float(2 * np.log(self.factor.diagonal()).sum() + np.log(self.precision))

    @property
    def log_likelihood(self) -> float:
        sample, noise = self.sample, self.kernel.noise
        total = self.misfit + self.log_determinant
        if sample.noise is None:
            total += 2 * sample.repeats * np.log(noise) + sample.scatter / noise**2
        return -total / 2

    @cached_property
    def weights(self) -> Array:
        """The mean is the constant plus these multiples of the kernel at the sample's points."""
        return blas.dtrsv(self.factor, self.residuals, lower=True, trans=1)

    @property
    def fitted(self) -> Array:
        """The mean at the sample's own points."""
        shared, errors = self.sample.shared, self.noises * self.weights
        if shared is not None:
            errors += shared @ (self.weights @ shared)
        return self.sample.values - errors

    @cached_property
    def whitener(self) -> Array:
        """The factor's inverse. Multiplying by it is several times quicker than solving."""
        return lapack.dtrtri(self.factor, lower=True)[0]

    def solve(self, values: Array) -> tuple[Array, Array]:
        """The constant and the weights of the mean that each column of values would give."""
        white = self.whitener @ values
        constants = self.ones @ white / self.precision
        return constants, self.whitener.T @ (white - np.outer(self.ones, constants))

    def mean(self, rows: Array) -> Array:
        return self.constant + self.prior(self.placed(rows), self.places) @ self.weights

    def _parts(self, rows: Array) -> tuple[Array, Array, Array, Array]:
        places = self.placed(rows)
        white = self.prior(places, self.places) @ self.whitener.T
        unexplained = (1 - white @ self.ones) / np.sqrt(self.precision)
        return places, white, unexplained, self.constant + white @ self.residuals

    def marginal(self, rows: Array) -> tuple[Array, Array]:
        """Each row's mean and variance."""
        _, white, unexplained, means = self._parts(rows)
        variances = self.variance - np.einsum("ij,ij->i", white, white) + unexplained**2
        return means, np.maximum(variances, 0)

    def joint(self, rows: Array) -> tuple[Array, Array]:
        """The rows' means and covariance."""
        places, white, unexplained, means = self._parts(rows)
        covariance = self.prior(places, places)
        covariance -= white @ white.T
        covariance += np.outer(unexplained, unexplained)
        return means, covariance

    def against(self, leader: Array, rows: Array) -> tuple[Array, Array]:
        """The mean and standard deviation of each row's value less the leader's."""
        places, white, unexplained, means = self._parts(np.vstack([leader, rows]))
        white = white[1:] - white[0]
        variances = 2 * (self.variance - self.prior(places[:1], places[1:])[0])
        variances += (unexplained[1:] - unexplained[0]) ** 2 - np.einsum("ij,ij->i", white, white)
        return means[1:] - means[0], np.sqrt(np.maximum(variances, 0) + JITTER * self.variance)
