"""The plan for a game tree, and its simulation."""

import math
from dataclasses import replace
from typing import ClassVar

from trackstop.kinds.comparison.simulation.runs import Runs
from trackstop.kinds.comparison.simulation.simulator import SequentialSimulator, lower_bound
from trackstop.kinds.tree.search.draws import STEP_GROWTH
from trackstop.kinds.tree.search.game import Game
from trackstop.kinds.tree.simulation.optimum import solve
from trackstop.kinds.tree.simulation.runs import TreeRuns
from trackstop.simulation.base import Listener
from trackstop.simulation.results import Endings, Plan
from trackstop.simulation.scenario import Scenario, World
from trackstop.simulation.traffic import Traffic
from trackstop.stats.values import LARGEST_COUNT

# A plan's estimate is the mean of a few coarse runs: fewer for a larger tree.
PLAN_CELLS = 8000
PLAN_RUNS = (2, 100)
PLAN_GROWTH = 0.04
# A look at a tree, with its draws, takes about this many times the work of another.
DEARER = 8


class TreeSimulator(SequentialSimulator):
    kind: ClassVar[type[Runs]] = TreeRuns

    def plan(self, scenario: Scenario) -> Plan:
        design = self.design
        weights, time, exact = solve(Game(design), scenario.truth)
        known = time if exact and math.isfinite(time) else None
        return Plan(
            weights=weights.tolist(),
            characteristic_time=known,
            lower_bound=lower_bound(known, design.delta),
            expected_observations=self._expected(scenario, time),
            guarantee=design.guarantee,
        )

    def _expected(self, scenario: Scenario, time: float) -> int | None:
        """The expected playouts, from simulated runs. Finding the right strategies is much of the
        cost, and no formula gives that part."""
        if time > LARGEST_COUNT:
            return self.design.max_observations
        runs = min(max(PLAN_CELLS // self.slots, PLAN_RUNS[0]), PLAN_RUNS[1])
        traffic = Traffic(growth=PLAN_GROWTH, horizon=LARGEST_COUNT)
        endings = self.run(scenario, runs, 0, traffic, lambda ended, running: None)
        sizes = endings.counts.sum(axis=1)
        return round(sizes.mean()) if sizes.max() < LARGEST_COUNT else None

    def likely_work(self, scenario: Scenario, runs: int, traffic: Traffic) -> float:
        design, game = self.design, Game(self.design)
        size = max(solve(game, scenario.truth).time * game.passing, design.min_observations, 1)
        size = min(size, design.max_observations or traffic.horizon)
        first = traffic.batch_size or max(len(design.arms) // 8, 1)
        looks = size / first
        if not traffic.batch_size and looks * STEP_GROWTH > 1:
            looks = (1 + math.log(looks * STEP_GROWTH)) / STEP_GROWTH
        return looks * self.look_work(runs)

    def look_work(self, running: int) -> int:
        return DEARER * super().look_work(running)

    @property
    def slots(self) -> int:
        tree = Game(self.design).tree
        return max(sum(len(level.moves) for level in tree.levels), tree.multiplicity)

    def run(
        self, world: World, runs: int, seed: int, traffic: Traffic, progress: Listener
    ) -> Endings:
        """The service, too, chooses its draws a step at a time."""
        traffic = replace(traffic, growth=max(traffic.growth, STEP_GROWTH))
        return super().run(world, runs, seed, traffic, progress)
