"""The data that a look at an experiment may use."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from trackstop.stats.data.blocks import Blocks
from trackstop.stats.data.totals import Totals
from trackstop.stats.numerics.arrays import Array, Bundle, stacked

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
    reach: Array | None = None
    """With a covariate, the totals are of each reward less its predicted distance from the centre.
    This is how far a prediction can lie below and above the centre, shaped (runs, rounds, 2)."""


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
    waiting: Array
    """Whether it is too early for any claim to pass, whatever the evidence."""

    @classmethod
    def none(cls, runs: int, arms: int, accepted: int = 0) -> "Remarks":
        nothing = np.zeros(runs, dtype=int)
        return cls(nothing, nothing + accepted, nothing, np.zeros((runs, arms)), nothing > 0)


@dataclass(frozen=True)
class Adjustment(Bundle):
    """What a covariate makes of the rewards."""

    blocks: Totals
    """The blocks' totals, of each reward less what its covariate predicts."""
    shifts: Array
    """What that adds to each arm's mean."""
    gain: Array
    """How many times smaller it makes each run's variance."""
    unbalanced: Array
    """The runs whose arms differ in the covariate, which is then left out."""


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
    adjustment: Adjustment | None = None
    guards: tuple["Dataset", ...] = ()
    """The data of each guardrail's metric."""

    @property
    def accepted(self) -> Array:
        return 0 if self.remarks is None else self.remarks.accepted

    @property
    def waiting(self) -> Array:
        return False if self.remarks is None else self.remarks.waiting

    def blocks(self, runs: Array) -> Blocks:
        return self.fetch_blocks(runs) if self.fetch_blocks else Blocks.whole(self.totals[runs])

    def adjusted_blocks(self, runs: Array) -> Blocks:
        """The blocks in which arms are compared."""
        blocks = self.blocks(runs)
        return replace(blocks, totals=self.adjustment.blocks[runs]) if self.adjustment else blocks

    def without(self, arms: Array) -> "Dataset":
        """As if these arms, a mask that all runs share, had never been drawn."""
        if not arms.any():
            return self

        def cleared(values: Array) -> Array:
            return np.where(arms, 0.0, values)

        pilot, rounds, remarks = self.pilot, self.rounds, self.remarks
        if rounds is not None:
            weights, totals = cleared(rounds.weights), rounds.totals.without(arms)
            rounds = replace(rounds, weights=weights, totals=totals)
        return replace(
            self,
            totals=self.totals.without(arms),
            pilot=pilot and replace(pilot, rest=pilot.rest.without(arms)),
            rounds=rounds,
            shapes=self.shapes and self.shapes.mapped(cleared),
            remarks=remarks and replace(remarks, rounding=cleared(remarks.rounding)),
            fetch_blocks=lambda runs: self.blocks(runs).mapped(cleared),
        )


def stacked_data(datasets: Sequence[Dataset]) -> Dataset:
    """Datasets of one run each, as the runs of one."""

    def fetch(runs: Array) -> Blocks:
        first = np.zeros(1, dtype=int)
        return Blocks.stacked([datasets[run].blocks(first) for run in runs])

    whole = stacked([replace(each, fetch_blocks=None) for each in datasets])
    return replace(whole, fetch_blocks=fetch)
