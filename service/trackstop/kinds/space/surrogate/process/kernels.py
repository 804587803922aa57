"""The prior over kernels, and draws from their posterior.

A kernel is handled as the logarithms of its length scales, its amplitude and its noise. Scoring
finds the posterior's mode and curvature. These only shape the proposals of a Metropolis chain,
whose states are the draws.
"""

import numpy as np

from trackstop.kinds.space.surrogate.process.posterior import (
    Kernel,
    Posterior,
    distances,
    matern,
    matern_slope,
)
from trackstop.kinds.space.surrogate.process.sample import Sample
from trackstop.kinds.space.surrogate.space.space import Space
from trackstop.stats.numerics.arrays import Array

# The median length scale of one range. Distances grow with the root of the parameters, and so
# does this. The logarithms have a shared and an own deviation.
LENGTH, CHOICE_LENGTH = 0.25, 1.0
SHARED_SD, OWN_SD = 0.5, 0.65
# The log amplitude's prior is flat from this many ε upward. Without that wall, data that look
# level at first would be proof enough that the function is.
AMPLITUDE_IN_MARGINS = 5
# Further walls, as multiples of the sample's spread, and how soft they all are.
AMPLITUDES, NOISES, WALL_SD = (0.3, 30.0), (1e-4, 1.5), 0.5
# The log noise's prior leans upward, since few points can always be fitted with no noise at all.
NOISE_SLOPE = 0.5

MOST_SCORINGS = 25
PROPOSAL_DEGREES = 6


def length_prior(space: Space) -> tuple[Array, Array]:
    """The mean and covariance of the log length scales."""
    count = len(space.parameters)
    medians = np.where(space.ranges, LENGTH * np.sqrt(count), CHOICE_LENGTH)
    return np.log(medians), SHARED_SD**2 + OWN_SD**2 * np.eye(count)


class Chain:
    def __init__(self, sample: Sample, random: np.random.Generator, hint: Array | None) -> None:
        """`hint` is a kernel that suited earlier data."""
        self._sample, self._random = sample, random
        self._medians, covariance = length_prior(sample.space)
        self._length_precision = np.linalg.inv(covariance)
        least = AMPLITUDE_IN_MARGINS * sample.margin or AMPLITUDES[0]
        self._lows = np.log([least, NOISES[0]])
        self._highs = np.log([max(AMPLITUDES[1], 10 * least), NOISES[1]])
        # A known noise is not drawn, so the chain's vectors end with the amplitude.
        self._size = len(self._medians) + 1 + (sample.noise is None)
        noise = np.sqrt(sample.scatter / sample.repeats) if sample.repeats else 0.3
        usual = np.array([*self._medians, np.log(max(least, 1)), np.log(max(noise, 0.01))])
        starts = [usual] if hint is None else [usual, np.clip(hint, -25, 25)]
        self._state = max((self._visit(each[: self._size]) for each in starts), key=_density)
        self._mode, self._shape = self._climb()
        self._best = self._state

    @property
    def best(self) -> Posterior:
        """The most probable kernel that has been seen."""
        return self._best[2]

    def draw(self, count: int, steps: int) -> list[Posterior]:
        """The chain's state after every `steps` steps."""
        draws = []
        for _ in range(count):
            for _ in range(steps):
                self._step()
            draws.append(self._state[2])
        return draws

    def _step(self) -> None:
        """Mostly a fresh draw around the mode, and otherwise a short or a long random step."""
        random, (density, logs, _) = self._random, self._state
        move, kind = self._shape @ random.normal(size=self._size), random.random()
        if kind < 0.6:
            proposed = self._mode + move / np.sqrt(
                random.chisquare(PROPOSAL_DEGREES) / PROPOSAL_DEGREES
            )
            correction = self._proposal(logs) - self._proposal(proposed)
        else:
            reach = (2.4 if kind < 0.9 else 6) / np.sqrt(self._size)
            proposed, correction = logs + reach * move, 0.0
        if np.abs(proposed - self._mode).max() > 12:
            return
        state = self._visit(proposed)
        if state[0] - density + correction > -random.exponential():
            self._state = state
            self._best = max(self._best, state, key=_density)

    def _proposal(self, logs: Array) -> float:
        white = np.linalg.solve(self._shape, logs - self._mode)
        return float(
            -(PROPOSAL_DEGREES + self._size) / 2 * np.log1p(white @ white / PROPOSAL_DEGREES)
        )

    def _visit(self, logs: Array) -> tuple[float, Array, Posterior]:
        noise = self._sample.noise
        whole = logs if noise is None else np.append(logs, np.log(noise))
        posterior = Posterior(self._sample, Kernel.of(whole))
        return posterior.log_likelihood + self._prior(logs)[0], logs, posterior

    def _prior(self, logs: Array) -> tuple[float, Array, Array]:
        """The log density, its gradient, and how far each scale lies beyond its walls."""
        count = len(self._medians)
        offsets, scales = logs[:count] - self._medians, logs[count:]
        pull, used = self._length_precision @ offsets, slice(len(scales))
        beyond = (scales - np.clip(scales, self._lows[used], self._highs[used])) / WALL_SD
        slopes = np.array([0, NOISE_SLOPE])[used]
        density = slopes @ scales - (offsets @ pull + beyond @ beyond) / 2
        return float(density), np.append(-pull, slopes - beyond / WALL_SD), beyond

    def _climb(self) -> tuple[Array, Array]:
        """Move to the mode. Give it, and a root of the covariance that its curvature suggests."""
        for _ in range(MOST_SCORINGS):
            density, logs, posterior = self._state
            gradient, information = _score(posterior, self._size)
            _, pull, beyond = self._prior(logs)
            count = len(self._medians)
            information[:count, :count] += self._length_precision
            information[count:, count:] += np.diag(np.where(beyond, WALL_SD**-2, 0.5))
            step = np.linalg.solve(information, gradient + pull)
            if step @ (gradient + pull) < 0.2:
                break
            step /= max(np.abs(step).max() / 1.5, 1)
            tried = (self._visit(logs + share * step) for share in (1, 0.3, 0.08))
            better = next((state for state in tried if state[0] > density), None)
            if better is None:
                break
            self._state = better
        curvatures, directions = np.linalg.eigh(information)
        return self._state[1], directions / np.sqrt(np.maximum(curvatures, 0.1))


def _density(state: tuple[float, Array, Posterior]) -> float:
    return state[0]


def _score(posterior: Posterior, size: int) -> tuple[Array, Array]:
    """The log likelihood's gradient, and its average information."""
    sample, places, weights = posterior.sample, posterior.places, posterior.weights
    level = posterior.whitener.T @ posterior.ones
    inverse = posterior.whitener.T @ posterior.whitener
    inverse -= np.outer(level, level / posterior.precision)
    surprise, gaps = np.outer(weights, weights) - inverse, distances(places, places)
    slope, covariance = posterior.variance * matern_slope(gaps), posterior.variance * matern(gaps)
    # By a log length, the covariance changes by slope × (xᵢ − xⱼ)², which is expanded here.
    both, squares = surprise * slope, places**2
    by_column = both.sum(axis=1) @ squares - np.einsum("ij,ij->j", places, both @ places)
    pushes = squares * (slope @ weights)[:, None] + slope @ (squares * weights[:, None])
    pushes -= 2 * places * (slope @ (places * weights[:, None]))
    owners = np.eye(len(sample.space.parameters))[sample.space.owners]
    by_noise = surprise.diagonal() @ posterior.noises
    by_noise += sample.scatter / posterior.kernel.noise**2 - sample.repeats
    gradient = np.array([*(by_column @ owners), np.vdot(surprise, covariance), by_noise])
    pushes = np.column_stack(
        [pushes @ owners, 2 * covariance @ weights, 2 * posterior.noises * weights]
    )
    information = pushes.T @ inverse @ pushes / 2
    information[-1, -1] += 2 * sample.repeats
    return gradient[:size], information[:size, :size]
