"""A comparison's plan, and its simulation."""

import math
from typing import ClassVar

import numpy as np

from trackstop.design.model import Design
from trackstop.kinds.comparison.evidence.scales import fewest_per_arm
from trackstop.kinds.comparison.simulation.combined import combined_plan
from trackstop.kinds.comparison.simulation.engine import run_to_the_end
from trackstop.kinds.comparison.simulation.forecast import imagined_lengths, outlook, within_budget
from trackstop.kinds.comparison.simulation.runs import Runs
from trackstop.simulation.base import Listener, Simulator
from trackstop.simulation.results import Endings, Plan
from trackstop.simulation.scenario import Scenario, World
from trackstop.simulation.traffic import Traffic
from trackstop.stats.claims.oracle import Optimum
from trackstop.stats.claims.pairs import Claims
from trackstop.stats.data.totals import Totals
from trackstop.stats.numerics.arrays import Array, quiet, stacked

# The runs that are simulated together have at most this many arms, times their measures.
MOST_ARMS_AT_ONCE = 40_000


@quiet
def solve(design: Design, truth: Totals) -> Optimum:
    """w* and T* of the design's goal, for each run of true means."""
    return design.goal.exact_optimum(design.reward, _true_claims(design, truth), truth)


def lower_bound(time: float | None, delta: float) -> float | None:
    """T*·kl(δ, 1 − δ), where T* is known."""
    return time and time * (1 - 2 * delta) * math.log((1 - delta) / delta)


class SequentialSimulator(Simulator):
    kind: ClassVar[type[Runs]] = Runs

    def plan(self, scenario: Scenario) -> Plan:
        plan = self._plan_to_decide(scenario)
        if self.design.sampler.earns:
            # The estimates are for a rule that seeks the evidence, and would be far too low.
            plan.expected_observations = plan.needed = plan.undecided_rate = None
        return plan

    def _plan_to_decide(self, scenario: Scenario) -> Plan:
        design, truth = self.design, scenario.truth
        if design.guardrails or scenario.r_squared:
            return combined_plan(scenario)
        weights, times = solve(design, truth)
        time = float(times[0]) if math.isfinite(times[0]) else None
        lengths = np.array([np.inf])
        if time is not None:
            claims, fewest = _true_claims(design, truth), max(fewest_per_arm(design), 1)
            lengths = imagined_lengths(design, truth, claims, weights, fewest)
        expected = within_budget(design, lengths)
        if not design.goal.admits(truth.means)[0]:
            time = None
        return Plan(
            weights=weights[0].tolist(),
            characteristic_time=time,
            lower_bound=lower_bound(time, design.delta),
            expected_observations=round(expected) if math.isfinite(expected) else None,
            guarantee=design.guarantee,
            **outlook(design, lengths),
        )

    def likely_work(self, scenario: Scenario, runs: int, traffic: Traffic) -> float:
        limit, arms = self.design.max_observations or traffic.horizon, len(scenario.means)
        size = self.plan(scenario).expected_observations or limit
        looks = min(size, (1 + math.log(max(size * traffic.growth, 1))) / traffic.growth)
        if traffic.batch_size:
            looks = size / traffic.batch_size
        elif arms >= 16:
            looks = min(looks, size / (arms // 8))
        return looks * self.look_work(runs)

    def run(
        self, world: World, runs: int, seed: int, traffic: Traffic, progress: Listener
    ) -> Endings:
        """A part of the runs at a time, which bounds the memory that their tables take."""
        random, arms = np.random.default_rng(seed), len(self.design.arms)
        most, parts = max(MOST_ARMS_AT_ONCE // (arms * self.series), 1), []
        for done in range(0, runs, most):

            def listen(ended: int, running: int, done: int = done) -> None:
                progress(done + ended, running)

            size = min(most, runs - done)
            parts.append(
                run_to_the_end(self.kind, self.design, world, size, random, traffic, listen)
            )
        return stacked(parts)

    def decided(self, endings: Endings) -> Array:
        return endings.ended("confident")


@quiet
def _true_claims(design: Design, truth: Totals) -> Claims:
    nobody = np.zeros(truth.means.shape, dtype=bool)
    return design.question.claims(design.question.answer(truth, nobody))
