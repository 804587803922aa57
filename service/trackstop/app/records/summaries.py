"""Totals that were put under a key or imported, and what changes when they are replaced.

A version of a key builds on the latest earlier one that it could have grown from. What it adds to
that `base` is an increment, and each increment lies in a block of its own.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from pydantic import BaseModel, ConfigDict

from trackstop.app.records.tallies import from_text
from trackstop.core.data.shape import Shape
from trackstop.core.data.totals import Tally
from trackstop.core.families.base import Family
from trackstop.storage.rows import SummaryRow


class Detail(BaseModel):
    """A summary row's further facts. These field names are a storage format."""

    model_config = ConfigDict(extra="allow")

    final: bool = True
    base: int | None = None
    """The sequence number of the version that this one builds on."""
    rounding: dict[int, float] = {}
    """How far each arm's sum may be off, where it was sent as a mean."""
    rises: int = 0
    """How often a final sum of this key has grown by more than its new units could give."""
    falls: int = 0
    """How often one has fallen although no unit left."""
    shapes: dict[int, Shape] = {}
    """Of the rewards that a file gave one by one."""

    def text(self) -> str:
        return self.model_dump_json(exclude_defaults=True)


@dataclass(frozen=True)
class Put:
    """One version of a key, or one import. By default, nothing."""

    tallies: Mapping[int, Tally] = field(default_factory=dict)
    round: int | None = None
    sequence: int = 0
    detail: Detail = field(default_factory=Detail)

    @classmethod
    def of(cls, row: SummaryRow) -> "Put":
        detail = Detail.model_validate_json(row.detail or "{}")
        return cls(from_text(row.totals), row.round, row.sequence, detail)

    def beyond(self, other: "Put") -> dict[int, Tally]:
        mine, theirs = self.tallies, other.tallies
        return {a: mine.get(a, Tally()).minus(theirs.get(a, Tally())) for a in {*mine, *theirs}}

    def grew_from(self, other: "Put", family: Family) -> bool:
        growth = self.beyond(other)
        return all(family.could_give(growth[arm]) for arm in other.tallies)


class Revision(NamedTuple):
    earlier: Put
    latest: Put
    increments: list[tuple[int, dict[int, Tally]]]
    """What is added to the block of each of these records. Earlier increments are negated."""

    @classmethod
    def adding(cls, put: Put) -> "Revision":
        return cls(Put(), put, [(put.sequence, put.beyond(Put()))])

    @classmethod
    def voiding(cls, put: Put) -> "Revision":
        return cls(put, Put(), [(put.sequence, Put().beyond(put))])

    @classmethod
    def replacing(
        cls, earlier: Put, latest: Put, family: Family, version: Callable[[int], Put]
    ) -> "Revision":
        """`version` finds an earlier one by its sequence number. The latest learns its base."""
        base, increments = earlier, []
        while not latest.grew_from(base, family):
            below = version(base.detail.base) if base.detail.base else Put()
            increments.append((base.sequence, below.beyond(base)))
            base = below
        detail = latest.detail.model_copy(update={"base": base.sequence or None})
        increments.append((latest.sequence, latest.beyond(base)))
        return cls(earlier, replace(latest, detail=detail), increments)

    @property
    def only_grows(self) -> bool:
        return len(self.increments) == 1 and self.latest.sequence > 0
