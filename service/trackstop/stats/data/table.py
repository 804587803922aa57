"""The table that a look reads: what is known of each arm in each round, as floats.

The service fills it for one run from its exact sums, and the simulator for thousands of runs.
Unless a field says otherwise, its arrays are shaped (runs, rounds, arms), oldest round first.
"""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any, NamedTuple, Self

import numpy as np

from trackstop.stats.covariates.pairs import Pairs
from trackstop.stats.data.crossing import Crossing
from trackstop.stats.data.totals import Totals
from trackstop.stats.numerics.arrays import Array, Bundle

# A round ends when it holds this share of all the units before it. So that the table stays small,
# the share is at least one part in so many for each arm.
ROUND_GROWTH = 0.1
ARMS_FOR_DOUBLING = 20_000
# A round has room for this many units of each arm. Among hundreds of arms, it has the fewer.
UNITS_PER_ARM, FEWEST_UNITS_PER_ARM, FEW_UNITS = 40, 2, 1000


def round_size(arms: int, before: Array) -> Array:
    """The units after which a round ends, if it opened when there were so many `before` it."""
    least = max(min(UNITS_PER_ARM * arms, FEW_UNITS), FEWEST_UNITS_PER_ARM * arms)
    return np.maximum(max(ROUND_GROWTH, arms / ARMS_FOR_DOUBLING) * before, least)


class Source(IntEnum):
    """How a round's units came to their arms. The values are stored, so they never change."""

    DRAWN = 0
    """The service assigned them."""
    PILOT = 1
    """The first rewards, which set the scale of the bets and are no evidence for them."""
    BY_ARM = 2
    """A stretch of outcomes that named only their arm."""
    TOTALS = 3
    """A file, or what one version of a summary's key has added."""


@dataclass(frozen=True)
class Rounds(Bundle):
    source: Array
    """Shaped (runs, rounds)."""
    weights: Array
    """The recorded chance of each arm. All are 0 in a round whose weights are not known."""
    lines: Array
    """What was predicted when the round opened, shaped (runs, rounds, 3): the level of the
    rewards, or NaN; the covariate's slope; and the covariate at which the level holds."""
    units: Array
    """The units that should have an outcome. Those whose window is still open are left out."""
    settled: Array
    """Shaped (runs, rounds): whether the time for the round's outcomes has run out."""
    times: Array | None = None
    """The first and last arrival of the units that count, in seconds, shaped (runs, rounds, 2).
    They are NaN in an empty round. The simulator has no clock, and gives None."""

    @property
    def weighted(self) -> Array:
        """Shaped (runs, rounds): whether the round's arms were drawn from recorded weights."""
        return self.weights.any(axis=2)


@dataclass(frozen=True)
class Shapes(Bundle):
    """The shape of the values that came one by one, in arrays of (runs, arms)."""

    counts: Array
    zeros: Array
    skews: Array
    summed: Array
    """How many other values came as totals, whose shape cannot be seen."""


_BY_CELL = (
    *("cells", "pairs", "as_posted", "switched", "unlinked", "with_excluded"),
    *("pairs_as_posted", "pairs_unlinked"),
    *("unclosed", "sent", "missing", "arrivals", "parts", "of_disabled"),
)


@dataclass(frozen=True)
class RatioParts(Bundle):
    """A ratio's cells. The `rewards` are its numerator, and the `covariates` its denominator."""

    counted: Pairs
    switched: Pairs
    """With the rest, as in a `Measure`."""
    as_posted: Pairs
    unlinked: Pairs
    with_excluded: Pairs


@dataclass(frozen=True)
class Measure(Bundle):
    """The values of the reward, or of one metric. A field is None where it does not apply."""

    cells: Totals
    totals: Totals
    """All the rounds together, shaped (runs, arms)."""
    extremes: Array
    """The least and the greatest value that came one by one, shaped (runs, 2), or NaN."""
    pairs: Pairs | None = None
    """For the reward of a design with a covariate: the units that have both."""
    shapes: Shapes | None = None
    defaults: Array | None = None
    """Shaped (runs, arms): the units that count as a window's default, for want of a value."""
    default: float | None = None
    """The value of a unit for which nothing was sent. A ratio has none."""
    as_posted: Totals | None = None
    """The cells as they would be if every refused or repeated post had counted."""
    switched: Totals | None = None
    """The part of the cells whose units were served another arm before their outcome counted."""
    unlinked: Totals | None = None
    """The cells without the events that reach their unit only through a later login."""
    pairs_as_posted: Pairs | None = None
    pairs_unlinked: Pairs | None = None
    """The `pairs` under those two readings, where they differ."""
    with_excluded: Totals | None = None
    """The cells as they would be if nobody had been excluded."""
    unclosed: Array | None = None
    """For a metric with a longer window than the reward's: the units for which it is still open."""
    sent: Array | None = None
    """If any unit counts as a window's default: the units that have a value of their own."""
    crossed: Array | None = None
    """Shaped (runs, arms): the share of each arm's outcomes whose units saw a second arm too.
    A warehouse says only how many did in all, so each arm's share is as if all were its own."""
    unheard: Array | None = None
    """Shaped (runs, arms): the share of each arm's outcomes that a restore may have lost."""
    rounding: Array | None = None
    """Shaped (runs, arms): how far each sum may be off, because it was sent as a rounded mean."""
    clipped: Array | None = None
    """Shaped (runs, arms): how many values lay above their range and count as its top."""

    # A reading of the table sets the fields below.
    missing: Array | None = None
    """The units that should have a value and have none."""
    slack: Array | None = None
    """Shaped (runs,): the amount by which every claim must hold beyond what it states."""
    dilution: Array | None = None
    """Shaped (runs, arms). A claim's margin loses the shares of both of its arms."""
    crossing: Crossing | None = None
    """What the people who saw a second arm take from a claim."""
    of_disabled: Totals | None = None
    """The cells of the disabled arms, which people from the other arms may have seen."""
    lawless: bool = False
    """Whether the values need not be of the declared family."""
    arrivals: Array | None = None
    """The counts in the rounds in which they came, if the cells have gathered them into fewer."""
    parts: RatioParts | None = None
    """For a ratio as it is stored, whose own cells are empty. A look gets it made linear."""

    @property
    def arrived(self) -> Array:
        return self.cells.counts if self.arrivals is None else self.arrivals

    @classmethod
    def empty(cls, runs: int, rounds: int, arms: int, *, paired: bool = False) -> Self:
        shape = runs, rounds, arms
        pairs = Pairs.empty(*shape)
        unseen = np.full((runs, 2), np.nan)
        return cls(
            Totals.empty(*shape), Totals.empty(runs, arms), unseen, (paired and pairs) or None
        )

    def holding(self, cells: Totals) -> Self:
        """The same measure with other cells."""
        return replace(self, cells=cells, totals=cells.over_rounds())

    def only(self, kept: Array) -> Self:
        """As if only these cells had any units. The mask broadcasts to (runs, rounds, arms)."""

        def masked(values: Array) -> Array:
            return np.where(kept, values, 0.0)

        changed = self.by_cell(masked)
        return changed.holding(changed.cells)

    def by_cell(self, change: Callable[[Array], Array]) -> Self:
        """With a change made to every array that has an entry for each cell."""
        parts = {name: part for name in _BY_CELL if (part := getattr(self, name)) is not None}
        changed: dict[str, Any] = {
            name: part.mapped(change) if isinstance(part, Bundle) else change(part)
            for name, part in parts.items()
        }
        return replace(self, **changed)


@dataclass(frozen=True)
class Certificates(Bundle):
    """The claims about one measure that had passed when the open round left their arm out."""

    answer: Array
    """The answer whose claims they are, shaped (runs, arms)."""
    evidence: Array
    """Each claim's log evidence at that time, or 0 if it has no certificate: (runs, claims)."""
    doubts: Array
    """Shaped (runs,): the verdict's `footing` at that time."""


class Report(NamedTuple):
    """What the sender said of one round of totals."""

    round: int
    """Its position in the table."""
    key: str
    """The summary's key, or the import's id."""
    final: bool
    split: Array | None
    """The shares that the sender meant the arms to have."""
    is_synced: bool = False
    """Whether a warehouse counted it. Such rounds hold every arm's units, and share none."""


class Origins(NamedTuple):
    """What the service knows of how one run's data were made. The simulator has none of it."""

    reports: list[Report]
    published: Array
    """The weights of every round that has been opened, shaped (rounds, arms)."""
    answered: Array
    """Each arm's assignments that are taken to be answered by totals or by outcomes by arm."""
    voided: Array
    """Each arm's void assignments."""
    is_fed: bool = False
    """Whether SDKs may have drawn the units, so that the service knows only of those they sent."""


@dataclass(frozen=True)
class Table(Bundle):
    rounds: Rounds
    measures: tuple[Measure, ...]
    """The reward, and then each guardrail."""
    disabled: Array
    """Shaped (runs, arms): the arms that an admin has taken out. Their data are ignored."""
    resting: Array
    """Shaped (runs, arms): the arms that the open round leaves out, and that have had no data
    from any other source since it opened."""
    certificates: tuple[Certificates, ...] = ()
    """One for each measure, or none."""
    pilot_done: Array | None = None
    """Shaped (runs,). None where the bets take no scale from a pilot."""
    origins: Origins | None = None

    @classmethod
    def empty(cls, runs: int, rounds: int, arms: int, measures: int, *, paired: bool) -> Self:
        """The reward is `paired` if the design has a covariate."""
        shape = runs, rounds, arms
        lines = np.zeros((runs, rounds, 3))
        lines[..., 0] = np.nan
        source, settled = np.zeros(shape[:2], dtype=int), np.zeros(shape[:2], dtype=bool)
        return cls(
            Rounds(source, np.zeros(shape), lines, np.zeros(shape), settled),
            tuple(Measure.empty(*shape, paired=paired and not n) for n in range(measures)),
            disabled=np.zeros((runs, arms), dtype=bool),
            resting=np.zeros((runs, arms), dtype=bool),
        )

    def copy(self) -> Self:
        """One that later changes to the arrays leave alone."""
        return deepcopy(self)

    def lengthened(self, more: int) -> Self:
        """With so many empty rounds at the end."""

        def longer(values: Array) -> Array:
            blank = np.zeros((len(values), more, *values.shape[2:]), dtype=values.dtype)
            return np.concatenate([values, blank], axis=1)

        rounds = self.rounds.mapped(longer)
        rounds.lines[:, -more:, 0] = np.nan
        if rounds.times is not None:
            rounds.times[:, -more:] = np.nan
        return replace(
            self, rounds=rounds, measures=tuple(each.by_cell(longer) for each in self.measures)
        )

    def describe_round(self, place: Array, source: Source, weights: Array, line: Array) -> None:
        """Record how a round's units are assigned. `place` indexes its runs and its position."""
        self.rounds.source[place] = source
        self.rounds.weights[place] = weights
        self.rounds.lines[place] = line
