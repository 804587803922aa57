"""Totals that were put under a key or imported, and what changes when they are replaced.

A version of a key builds on the latest earlier one that it could have grown from. What it adds to
that `base` is an increment, and each increment is a round of the table.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from pydantic import BaseModel, ConfigDict

from trackstop.design.model import Design
from trackstop.experiments.records.moments import Joint, Moments, Parts, StoredMoments
from trackstop.experiments.records.series import REWARD, families_of
from trackstop.experiments.records.tallies import from_text
from trackstop.stats.data.shape import Shape
from trackstop.stats.data.totals import Tally, exact
from trackstop.storage.rows import SummaryRow

SYNC = "sync"
"""The kind of the row that records a sync. Its totals are those of all the periods together."""
SYNCED_PERIOD = "warehouse"
"""The kind of a period that a warehouse counted. Its key is its place among those periods."""


class SyncedPeriod(BaseModel):
    """What a warehouse knows of a period beyond its sums, by arm. The names are stored."""

    name: str
    times: dict[int, tuple[int, int]] = {}
    """When the first and the last unit were exposed."""
    extremes: dict[int, dict[int, tuple[float, float]]] = {}
    """Then by series: the least and the greatest value."""
    remarks: dict[int, StoredMoments] = {}
    """Such as how many values are defaults."""


class FilePeriod(BaseModel):
    """One period of a dated file. These field names are a storage format."""

    days: str
    """Its day, or its first and its last with a slash between them."""
    series: dict[int, dict[int, Tally]] = {}
    """The totals of the reward and of the metrics, by series and arm."""
    shapes: dict[int, Shape] = {}
    has_own_key: bool = True
    """If not, it is a round under the import's id, as the growth of a key is."""


class Detail(BaseModel):
    """A summary row's further facts. These field names are a storage format."""

    model_config = ConfigDict(extra="allow")

    final: bool = True
    base: int | None = None
    """The sequence number of the version that this one builds on."""
    split: dict[str, float] | None = None
    """The shares that the sender meant the arms to have."""
    series: dict[int, dict[int, Tally]] = {}
    """The totals of the metrics, by series and arm."""
    pairs: dict[int, Joint] = {}
    """By arm, the covariate's totals beside the reward's."""
    ratios: dict[int, dict[int, Parts]] = {}
    """The totals of the ratios' parts, by series and arm."""
    segments: dict[str, dict[int, StoredMoments]] = {}
    """By segment and arm, the part of all these totals that belongs to it."""
    rounding: dict[int, dict[int, float]] = {}
    """By series and arm, how far a sum that was sent as a mean may be off."""
    shapes: dict[int, Shape] = {}
    """By arm, the shape of the rewards that a file gave one by one."""
    clipped: dict[int, int] = {}
    """For an import: how many values of each series lay above their range."""
    metric_ids: list[str] = []
    """For an import: what identifies each column of metrics, so that none counts twice."""
    unit_marks: list[int] = []
    """For an import: 16 bits of a checksum of each unit at its ends, too few to name anyone."""
    subjects: list[int] | None = None
    """For a trial's file that names its patients: those whose outcome it gave."""
    periods: list[FilePeriod] = []
    """For an import that holds several: its totals again, by period and in date order."""
    synced: SyncedPeriod | None = None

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
        key = row.key if row.kind != SYNCED_PERIOD else detail.synced and detail.synced.name
        return cls(from_text(row.totals), row.round, row.sequence, detail, key or "")

    @property
    def series(self) -> dict[int, Mapping[int, Tally]]:
        return {REWARD: self.tallies, **self.detail.series}

    @property
    def arms(self) -> set[int]:
        return {arm for tallies in self.series.values() for arm in tallies}

    @property
    def description(self) -> tuple[object, ...]:
        """What the sender says of all the key's units."""
        return self.round, self.detail.final, self.detail.split

    def parts(self) -> list["Put"]:
        """What the table holds of it: each period of a dated file, or else the whole.

        The periods take the sequence numbers from the import's own onwards.
        """
        parts, clipped = [], dict(self.detail.clipped)
        for sequence, period in enumerate(self.detail.periods, self.sequence):
            detail = Detail(
                split=self.detail.split,
                series={n: tallies for n, tallies in period.series.items() if n != REWARD},
                shapes=period.shapes,
                # Only the whole file's count of cut values is known, so one period has them all.
                clipped={n: clipped.pop(n) for n in period.series if n in clipped},
            )
            key = f"{self.key} {period.days}" if period.has_own_key else self.key
            parts.append(Put(period.series.get(REWARD, {}), self.round, sequence, detail, key))
        return parts or [self]

    def moments(self) -> dict[int, Moments]:
        """By arm."""
        found: defaultdict[int, Moments] = defaultdict(Moments)
        detail = self.detail
        for series, tallies in self.series.items():
            for arm, tally in tallies.items():
                found[arm].add_tally(series, tally)
                found[arm].add_to("units", tally.size * (series == REWARD))
                found[arm].add_to(
                    f"{series}.rounding", exact(detail.rounding.get(series, {}).get(arm, 0))
                )
            if tallies:
                # A file does not say in which arms its values were cut, so the first arm has all.
                found[min(tallies)].add_to(f"{series}.clipped", detail.clipped.get(series, 0))
        for arm, joint in detail.pairs.items():
            found[arm].add_joint(joint)
        for series, by_arm in detail.ratios.items():
            for arm, parts in by_arm.items():
                found[arm].add_parts(series, parts)
        for arm, shape in detail.shapes.items():
            found[arm].add_shape(REWARD, shape)
        for arm, remarks in detail.synced.remarks.items() if detail.synced else ():
            found[arm].add(remarks)
        return found

    def beyond(self, other: "Put") -> dict[int, Moments]:
        """What it has more than the other, in the arms in which they differ."""
        found = defaultdict(Moments, self.moments())
        for arm, moments in other.moments().items():
            found[arm].add(moments, -1)
        return {arm: moments for arm, moments in found.items() if moments}

    def segments_beyond(self, other: "Put") -> dict[tuple[int, str], Moments]:
        """The same by arm and segment."""
        found: defaultdict[tuple[int, str], Moments] = defaultdict(Moments)
        for put, sign in ((self, 1), (other, -1)):
            for segment, by_arm in put.detail.segments.items():
                for arm, moments in by_arm.items():
                    found[arm, segment].add(moments, sign)
        return {place: moments for place, moments in found.items() if moments}

    def grew_from(self, other: "Put", design: Design) -> bool:
        """Whether further units could have made the other's totals into these. Segments have no
        say in it, because they never decide."""
        growth, families = self.beyond(other), families_of(design)
        for series, parts in design.ratios.items():
            for arm in growth:
                # Products that come late, or go, belong to no increment either.
                had_parts = all(arm in other.series.get(part, {}) for part in parts)
                had, has = (arm in put.detail.ratios.get(series, {}) for put in (other, self))
                tallies = zip(parts, growth[arm].parts(series)[:2], strict=True)
                if (had_parts and had != has) or (
                    had and not all(families[part].could_give(each) for part, each in tallies)
                ):
                    return False
        # A covariate that arrives late for units already counted belongs to no increment.
        if any(
            not 0 <= each.joint().reward.size <= each.count("units") for each in growth.values()
        ):
            return not other.sequence
        return all(
            families[series].could_give(growth[arm].tally(series))
            for series, tallies in other.series.items()
            for arm in tallies.keys() & growth.keys()
        )


class Increment(NamedTuple):
    """What is added to the round of one record."""

    start: int
    by_arm: dict[int, Moments]
    by_segment: dict[tuple[int, str], Moments]

    @classmethod
    def between(cls, start: int, before: Put, after: Put) -> "Increment":
        return cls(start, after.beyond(before), after.segments_beyond(before))


class Revision(NamedTuple):
    latest: Put
    increments: list[Increment]
    """Those of earlier records take back what they had added."""
    is_redescribed: bool = False
    """Whether the key now has another round, split or finality."""

    @classmethod
    def adding(cls, put: Put) -> "Revision":
        return cls(put, [Increment.between(put.sequence, Put(), put)])

    @classmethod
    def voiding(cls, put: Put) -> "Revision":
        return cls(Put(), [Increment.between(put.sequence, put, Put())])

    @classmethod
    def replacing(
        cls,
        earlier: Put,
        latest: Put,
        design: Design,
        version: Callable[[int], Put],
    ) -> "Revision":
        """`version` finds an earlier one by its sequence number. The latest learns its base."""
        base, increments = earlier, []
        while not latest.grew_from(base, design):
            below = version(base.detail.base) if base.detail.base else Put()
            increments.append(Increment.between(base.sequence, base, below))
            base = below
        detail = latest.detail.model_copy(update={"base": base.sequence or None})
        increments.append(Increment.between(latest.sequence, base, latest))
        redescribed = bool(earlier.sequence) and earlier.description != latest.description
        return cls(replace(latest, detail=detail), increments, redescribed)

    @property
    def only_grows(self) -> bool:
        return len(self.increments) == 1 and self.latest.sequence > 0 and not self.is_redescribed
