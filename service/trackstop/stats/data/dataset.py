"""One measure under one reading of the table, in the form that the stopping rules weigh."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from trackstop.stats.covariates.pairs import Pairs
from trackstop.stats.data.table import Shapes
from trackstop.stats.data.totals import Totals
from trackstop.stats.numerics.arrays import Array, Bundle

PILOT_SIZE = 6


@dataclass(frozen=True)
class Scale(Bundle):
    """Where the rewards lie and how widely they spread, shaped (runs,)."""

    centre: Array
    spread: Array


@dataclass(frozen=True)
class Pilot(Bundle):
    """A scale taken from the first observations, and the data that followed them.

    Bets may not depend on the data that they are placed on, so only `rest` is evidence. It is
    empty until the pilot is complete.
    """

    scale: Scale
    rest: Totals


@dataclass(frozen=True)
class Prediction(Bundle):
    """The rewards as they came, and the lines that predicted them, shaped (runs, rounds, arms)."""

    rewards: Totals
    pairs: Pairs
    slopes: Array
    pivots: Array


@dataclass(frozen=True)
class Draws(Bundle):
    """Outcomes by the round whose weights assigned them, for bets on the random assignment.

    `weights` and `totals` are shaped (runs, rounds, arms). `centres`, shaped (runs, rounds), is
    the level of the rewards known when the round opened, or NaN if none was known.
    """

    weights: Array
    centres: Array
    totals: Totals
    reach: Array | None = None
    """With a covariate, the totals are of each reward less its predicted distance from the centre.
    This is how far a prediction can lie below and above the centre, shaped (runs, rounds, 2)."""
    prediction: Prediction | None = None
    """With a covariate: what the totals were made from."""

    def in_pairs(self, first: int, seconds: Array) -> "Draws":
        """One run as many, each of which has two arms: the `first`, and one of the `seconds`."""
        arms, shape = np.stack([0 * seconds + first, seconds], axis=1), self.weights.shape[1:]

        def pair(values: Array) -> Array:
            return np.broadcast_to(values[0], shape)[:, arms].transpose(1, 0, 2)

        return Draws(
            pair(self.weights),
            self.centres[0 * seconds],
            self.totals.mapped(pair),
            None if self.reach is None else self.reach[0 * seconds],
            self.prediction and self.prediction.mapped(pair),
        )

    def scaled(self, factors: Array) -> Self:
        """As if each reward had been multiplied by its arm's factor. Its prediction is not."""
        if (made := self.prediction) is None:
            return replace(self, totals=self.totals.scaled(factors))
        known = made.pairs
        pairs = Pairs(known.covariates, known.rewards.scaled(factors), known.covariances * factors)
        totals = pairs.residuals(made.rewards.scaled(factors), made.slopes, made.pivots)
        return replace(self, totals=totals, prediction=None)


@dataclass(frozen=True)
class Adjustment(Bundle):
    """What a covariate makes of the rewards."""

    cells: Totals
    """Each round's totals, of each reward less what its covariate predicts."""
    shifts: Array
    """What that adds to each arm's mean."""
    gain: Array
    """How many times smaller it makes each run's variance."""


@dataclass(frozen=True)
class Dataset(Bundle):
    totals: Totals
    """Shaped (runs, arms)."""
    pilot: Pilot | None = None
    draws: Draws | None = None
    cells: Totals | None = None
    """Shaped (runs, rounds, arms). A plan, which imagines only totals, has none."""
    drawn: Array | None = None
    """Shaped (runs, rounds): whether the service itself assigned the round's units."""
    shapes: Shapes | None = None
    adjustment: Adjustment | None = None

    @property
    def by_round(self) -> Totals:
        return self.cells or self.totals[:, None]

    @property
    def compared(self) -> Totals:
        """The cells in which arms are compared: with a covariate's prediction taken out."""
        return self.adjustment.cells if self.adjustment else self.by_round
