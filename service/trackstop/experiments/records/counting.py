"""The one rule for what a visitor or patient adds to the table."""

from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from trackstop.design.model import Design
from trackstop.experiments.records.moments import Joint, Moments, Parts
from trackstop.experiments.records.series import REWARD, families_of
from trackstop.stats.data.shape import Shape
from trackstop.stats.data.totals import EXACT, Tally, exact
from trackstop.stats.families.base import Family

REMEMBERED = 256


class Stage(Enum):
    """Where a unit stands."""

    OPEN = auto()
    """Its window is open, so nothing of it counts yet. What it has so far is kept apart."""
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
    promptness: int = 0
    """Once its window has closed: for how much of that time its reward was known."""
    still_open: frozenset[int] = frozenset()
    """Once its reward's window has closed: the metrics whose own have not."""
    excluded: bool = False
    unlinked: tuple[tuple[int, float | None], ...] = ()
    """The series whose values rest on a link made after the exposure, with the value without it."""
    unreadable: frozenset[int] = frozenset()
    """The series whose values leave out an event with no known amount, or that alone were still
    open when the unit was served another arm."""
    crossed: frozenset[int] = frozenset()
    """The series whose values may be owed in part to a second arm that the person was drawn."""


class Counter:
    """Counts units under one design."""

    def __init__(self, design: Design) -> None:
        self._design, self._families = design, families_of(design)
        self._defaults = design.defaults
        self.moments = lru_cache(REMEMBERED)(self._moments)
        """What one unit with these facts adds. The result is shared, and must not be changed."""

    def value(self, facts: Facts, series: int) -> float | None:
        """What counts of a unit's reward or metric, if anything."""
        is_out = facts.stage is Stage.OPEN or series in facts.still_open or facts.excluded
        return None if is_out else self.so_far(facts, series)

    def so_far(self, facts: Facts, series: int) -> float | None:
        """What would count of it if the unit's window closed now."""
        value = facts.values[series] if facts.values else None
        if value is None and facts.stage in (Stage.CLOSED, Stage.OPEN):
            value = self._defaults[series]
        return None if value is None else self._design.counted(self._families[series], value)

    def _moments(self, facts: Facts) -> Moments:
        moments, stage, reward = Moments(), facts.stage, self.value(facts, REWARD)
        if stage is Stage.FAILED:
            return Moments(failed=1)
        if stage is Stage.VOID:
            return Moments(voided=1)
        if facts.excluded:
            if stage is not Stage.OPEN:
                moments.add_to("excluded", 1)
                self._add_reading(moments, "excluded", facts._replace(excluded=False))
            return moments
        if stage is Stage.OPEN:
            return self._add_open(Moments(waiting=1), facts, frozenset(self._families))
        if facts.still_open:
            self._add_open(moments, facts, facts.still_open)
        if facts.unlinked:
            self._add_reading(moments, "unlinked", _without_later_links(facts))
            self._add_reading(moments, "unlinked", facts, -1)
        if stage is Stage.CLOSED and reward != self._defaults[REWARD]:
            moments.add_tally(f"{REWARD}.promptness", Tally.of(facts.promptness))
        moments.add_to("units", int(stage is not Stage.UNASSIGNED or reward is not None))
        moments.add_to("waiting", int(stage is Stage.AWAITED and reward is None))
        for series, family in self._families.items():
            self._add_series(moments, facts, series, family)
        for series, parts in self._design.ratios.items():
            self._add_ratio(moments, facts, series, parts)
        self._add_pairs(moments, facts, reward)
        return moments

    def _add_pairs(self, moments: Moments, facts: Facts, reward: float | None) -> None:
        """The covariate beside the reward, as counted and under the readings that change it."""
        scale = self._design.covariate
        # A unit with no history has had none of the events.
        if scale is None or (facts.covariate is None and not scale.history_seconds):
            return
        covariate = scale.counted(facts.covariate or 0.0)

        def add(name: str, value: float | None, times: int = 1) -> None:
            if value is not None:
                product = EXACT.multiply(exact(covariate), exact(value))
                moments.add_joint(Joint(Tally.of(covariate), Tally.of(value), product), name, times)

        add("pair", reward)
        if (whole := self._with_refused(facts, REWARD)) is not None:
            add("pair.refused", whole)
            add("pair.refused", reward, -1)
        if facts.unlinked:
            add("pair.unlinked", self.value(_without_later_links(facts), REWARD))
            add("pair.unlinked", reward, -1)

    def _add_open(self, moments: Moments, facts: Facts, unclosed: frozenset[int]) -> Moments:
        """What the series whose windows are open have so far. A ratio is open if a part is."""
        ratios = {n: parts for n, parts in self._design.ratios.items() if unclosed & {*parts}}
        for series in unclosed | ratios.keys():
            moments.add_to(f"{series}.open", int(facts.stage is not Stage.OPEN))
            if (value := self.so_far(facts, series)) is not None:
                moments.add_tally(f"{series}.early", Tally.of(value))
        for series, parts in ratios.items():
            above, below = (self.so_far(facts, part) for part in parts)
            if above is not None and below is not None:
                moments.add_parts(f"{series}.early", Parts.of(above, below))
        return moments

    def _add_reading(self, moments: Moments, name: str, facts: Facts, sign: int = 1) -> None:
        """Add what would count of a unit with these facts, under a name of its own."""
        sums = Moments()
        for series in self._families:
            if (value := self.value(facts, series)) is not None:
                sums.add_tally(f"{series}.{name}", Tally.of(value))
        for series, parts in self._design.ratios.items():
            above, below = (self.value(facts, part) for part in parts)
            if above is not None and below is not None:
                sums.add_parts(f"{series}.{name}", Parts.of(above, below))
        moments.add(sums, sign)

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
            if facts.switched or series in facts.unreadable:
                moments.add_tally(f"{series}.switched", tally)
            if series in facts.crossed:
                moments.add_tally(f"{series}.crossed", tally)
        if (whole := self._with_refused(facts, series)) is not None:
            moments.add_tally(f"{series}.refused", Tally.of(whole).minus(tally))

    def _add_ratio(
        self, moments: Moments, facts: Facts, series: int, parts: tuple[int, int]
    ) -> None:
        """A unit counts for a ratio once both of its parts count."""
        above, below = (self.value(facts, part) for part in parts)
        counted = Parts() if above is None or below is None else Parts.of(above, below)
        moments.add_parts(series, counted)
        if facts.switched or not facts.unreadable.isdisjoint(parts):
            moments.add_parts(f"{series}.switched", counted)
        whole_above, whole_below = (self._with_refused(facts, part) for part in parts)
        above = above if whole_above is None else whole_above
        below = below if whole_below is None else whole_below
        if facts.refused and above is not None and below is not None:
            moments.add_parts(f"{series}.refused", Parts.of(above, below))
            moments.add_parts(f"{series}.refused", counted, -1)

    def _with_refused(self, facts: Facts, series: int) -> float | None:
        """What the value would be if its refused posts had counted, if there are any."""
        more = facts.refused[series] if facts.refused else None
        if more is None or series in facts.still_open:
            return None
        family, whole = self._families[series], (facts.values[series] or 0) + more
        is_cut = family.clips or family.has_whole_sums or family.event
        return family.clamped(whole) if is_cut else whole


def _without_later_links(facts: Facts) -> Facts:
    values = dict(enumerate(facts.values)) | dict(facts.unlinked)
    return facts._replace(values=tuple(values.values()))
