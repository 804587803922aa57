"""The data that a look at an experiment may use."""

from dataclasses import dataclass

from trackstop.core.data.totals import Totals
from trackstop.core.numerics.arrays import Array, Bundle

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
class Rounds(Bundle):
    """Outcomes by the round that assigned them, for a complete prefix of the assignments.

    `weights` and `totals` are shaped (runs, rounds, arms). `centres`, shaped (runs, rounds), is
    the level of the rewards known when the round opened, or NaN if none was known.
    """

    weights: Array
    centres: Array
    totals: Totals


@dataclass(frozen=True)
class Dataset(Bundle):
    totals: Totals
    pilot: Pilot | None = None
    rounds: Rounds | None = None
