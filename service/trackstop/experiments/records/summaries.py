"""Totals that were put under a key or imported, and what changes when they are replaced.

A version of a key builds on the latest earlier one that it could have grown from. What it adds to
that `base` is an increment, and each increment lies in a block of its own.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple, TypeAlias

from pydantic import BaseModel, ConfigDict

from trackstop.experiments.records.series import COVARIATE, REWARD
from trackstop.experiments.records.tallies import from_text
from trackstop.stats.data.shape import Shape
from trackstop.stats.data.totals import Tally
from trackstop.stats.families.base import Family
from trackstop.storage.rows import SummaryRow

Cells: TypeAlias = dict[tuple[int, int], Tally]
"""Totals by series and arm."""


class Detail(BaseModel):
    """A summary row's further facts. These field names are a storage format."""

    model_config = ConfigDict(extra="allow")

    final: bool = True
    base: int | None = None
    """The sequence number of the version that this one builds on."""
    rounding: dict[int, float] = {}
    """How far each arm's sum may be off, where it was sent as a mean. A metric's arms are numbered
    on from those of the series before it."""
    rises: float = 0
    """How far this key's final sums have grown beyond what new units could give. 1 is too far."""
    falls: int = 0
    """How often one of them has fallen although no unit left."""
    shapes: dict[int, Shape] = {}
    """Of the rewards that a file gave one by one."""
    series: dict[int, dict[int, Tally]] = {}
    """The totals of metrics and of the covariate, by series and arm."""
    metric_ids: list[str] = []
    """For an import: what identifies each column of metrics, so that none counts twice."""
    unit_marks: list[int] = []
    """For an import: 16 bits of a checksum of each unit at its ends, too few to name anyone."""
    subjects: list[int] | None = None
    """For a trial's file that names its patients: those whose outcome it gave."""

    def text(self) -> str:
        return self.model_dump_json(exclude_defaults=True)


@dataclass(frozen=True)
class Put:
    """One version of a key, or one import. By default, nothing."""

    tallies: Mapping[int, Tally] = field(default_factory=dict)
    round: int | None = None
    sequence: int = 0
    detail: Detail = field(default_factory=Detail)
    key: str = ""

    @classmethod
    def of(cls, row: SummaryRow) -> "Put":
        detail = Detail.model_validate_json(row.detail or "{}")
        return cls(from_text(row.totals), row.round, row.sequence, detail, row.key)

    @classmethod
    def holding(cls, cells: Cells, round: int | None, detail: Detail) -> "Put":
        """With the cells that count anyone."""
        found: dict[int, dict[int, Tally]] = {REWARD: {}}
        for (series, arm), tally in cells.items():
            if tally.size:
                found.setdefault(series, {})[arm] = tally
        return cls(found.pop(REWARD), round, 0, detail.model_copy(update={"series": found}))

    @property
    def series(self) -> dict[int, Mapping[int, Tally]]:
        return {REWARD: self.tallies, **self.detail.series}

    @property
    def arms(self) -> set[int]:
        return {arm for tallies in self.series.values() for arm in tallies}

    def beyond(self, other: "Put", series: int = REWARD) -> dict[int, Tally]:
        mine, theirs = self.series.get(series, {}), other.series.get(series, {})
        return {a: mine.get(a, Tally()).minus(theirs.get(a, Tally())) for a in {*mine, *theirs}}

    def all_beyond(self, other: "Put") -> Cells:
        return {
            (series, arm): tally
            for series in {*self.series, *other.series}
            for arm, tally in self.beyond(other, series).items()
        }

    def grew_from(self, other: "Put", families: Mapping[int, Family]) -> bool:
        """`families` are those of the series."""
        growth = self.all_beyond(other)
        # A covariate that arrives late for units already counted belongs to no increment.
        paired = self.beyond(other, COVARIATE).items()
        if any(tally.size > growth.get((REWARD, arm), Tally()).size for arm, tally in paired):
            return False
        return all(
            families[series].could_give(growth[series, arm])
            for series, tallies in other.series.items()
            for arm in tallies
        )


class Revision(NamedTuple):
    earlier: Put
    latest: Put
    increments: list[tuple[int, Cells]]
    """What is added to the block of each of these records. Earlier increments are negated."""

    @classmethod
    def adding(cls, put: Put) -> "Revision":
        return cls(Put(), put, [(put.sequence, put.all_beyond(Put()))])

    @classmethod
    def voiding(cls, put: Put) -> "Revision":
        return cls(put, Put(), [(put.sequence, Put().all_beyond(put))])

    @classmethod
    def replacing(
        cls,
        earlier: Put,
        latest: Put,
        families: Mapping[int, Family],
        version: Callable[[int], Put],
    ) -> "Revision":
        """`version` finds an earlier one by its sequence number. The latest learns its base."""
        base, increments = earlier, []
        while not latest.grew_from(base, families):
            below = version(base.detail.base) if base.detail.base else Put()
            increments.append((base.sequence, below.all_beyond(base)))
            base = below
        detail = latest.detail.model_copy(update={"base": base.sequence or None})
        increments.append((latest.sequence, latest.all_beyond(base)))
        return cls(earlier, replace(latest, detail=detail), increments)

    @property
    def only_grows(self) -> bool:
        return len(self.increments) == 1 and self.latest.sequence > 0
