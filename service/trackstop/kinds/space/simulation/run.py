"""One simulated search, with the fits and the schedule that the service uses."""

from collections import deque
from collections.abc import Callable, Iterator
from typing import TypeAlias

import numpy as np

from trackstop.kinds.space.surrogate.fit import GROWTH, Evidence, Fit
from trackstop.kinds.space.surrogate.fitting import fit
from trackstop.kinds.space.surrogate.process.sample import Problem
from trackstop.kinds.space.surrogate.search.plan import opening
from trackstop.kinds.space.surrogate.space.space import Values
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
        self.fit, self.assignments, self.confident = Fit(), 0, False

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
    ) -> Iterator[Fit]:
        """Each fit, until a confident stop or the budget. Outcomes come `delay` visitors late."""
        waiting: deque[tuple[int, Array]] = deque()
        while self.fit.observations < budget:
            size = batch or max(int(growth * self.fit.observations), 1)
            if size := min(size, budget - self.assignments):
                counts = self._assign(size)
                waiting.append((self.assignments, counts))
            while waiting and (not size or waiting[0][0] + delay <= self.assignments):
                self._observe(*waiting.popleft())
            seen = int(self.totals.counts.sum())
            if seen == budget or self.fit.is_behind(seen) or self.fit.is_used_up(self.assignments):
                known = tuple(self._positions), tuple(self._points), self.totals, self._pending
                evidence = Evidence(*known, self.assignments, seen >= fewest, accepted)
                self.fit = fit(self.problem, evidence, self.fit)
                held = set(self.fit.holds(self.problem)) - set(accepted)
                self.confident = self.fit.passed and seen >= fewest and not held
                yield self.fit
                if self.confident:
                    return

    def _assign(self, count: int) -> Array:
        space, names = (
            self.problem.space,
            self.fit.next_points(self.fit.plan or self._opening, self.assignments, count),
        )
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

    def _observe(self, visitors: int, counts: Array) -> None:
        drawn, added = np.flatnonzero(counts), Totals.empty(len(self.rows))
        sums, deviations = self._rewards(self.rows[drawn], counts[drawn], visitors)
        added.counts[drawn] = counts[drawn]
        added.means[drawn], added.variances[drawn] = (
            sums / counts[drawn],
            deviations / counts[drawn],
        )
        self.totals = self.totals.merged(added)
        self._pending -= added.counts
