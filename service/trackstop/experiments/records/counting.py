"""The one rule for what a visitor or patient adds to the table."""

from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from trackstop.design.model import Design
from trackstop.experiments.records.moments import Joint, Moments
from trackstop.experiments.records.series import REWARD, families_of
from trackstop.stats.data.shape import Shape
from trackstop.stats.data.totals import EXACT, Tally, exact
from trackstop.stats.families.base import Family

REMEMBERED = 256


class Stage(Enum):
    """Where a unit stands."""

    OPEN = auto()
    """Its window is open, so nothing of it counts yet."""
    CLOSED = auto()
    """Its window has closed. A series with no value counts as its default."""
    AWAITED = auto()
    """It has no window, so its values count as they come. It is pending until it has a reward."""
    EXPIRED = auto()
    """The same, but it has been too long for it to be pending."""
    UNASSIGNED = auto()
    """It is an outcome that had no assignment."""
    FAILED = auto()
    """Its evaluation gave no value."""
    VOID = auto()
    """Its assignment is void."""


class Facts(NamedTuple):
    """All that the table needs to know of a unit. Units with equal facts are added at once."""

    stage: Stage
    values: tuple[float | None, ...] = ()
    """By series, as posted."""
    covariate: float | None = None
    switched: bool = False
    refused: tuple[float | None, ...] = ()
    """By series, the sum of the posts that did not count."""


class Counter:
    """Counts units under one design."""

    def __init__(self, design: Design) -> None:
        self._design, self._families = design, families_of(design)
        window = design.window.default_reward if design.window else None
        self._defaults = window, *(metric.default_reward for metric in design.metrics)
        self.moments = lru_cache(REMEMBERED)(self._moments)
        """What one unit with these facts adds. The result is shared, and must not be changed."""

    def value(self, facts: Facts, series: int) -> float | None:
        """What counts of a unit's reward or metric, if anything."""
        value = facts.values[series] if facts.values else None
        if value is None and facts.stage is Stage.CLOSED:
            value = self._defaults[series]
        return None if value is None else self._design.counted(self._families[series], value)

    def _moments(self, facts: Facts) -> Moments:
        moments, stage, reward = Moments(), facts.stage, self.value(facts, REWARD)
        if stage is Stage.FAILED:
            return Moments(failed=1)
        if stage in (Stage.VOID, Stage.OPEN):
            return Moments({"voided" if stage is Stage.VOID else "waiting": 1})
        moments.add_to("units", int(stage is not Stage.UNASSIGNED or reward is not None))
        moments.add_to("waiting", int(stage is Stage.AWAITED and reward is None))
        for series, family in self._families.items():
            self._add_series(moments, facts, series, family)
        if reward is not None and facts.covariate is not None and self._design.covariate:
            covariate = self._design.covariate.counted(facts.covariate)
            product = EXACT.multiply(exact(covariate), exact(reward))
            moments.add_joint(Joint(Tally.of(covariate), Tally.of(reward), product))
        return moments

    def _add_series(self, moments: Moments, facts: Facts, series: int, family: Family) -> None:
        value, posted = self.value(facts, series), facts.values[series] if facts.values else None
        tally = Tally() if value is None else Tally.of(value)
        moments.add_tally(series, tally)
        if value is not None:
            moments.add_to(f"{series}.defaults", int(posted is None))
            # Events that add up to a yes or a no are no amounts, and lose nothing by the cut.
            is_cut = posted is not None and posted > value and not family.has_whole_sums
            moments.add_to(f"{series}.clipped", int(is_cut))
            if family.watches_shape:
                moments.add_shape(series, Shape.of(value))
            if facts.switched:
                moments.add_tally(f"{series}.switched", tally)
        if facts.refused and (more := facts.refused[series]) is not None:
            whole = (posted or 0) + more
            if family.clips or family.has_whole_sums:
                whole = family.clamped(whole)
            moments.add_tally(f"{series}.refused", Tally.of(whole).minus(tally))
