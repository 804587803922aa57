"""One simulated search, with the fits and the schedule that the service uses."""

from collections import deque
from collections.abc import Callable, Iterator
from typing import TypeAlias

import numpy as np

from trackstop.kinds.space.surrogate.fit import GROWTH, Evidence, Fit, Gate, is_full
from trackstop.kinds.space.surrogate.fitting import fit
from trackstop.kinds.space.surrogate.process.sample import Problem
from trackstop.kinds.space.surrogate.search.plan import opening
from trackstop.kinds.space.surrogate.space.space import Values
from trackstop.kinds.space.surrogate.table import Periods, Table
from trackstop.stats.data.table import Source
from trackstop.stats.data.totals import Totals
from trackstop.stats.numerics.arrays import Array

Rewards: TypeAlias = Callable[[Array, Array, int], tuple[Array, Array]]
"""From rows, their counts and the visitors so far, to the sums and the squared deviations."""


class Run:
    def __init__(self, problem: Problem, rewards: Rewards) -> None:
        self.problem, self._rewards, space = problem, rewards, problem.space
        self._opening = [space.name_at(row) for row in opening(space, problem.seed)]
        self._positions: dict[str, int] = {}
        self._points: list[Values] = []
        self.rows = np.zeros((0, len(space.parameters)))
        self.totals, self._pending = Totals.empty(0), np.zeros(0)
        self.fit, self.assignments, self.decided = Fit(), 0, False
        self._period, self._opened_after, self._is_replanned = 0, 0, False
        self._cells: dict[tuple[int, int], int] = {}
        """The position of each cell, by its period and its point."""
        self._outcomes, self._awaited = Totals.empty(0), np.zeros(0)
        """By cell."""

    @property
    def leader(self) -> Array:
        space = self.problem.space
        return space.rows([space.values(self.fit.leader or space.middle)])

    def fits(
        self,
        budget: int,
        *,
        fewest: int = 0,
        batch: int | None = None,
        growth: float = GROWTH,
        delay: int = 0,
        accepted: tuple[str, ...] = (),
        skips_missing: bool = False,
    ) -> Iterator[Fit]:
        """Each fit, until the stop or the budget. Outcomes come `delay` visitors late."""
        waiting: deque[tuple[int, Array, Array]] = deque()
        while self.fit.observations < budget:
            size = batch or max(int(growth * self.fit.observations), 1)
            if size := min(size, budget - self.assignments):
                counts = self._assign(size)
                waiting.append((self.assignments, counts, self._enter(counts)))
            while waiting and (not size or waiting[0][0] + delay <= self.assignments):
                self._observe(*waiting.popleft())
            seen = int(self.totals.counts.sum())
            if seen == budget or self.fit.is_behind(seen) or self.fit.is_used_up(self.assignments):
                known = tuple(self._positions), tuple(self._points), self.totals, self._pending
                evidence = Evidence(
                    *known,
                    self.assignments,
                    Gate(fewest),
                    accepted,
                    table=self._table(),
                    skips_missing=skips_missing,
                )
                self.fit, self._is_replanned = fit(self.problem, evidence, self.fit), True
                self.decided = self.fit.stops(self.problem, accepted)
                yield self.fit
                if self.decided:
                    return

    def _assign(self, count: int) -> Array:
        space, plan = self.problem.space, self.fit.plan or self._opening
        names = self.fit.next_points(plan, self.assignments, count, str(self.problem.seed))
        new = [name for name in dict.fromkeys(names) if name not in self._positions]
        if new:
            self._positions |= {name: len(self._points) + i for i, name in enumerate(new)}
            self._points += (points := [space.values(name) for name in new])
            self.rows = np.vstack([self.rows, space.rows(points)])
            self.totals = self.totals.widened(len(self.rows))
            self._pending = np.append(self._pending, np.zeros(len(new)))
        counts = np.bincount([self._positions[name] for name in names])
        self._pending[: len(counts)] += counts
        self.assignments += count
        return counts

    def _enter(self, counts: Array) -> Array:
        """Put the latest assignments in their period. Gives the cells of the points drawn."""
        before, drawn = self.assignments - int(counts.sum()), np.flatnonzero(counts)
        if self._is_replanned and is_full(self._opened_after, before):
            self._period, self._opened_after, self._is_replanned = self._period + 1, before, False
        places = ((self._period, point) for point in drawn.tolist())
        cells = np.array([self._cells.setdefault(place, len(self._cells)) for place in places])
        self._outcomes = self._outcomes.widened(len(self._cells))
        self._awaited = np.pad(self._awaited, (0, len(self._cells) - len(self._awaited)))
        self._awaited[cells] += counts[drawn]
        return cells

    def _table(self) -> Table:
        (period, point), count = np.array([*self._cells]).T, self._period + 1
        never = np.zeros(count, dtype=bool)
        periods = Periods(np.full(count, Source.DRAWN), np.full((count, 2), np.nan), never, never)
        cells, none = self._outcomes, Totals.empty(len(period))
        return Table(periods, len(self.rows), period, point, cells, self._awaited, none, cells)

    def _observe(self, visitors: int, counts: Array, cells: Array) -> None:
        drawn, added = np.flatnonzero(counts), Totals.empty(len(self.rows))
        sums, deviations = self._rewards(self.rows[drawn], counts[drawn], visitors)
        added.counts[drawn] = counts[drawn]
        added.means[drawn], added.variances[drawn] = (
            sums / counts[drawn],
            deviations / counts[drawn],
        )
        self.totals = self.totals.merged(added)
        self._pending -= added.counts
        self._outcomes.put(cells, self._outcomes[cells].merged(added[drawn]))
        self._awaited[cells] -= counts[drawn]
