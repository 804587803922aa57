"""How simulated visitors arrive, and how their baseline moves."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

from pydantic import Field

from trackstop.stats.part import Part
from trackstop.stats.values import Count, Number


class Shift(Part):
    at: Count
    """The visitor from whom it applies, until the next shift."""
    shift: Number
    """What is added to every arm's mean."""


class Drift(Part):
    """A baseline that moves in steps: a sale, a launch spike or, with a period, a weekly cycle."""

    steps: tuple[Shift, ...] = Field(min_length=1, max_length=1000)
    period: Annotated[Count, Field(ge=1)] | None = None
    """The steps repeat after this many visitors."""

    @cached_property
    def _ordered(self) -> tuple[list[int], list[float]]:
        steps = sorted(self.steps, key=lambda step: step.at)
        return [step.at for step in steps], [0.0, *(step.shift for step in steps)]

    def shift(self, visitors: int) -> float:
        starts, shifts = self._ordered
        return shifts[bisect_right(starts, visitors % (self.period or 2**62))]

    def lasts(self, visitors: int) -> int:
        """For how many more visitors the shift stays as it is."""
        starts, _ = self._ordered
        period = self.period or 2**62
        later = starts[bisect_right(starts, visitors % period) :]
        return min([*later[:1], period]) - visitors % period


@dataclass(frozen=True)
class Traffic:
    """How simulated visitors arrive. Time is counted in visitors."""

    batch_size: int | None = None
    """Visitors between two looks. By default, `growth` times the visitors so far."""
    growth: float = 0.001
    horizon: int = 10**9
    """Where a run with no budget is given up."""
    drift: Drift | None = None
    delays: Sequence[int] = ()
    """How long each arm's outcomes take to arrive."""
    early_shares: Sequence[float] = ()
    """Under a window, the share of each arm's rewards that are known from its start."""
