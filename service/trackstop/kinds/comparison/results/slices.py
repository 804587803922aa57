"""One series of the stored table, divided by one attribute."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from trackstop.design.model import Design
from trackstop.experiments.ledger.cells import Cells
from trackstop.experiments.ledger.ratios import set_pairs, with_unpaired
from trackstop.experiments.records.moments import Moments
from trackstop.experiments.records.segments import OTHER, attribute_and_value
from trackstop.experiments.records.series import families_of
from trackstop.stats.breakdown.ratios import linearised, observed_ratios
from trackstop.stats.covariates.pairs import Pairs
from trackstop.stats.data.table import Source
from trackstop.stats.data.totals import Totals
from trackstop.stats.numerics.arrays import Array


class Sliced(NamedTuple):
    """Shaped (segments, rounds, arms), apart from the means, which are over all the rounds."""

    cells: Totals
    """A ratio's have been made linear."""
    switched: Totals
    lost: Array
    """The units that should have a value and have none."""
    means: Array


class Slices:
    """The exact moments of each segment, round and arm. The last segment is the remainder: the
    units that have no value of the attribute, which with no attribute is everyone."""

    def __init__(self, design: Design, cells: Cells, series: int, attribute: str | None) -> None:
        self.design, self.series, self._families = design, series, families_of(design)
        self.periods = list(cells.periods.values())
        positions = {period.start: position for position, period in enumerate(self.periods)}
        self.parts = design.ratios.get(series, (series,))
        self._wanted = {"units", "waiting", *map(str, (series, *self.parts))}
        found: dict[str | None, dict[tuple[int, int], Moments]] = defaultdict(dict)
        rest = {(positions[s], a): self._own(cell.moments) for (s, a), cell in cells.cells.items()}
        for (start, arm, segment), moments in cells.segments.items():
            name, value = attribute_and_value(segment)
            if name == attribute and (own := self._own(moments)):
                found[value][positions[start], arm] = own
                rest.setdefault((positions[start], arm), Moments()).add(own, -1)
        sizes = {
            value: sum(map(self._size, by_place.values())) for value, by_place in found.items()
        }
        self.values: list[str | None] = sorted(
            filter(sizes.get, sizes), key=lambda value: (value == OTHER, -sizes[value], value)
        )
        # Sums that were sent as floats leave a trace of rounding where no unit is left.
        found[None] = {place: moments for place, moments in rest.items() if self._size(moments)}
        if attribute is None or found[None]:
            self.values.append(None)
        self.moments = {
            (segment, *place): moments
            for segment, value in enumerate(self.values)
            for place, moments in found[value].items()
        }
        # A table has one round even before there is any period.
        self.shape = len(self.values), max(len(self.periods), 1), len(design.arms)
        self._unclosed = np.zeros(self.shape[1:])
        for (start, arm), cell in cells.cells.items():
            self._unclosed[positions[start], arm] = cell.moments.count(f"{series}.open")

    def counts(self, name: str) -> Array:
        found = np.zeros(self.shape)
        for index, moments in self.moments.items():
            found[index] = moments.count(name)
        return found

    def destinations(self, rounds: Mapping[int, int]) -> list[int]:
        """Where each round goes, if `rounds` moves some into others."""
        return [rounds.get(position, position) for position in range(self.shape[1])]

    def count_name(self, tally: str = "") -> str:
        """The name of the count of the series' values, or of one of its further tallies."""
        part = ".numerator" if self.series in self.design.ratios else ""
        return f"{self.series}{tally}{part}.count"

    def by_segment(self) -> list[Moments]:
        found = [Moments() for _ in self.values]
        for (segment, _, _), moments in self.moments.items():
            found[segment].add(moments)
        return found

    def inconsistent_keys(self) -> set[str]:
        """The keys in which no further units could have led from one version of a segment's totals
        to the next, as when its units were labelled afresh."""
        return {
            key
            for (_, position, _), moments in self.moments.items()
            if (key := self.periods[position].key) is not None
            and not all(self._families[n].could_give(moments.tally(n)) for n in self.parts)
        }

    def sliced(self, rounds: Mapping[int, int], kept: Array = True, also: str = "") -> Sliced:
        """`rounds` moves some rounds into others, and `kept` marks the (round, arm) cells to use.
        `also` names a further tally to add, such as `.early`."""
        design, series, kept = self.design, self.series, np.broadcast_to(kept, self.shape[1:])
        merged: defaultdict[tuple[int, int, int], Moments] = defaultdict(Moments)
        for (segment, position, arm), moments in self.moments.items():
            if kept[position, arm]:
                merged[segment, rounds.get(position, position), arm].add(moments)
        names = [str(series), *([f"{series}{also}"] if also else [])]
        units, unclosed = np.zeros((2, *self.shape))
        for index, moments in merged.items():
            units[index], unclosed[index] = moments.count("units"), moments.count(f"{series}.open")
        if series in design.ratios:
            parts, switched = Pairs.empty(*self.shape), Pairs.empty(*self.shape)
            for index, moments in merged.items():
                is_totals = self.periods[index[1]].source == Source.TOTALS
                own = with_unpaired(design, moments) if is_totals else moments
                set_pairs(design, series, parts, index, own, *names)
                set_pairs(design, series, switched, index, own, f"{series}.switched")
            cells, tangent = linearised(parts, design.reference)
            means, apart = observed_ratios(parts), tangent.cells(switched)
        else:
            cells, apart = Totals.empty(*self.shape), Totals.empty(*self.shape)
            for index, moments in merged.items():
                tally = moments.tally(series)
                cells.set(index, tally.plus(moments.tally(names[1])) if also else tally)
                apart.set(index, moments.tally(f"{series}.switched"))
            whole = cells.over_rounds()
            means = np.where(whole.counts > 0, whole.means, np.nan)
        # A warehouse says how many windows are open in an arm, but not in which of its segments.
        in_all = (units - cells.counts).sum(axis=0)
        np.subtract.at(in_all, self.destinations(rounds), self._unclosed * kept)
        lost = np.minimum(units - unclosed - cells.counts, in_all)
        return Sliced(cells, apart, np.maximum(lost, 0), means)

    def _own(self, moments: Moments) -> Moments:
        return Moments({n: v for n, v in moments.items() if n.partition(".")[0] in self._wanted})

    def _size(self, moments: Moments) -> int:
        names = "units", "waiting", *(f"{part}.count" for part in self.parts)
        return max((moments.count(name) for name in names), key=abs)
