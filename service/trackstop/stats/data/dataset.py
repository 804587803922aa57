"""One measure under one reading of the table, in the form that the stopping rules weigh."""

from dataclasses import dataclass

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
