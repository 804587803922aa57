"""What the data say of each arm: its interval, its optimal weight and its difference."""

from dataclasses import replace

import numpy as np

from trackstop.design.model import Design
from trackstop.experiments.schemas.replies import ArmStatus, MetricStatus, Range, known
from trackstop.kinds.comparison.allocation.targets import TOLERANCE, shrunk
from trackstop.kinds.comparison.checks.conditions import Conditions
from trackstop.kinds.comparison.checks.evidence import estimates_under
from trackstop.kinds.comparison.evidence.intervals import Interval
from trackstop.kinds.comparison.evidence.live_intervals import arm_ranges, differences
from trackstop.kinds.comparison.evidence.look import take_look
from trackstop.kinds.comparison.evidence.memory import Memory
from trackstop.kinds.comparison.guardrails.look import harmful_on, safe_on
from trackstop.stats.data.dataset import Dataset
from trackstop.stats.data.totals import Totals
from trackstop.stats.numerics.arrays import Array, quiet


def add_estimates(
    arms: list[ArmStatus],
    design: Design,
    data: Dataset,
    estimates: Totals,
    memory: Memory,
    conditions: Conditions,
) -> None:
    claims = design.question.claims(memory.answer, memory.out)
    if (estimates.counts + memory.out).all() and claims.needed.any():
        optimal, _ = design.question.optimum(claims, shrunk(design, estimates), TOLERANCE)
        for arm, share in zip(arms, optimal[0].tolist(), strict=True):
            arm.optimal_weight = share
    if data.totals.counts.any():
        _, lows, highs = arm_ranges(design, data, conditions)
        for arm, low, high in zip(arms, lows, highs, strict=True):
            arm.low, arm.high = known(low), known(high)
    if design.goal.compares_arms:
        reference = design.reference
        difference, lift = differences(design, data, estimates, conditions, reference)
        for position, arm in enumerate(arms):
            if position != reference:
                arm.difference, arm.lift = _range(difference, position), _range(lift, position)


@quiet
def add_metrics(
    arms: list[ArmStatus],
    design: Design,
    datasets: list[Dataset],
    memory: Memory,
    *,
    withdrawn: bool,
) -> None:
    """Once a stop is withdrawn, no arm is still called safe on the strength of it."""
    guards = dict(zip(design.guardrails, memory.guards, strict=True))
    for metric, measure, whole in zip(design.metrics, design.measures, datasets, strict=True):
        guard, data = guards.get(metric.name), whole.without(memory.disabled[0])
        # Nothing looks at a metric that is only reported, so its doubts are found when it is read.
        seen = guard or take_look(measure, data, Memory.blank(measure), detailed=False).memory
        if guard and withdrawn:
            guard = replace(guard, certified=harmful_on(guard))
        conditions = Conditions.of(measure, seen.doubts, data.accepted)
        estimates = estimates_under(measure, data, conditions)
        difference, _ = differences(measure, data, estimates, conditions, design.reference)
        statuses = [None] * len(arms) if guard is None else _statuses(design, guard)
        counts, means = whole.totals.counts[0], whole.totals.means[0]
        for position, arm in enumerate(arms):
            arm.metrics[metric.name] = MetricStatus(
                observations=int(counts[position]),
                mean=means[position] if counts[position] else None,
                difference=None if position == design.reference else _range(difference, position),
                status=statuses[position],
            )


def _statuses(design: Design, guard: Memory) -> Array:
    found = np.select([harmful_on(guard), safe_on(design, guard)], ["harmful", "safe"], "open")
    return found[0].tolist()


def _range(interval: Interval, position: int) -> Range:
    estimate, low, high = (known(each[position]) for each in interval)
    return Range(estimate=estimate, low=low, high=high)
