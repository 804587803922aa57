"""Simulating a space, on a smooth function through the supposed means."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from trackstop.design.model import Design
from trackstop.kinds.space.simulation.run import Run
from trackstop.kinds.space.surrogate.process.kernels import Chain
from trackstop.kinds.space.surrogate.process.posterior import distances
from trackstop.kinds.space.surrogate.process.sample import Sample
from trackstop.kinds.space.surrogate.search.candidates import find_leader
from trackstop.simulation.base import Listener, Simulator
from trackstop.simulation.results import REASONS, Endings, Plan
from trackstop.simulation.scenario import Scenario, World
from trackstop.simulation.traffic import Traffic
from trackstop.stats.data.totals import Totals
from trackstop.stats.families.gaussian import Gaussian
from trackstop.stats.numerics.arrays import Array
from trackstop.stats.values import SMALLEST_SCALE

# A fit of few points, and the points at which it costs twice that, in the units of `look_work`.
FIT_WORK, DOUBLING_POINTS = 100_000, 200
FEWEST_FITS = 50
# The function passes this near the supposed means, as a share of their spread.
CLOSENESS = 1e-4


@dataclass(frozen=True)
class SpaceEndings(Endings):
    """Each sampled or recommended point is put down to the nearest supposed one."""

    regrets: Array
    points: Array


class Truth:
    def __init__(self, design: Design, supposed: Totals) -> None:
        problem, means = design.problem, supposed.means
        self._space, self._support = problem.space, problem.family.support
        self._rows = problem.space.rows([design.point(name) for name in design.names])
        self._means, self._sds = means, np.sqrt(supposed.variances)
        exact = Gaussian(sd=max(CLOSENESS * float(np.std(means)), SMALLEST_SCALE))
        single = Totals(np.ones(len(means)), means, np.zeros(len(means)))
        sample = Sample.of(replace(problem, family=exact, epsilon=0), self._rows, single)
        random = np.random.default_rng(0)
        self._curve = Chain(sample, random, None).best
        peaks = np.vstack([find_leader([self._curve], random), self._rows])
        self.best = float((problem.sign * self.means(peaks)).max())

    def nearest(self, rows: Array) -> Array:
        return distances(*map(self._space.embedded, (rows, self._rows))).argmin(axis=1)

    def means(self, rows: Array) -> Array:
        sample, nearest = self._curve.sample, self.nearest(rows)
        between = np.clip(sample.centre + sample.scale * self._curve.mean(rows), *self._support)
        supposed = np.isclose(rows, self._rows[nearest], rtol=0, atol=1e-12).all(axis=1)
        return np.where(supposed, self._means[nearest], between)

    def sds(self, rows: Array) -> Array:
        return self._sds[self.nearest(rows)]


class SpaceSimulator(Simulator):
    """The design's arms are the supposed points."""

    _points = 0

    def check(self, traffic: Traffic) -> None:
        if len(set(traffic.delays)) > 1:
            raise ValueError("a space is simulated with one delay for all points")

    def check_plan(self) -> None:
        raise ValueError("no formula gives the size of a space's search: simulate it instead")

    def plan(self, scenario: Scenario) -> Plan:
        return Plan(guarantee=self.design.guarantee)

    def likely_work(self, scenario: Scenario, runs: int, traffic: Traffic) -> float:
        fits = (self.design.max_observations or np.inf) / (traffic.batch_size or 1)
        return runs * FIT_WORK * min(fits, FEWEST_FITS)

    def look_work(self, running: int) -> int:
        return int(FIT_WORK * (1 + (self._points / DOUBLING_POINTS) ** 2))

    def decided(self, endings: Endings) -> Array:
        return endings.ended(self.design.problem.ending)

    def wrong(self, scenario: Scenario, endings: Endings) -> Array:
        assert isinstance(endings, SpaceEndings)
        return endings.regrets > self.design.goal.margin * (1 + 1e-9)

    def further_figures(self, endings: Endings, world: World) -> dict[str, Any]:
        assert isinstance(endings, SpaceEndings)
        return {
            "mean_regret": float(endings.regrets.mean()),
            "mean_points": float(endings.points.mean()),
        }

    def run(
        self, world: World, runs: int, seed: int, traffic: Traffic, progress: Listener
    ) -> Endings:
        design, family, arms = self.design, self.design.reward, len(self.design.arms)
        truth, random = Truth(design, world.truth[0]), np.random.default_rng(seed)
        blank = vars(Endings.blank(runs, arms))
        endings = SpaceEndings(**blank, regrets=np.zeros(runs), points=np.zeros(runs))

        def rewards(rows: Array, counts: Array, visitors: int) -> tuple[Array, Array]:
            shift = traffic.drift.shift(visitors) if traffic.drift else 0.0
            means = np.clip(truth.means(rows) + shift, *family.support)
            sds = truth.sds(rows) if family.estimates_variance else None
            return family.draw(random, counts, means, sds)

        for number in range(runs):
            run = Run(replace(design.problem, seed=int(random.integers(2**53))), rewards)
            for _ in run.fits(
                design.max_observations or traffic.horizon,
                fewest=design.min_observations,
                batch=traffic.batch_size,
                delay=max(traffic.delays, default=0),
                accepted=design.accept,
                skips_missing=bool(design.window or design.missing),
            ):
                self._points = len(run.rows)
                progress(number, 1)
            nearest, totals = truth.nearest(run.rows), run.totals
            endings.counts[number] = np.bincount(nearest, totals.counts, arms)
            endings.sums[number] = np.bincount(nearest, totals.counts * totals.means, arms)
            endings.answer[number, truth.nearest(run.leader)] = True
            endings.reason[number] = REASONS.index(run.problem.ending if run.decided else "budget")
            endings.regrets[number] = truth.best - run.problem.sign * truth.means(run.leader)[0]
            endings.points[number] = len(run.rows)
        return endings
