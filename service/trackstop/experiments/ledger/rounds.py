"""An experiment's published rounds."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from pydantic import TypeAdapter
from pydantic_core import from_json, to_json

from trackstop.experiments.schemas.replies import known
from trackstop.stats.numerics.arrays import Array
from trackstop.storage.rows import RoundRow
from trackstop.targeting.hash import bucket
from trackstop.targeting.ranges import Ranges, arm_at, shared_out, weights_of


@dataclass
class Certified:
    """The claims about one measure whose arm a round leaves out, because they have passed."""

    answer: list[int]
    evidence: dict[int, float]
    """By the claim's position."""
    doubts: int


@dataclass
class RoundDetail:
    """The field names are a storage format."""

    assignments: int = 0
    """How many had been made when the round opened."""
    basis: int = 0
    """As in `Looks`. The certificates lapse when it changes."""
    certified: list[Certified] = field(default_factory=list)
    salt: str = ""
    """Where the reward is an event: the seed of the hash that gives each unit its bucket."""
    ranges: list[tuple[int, int]] = field(default_factory=list)
    """With a salt: which buckets go to which arm, as in `Ranges`."""


_DETAIL = TypeAdapter(RoundDetail)


class Round:
    def __init__(self, row: RoundRow) -> None:
        self.row, self.number = row, row.number

    @classmethod
    def opened(
        cls,
        row: RoundRow,
        weights: Array,
        line: Array = (np.nan,),
        detail: RoundDetail | None = None,
    ) -> "Round":
        """`row` gives its number, its place and its time. `line` is as in `Rounds.lines`."""
        facts: dict[str, Any] = dict(
            zip(("centre", "slope", "pivot"), map(known, line), strict=False)
        )
        text = _DETAIL.dump_json(detail or RoundDetail()).decode()
        return cls(row._replace(weights=to_json(weights.tolist()).decode(), detail=text, **facts))

    def in_buckets(self, salt: str, before: Ranges) -> "Round":
        """The same round for SDKs, with its ranges and the weights that those really give."""
        ranges = shared_out(self.weights.tolist(), before)
        weights = np.array(weights_of(ranges, len(self.weights)))
        detail = replace(self.detail, salt=salt, ranges=ranges)
        return Round.opened(self.row, weights, self.line, detail)

    def arm_of(self, unit: str) -> int:
        """For a round that has ranges."""
        return arm_at(self.detail.ranges, bucket(self.detail.salt, unit))

    @cached_property
    def weights(self) -> Array:
        return np.array(from_json(self.row.weights), dtype=float)

    @property
    def line(self) -> tuple[float, float, float]:
        row = self.row
        return np.nan if row.centre is None else row.centre, row.slope or 0.0, row.pivot or 0.0

    @cached_property
    def detail(self) -> RoundDetail:
        return _DETAIL.validate_json(self.row.detail or "{}")
