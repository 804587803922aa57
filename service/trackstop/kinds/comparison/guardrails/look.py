"""A look at the reward and at every guardrail.

Each guardrail is a `control` goal of its own, turned round: an arm that beats the reference is
harmful, and one that beats it by at most the margin is safe. All their claims share one δ.
"""

from dataclasses import replace

import numpy as np

from trackstop.design.model import Design
from trackstop.kinds.comparison.checks.conditions import Conditions
from trackstop.kinds.comparison.evidence.look import take_look
from trackstop.kinds.comparison.evidence.memory import Memory
from trackstop.kinds.comparison.evidence.weighing import Look, weigh_answer
from trackstop.stats.data.dataset import Dataset
from trackstop.stats.numerics.arrays import TINY, Array, quiet, row_sums

# While the reward's claims are open too, this share of the traffic serves the guardrails: the
# first if an arm of the answer is not yet safe, and the second if only rivals are in doubt.
SHARES = (0.5, 0.1)


def look_at_all(design: Design, data: Dataset, memory: Memory, *, detailed: bool = True) -> Look:
    """`take_look`, but confident only if every arm of the answer is safe on every guardrail."""
    if not memory.guards:
        return take_look(design, data, memory, detailed=detailed)
    look = _guarded(design, data, memory, detailed)
    if not look.confident.any():
        return look

    def due(each: Memory) -> Memory:
        guards = tuple(map(due, each.guards))
        return replace(each, check_at=each.check_at * ~look.confident, guards=guards)

    # Nothing stops until every part's diagnostics have seen all the data.
    return _guarded(design, data, due(memory), detailed)


def harmful_on(guard: Memory) -> Array:
    return guard.certified & guard.answer


def safe_on(design: Design, guard: Memory) -> Array:
    safe = guard.certified & ~guard.answer
    safe[:, design.reference] = True
    return safe


@quiet
def _guarded(design: Design, data: Dataset, memory: Memory, detailed: bool) -> Look:
    parts = zip(design.guardrails.values(), data.guards, memory.guards, strict=True)
    guards = tuple(take_look(*part, detailed=False, final=False).memory for part in parts)
    harmful = np.any([harmful_on(each) for each in guards], axis=0)
    memory = replace(memory, guards=guards, harmful=harmful)
    look = take_look(design, data, memory, detailed=detailed, final=False)
    unproven = ~np.all([safe_on(design, each) for each in guards], axis=0) & ~memory.out
    awaited = unproven & look.memory.answer
    memory = replace(look.memory, reserved=_reserved(design, look, unproven))
    both = zip(design.guardrails.values(), guards, strict=True)
    held = [Conditions.of(measure, guard.doubts, data.accepted).held for measure, guard in both]
    confident = look.confident & ~awaited.any(axis=1) & ~np.any(held, axis=0)
    if detailed:
        if (look.confident & awaited.any(axis=1)).all():
            look = _weakest_guard(design, data, look, awaited)
        # A guardrail's evidence is not followed past its threshold, so it counts as just passing.
        risk = np.maximum(look.risk, np.where(awaited.any(axis=1), 1, design.delta))
        look = replace(look, risk=risk)
    return replace(look, memory=memory, confident=confident)


def _reserved(design: Design, look: Look, unproven: Array) -> Array:
    """The traffic for the arms whose safety matters, and for the reference beside them."""
    memory = look.memory
    claims = design.question.claims(memory.answer, memory.out)
    rivals = claims.arms(claims.needed & ~memory.certified, len(design.arms))
    awaited = unproven & memory.answer
    urgent = awaited.any(axis=1, keepdims=True)
    weights = np.where(urgent, awaited, unproven & rivals).astype(float)
    weights[:, design.reference] = np.sqrt(weights.sum(axis=1))
    share = np.where(rivals.any(axis=1, keepdims=True), np.where(urgent, *SHARES), 1)
    return share * weights / (row_sums(weights) + TINY)


def _weakest_guard(design: Design, data: Dataset, look: Look, awaited: Array) -> Look:
    """Once the reward is settled, the statistic to show is that of the guardrail furthest off."""
    others = ~awaited
    others[:, design.reference] = False
    found = []
    for measure, its_data, guard in zip(
        design.guardrails.values(), data.guards, look.memory.guards, strict=True
    ):
        if (awaited & ~guard.certified).any():
            conditions = Conditions.of(measure, guard.doubts, its_data.accepted)
            found.append(
                weigh_answer(measure, its_data, replace(guard, harmful=others), conditions)
            )
    weakest = min(found, key=lambda each: np.nan_to_num(each.statistic / each.threshold).min())
    return replace(look, statistic=weakest.statistic, threshold=weakest.threshold)
