"""The data that a look at an experiment may use."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from trackstop.core.data.blocks import Blocks
from trackstop.core.data.totals import Totals
from trackstop.core.numerics.arrays import Array, Bundle, stacked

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
class Shapes(Bundle):
    """Of the rewards that came one by one, shaped (runs, arms)."""

    counts: Array
    zeros: Array
    skews: Array
    summed: Array
    """How many others came as totals, whose shape cannot be seen."""


@dataclass(frozen=True)
class Remarks(Bundle):
    """What the service knows of each run's data, beyond their totals."""

    doubts: Array
    """Those that the way in which the data were sent has raised."""
    accepted: Array
    """Those that an admin has accepted."""
    snapshots: Array
    """How many snapshots of totals to date have been put."""
    rounding: Array
    """How far each arm's sum may be off because it was sent as a rounded mean."""

    @classmethod
    def none(cls, runs: int, arms: int, accepted: int = 0) -> "Remarks":
        nothing = np.zeros(runs, dtype=int)
        return cls(nothing, nothing + accepted, nothing, np.zeros((runs, arms)))


@dataclass(frozen=True)
class Dataset(Bundle):
    totals: Totals
    pilot: Pilot | None = None
    rounds: Rounds | None = None
    shapes: Shapes | None = None
    """None where nothing speaks against symmetric rewards."""
    remarks: Remarks | None = None
    fetch_blocks: Callable[[Array], Blocks] | None = None
    """The blocks of the given runs. They are large, and most looks need none."""

    def blocks(self, runs: Array) -> Blocks:
        return self.fetch_blocks(runs) if self.fetch_blocks else Blocks.whole(self.totals[runs])


def stacked_data(datasets: Sequence[Dataset]) -> Dataset:
    """Datasets of one run each, as the runs of one."""

    def fetch(runs: Array) -> Blocks:
        found = [datasets[run].blocks(np.zeros(1, dtype=int)) for run in runs]
        most = max(each.assigned.shape[1] for each in found)
        padded: list[Blocks] = [each.padded(most) for each in found]
        return stacked(padded)

    whole = stacked([replace(each, fetch_blocks=None) for each in datasets])
    return replace(whole, fetch_blocks=fetch)
