"""A search's outcomes by period and point. Only the cells that hold something are listed."""

from dataclasses import dataclass, replace

import numpy as np

from trackstop.stats.data.table import Source
from trackstop.stats.data.totals import Totals
from trackstop.stats.numerics.arrays import Array


@dataclass(frozen=True)
class Periods:
    """One entry for each period, in order."""

    sources: Array
    times: Array
    """When the first and the last unit that counts arrived, in seconds. NaN if there is none."""
    settled: Array
    """Whether the time for the period's outcomes has run out."""
    answers: Array
    """Whether some of its outcomes named only a point, and are taken to answer an assignment."""

    @property
    def assigned(self) -> Array:
        """The periods whose points the service chose."""
        return (self.sources == Source.DRAWN) | self.answers


@dataclass(frozen=True)
class Table:
    """The arrays have one entry for each cell."""

    periods: Periods
    points: int
    period: Array
    point: Array
    cells: Totals
    missing: Array
    """The units that have no outcome."""
    switched: Totals
    """The part of `cells` whose units were served another point."""
    as_posted: Totals
    """`cells` as they would be if the refused outcomes had counted."""
    ends: tuple[float, float] = (np.nan, np.nan)
    """The least and the greatest single reward, where they are known."""
    defaults: int = 0
    """How many rewards are a window's default."""
    clipped: int = 0

    def totals(self) -> Totals:
        """Each point's totals over all the periods."""
        cells, origin = self.cells, np.zeros(self.points)
        # Measured from one of the point's own means, equal rewards keep a variance of exactly 0.
        origin[self.point[cells.counts > 0]] = cells.means[cells.counts > 0]
        counts, offsets = self.by_point(cells.counts), cells.means - origin[self.point]
        means = self.by_point(cells.counts * offsets) / np.maximum(counts, 1)
        squares = cells.counts * (cells.variances + (offsets - means[self.point]) ** 2)
        return Totals(counts, origin + means, self.by_point(squares) / np.maximum(counts, 1))

    def by_point(self, values: Array) -> Array:
        return np.bincount(self.point, values, self.points)

    def by_period(self, values: Array) -> Array:
        return np.bincount(self.period, values, len(self.periods.sources))

    def dense(self, values: Array) -> Array:
        """One value for each cell, spread out into an array of shape (periods, points)."""
        found = np.zeros((len(self.periods.sources), self.points))
        np.add.at(found, (self.period, self.point), values)
        return found

    def only(self, kept: Array) -> "Table":
        """The table with every cell outside this mask emptied."""
        return replace(self, cells=self.cells.without(~kept), missing=self.missing * kept)

    def span(self) -> tuple[float, float] | None:
        """When the first and the last of the units that count arrived."""
        times = self.periods.times[self.by_period(self.cells.counts) > 0]
        times = times[~np.isnan(times)]
        return (float(times.min()), float(times.max())) if len(times) else None
