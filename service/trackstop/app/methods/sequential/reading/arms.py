"""What the data say of each arm: its interval, its optimal weight and its difference."""

from trackstop.app.schemas.replies import ArmStatus, Range, known
from trackstop.core.allocation.targets import TOLERANCE, shrunk
from trackstop.core.checks.conditions import Conditions
from trackstop.core.data.dataset import Dataset
from trackstop.core.data.totals import Totals
from trackstop.core.design.model import Design
from trackstop.core.inference.intervals import Interval
from trackstop.core.inference.live_intervals import arm_ranges, differences
from trackstop.core.inference.memory import Memory


def add_estimates(
    arms: list[ArmStatus],
    design: Design,
    data: Dataset,
    estimates: Totals,
    memory: Memory,
    conditions: Conditions,
) -> None:
    if estimates.counts.all():
        claims = design.question.claims(memory.answer)
        optimal, _ = design.question.optimum(claims, shrunk(design, estimates), TOLERANCE)
        for arm, share in zip(arms, optimal[0].tolist(), strict=True):
            arm.optimal_weight = share
    if data.totals.counts.any():
        _, lows, highs = arm_ranges(design, data, conditions)
        for arm, low, high in zip(arms, lows, highs, strict=True):
            arm.low, arm.high = known(low), known(high)
    if design.goal.compares_arms:
        reference = design.goal.reference(design.names)
        if reference is None:
            reference = design.positions[design.fallback_arm]
        difference, lift = differences(design, data, estimates, conditions, reference)
        for position, arm in enumerate(arms):
            if position != reference:
                arm.difference, arm.lift = _range(difference, position), _range(lift, position)


def _range(interval: Interval, position: int) -> Range:
    estimate, low, high = (known(each[position]) for each in interval)
    return Range(estimate=estimate, low=low, high=high)
