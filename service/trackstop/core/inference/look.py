"""A look: weigh the evidence, and check the assumptions before anything is concluded from it."""

from dataclasses import replace

import numpy as np

from trackstop.core.checks.conditions import Conditions
from trackstop.core.checks.diagnostics import diagnose
from trackstop.core.data.dataset import Dataset
from trackstop.core.data.doubts import ABOUT_LOSSES, Doubt, any_of
from trackstop.core.design.model import Design
from trackstop.core.inference.memory import Memory
from trackstop.core.inference.weighing import Look, weigh_answer
from trackstop.core.numerics.arrays import quiet, row_sums

# The diagnostics also run each time the observations have grown by this factor.
CHECK_GROWTH = 1.1
# These end when missing outcomes arrive, so they are checked at every look while they stand.
PASSING = Doubt.ONLY_CONVERSIONS | Doubt.UNEQUAL_RESPONSE | Doubt.METRIC_NEVER_POSTED | ABOUT_LOSSES


@quiet
def take_look(
    design: Design,
    data: Dataset,
    memory: Memory,
    *,
    detailed: bool = True,
    final: bool = True,
) -> Look:
    """Weigh the claims of the answer that the data suggest.

    Looks may come at any times. A look that is not `detailed` reaches the same certificates,
    and leaves out the work that only the statistic, threshold and risk need. Unless it is `final`,
    being confident ends nothing, and so calls for no fresh diagnostics.
    """

    def weigh(memory: Memory) -> Look:
        conditions = Conditions.of(design, memory.doubts, data.accepted)
        return weigh_answer(design, data, memory, conditions, detailed=detailed)

    look, observations = weigh(memory), row_sums(data.totals.counts)[:, 0]
    due = (observations >= memory.check_at) | any_of(memory.doubts, PASSING)
    due |= look.confident & final
    due |= row_sums(look.memory.certified & ~memory.certified)[:, 0] > 0
    if not due.any():
        return look

    runs, doubts = np.flatnonzero(due), memory.doubts.copy()
    claims = design.question.claims(look.memory.answer[runs], memory.out[runs])
    doubts[runs] = diagnose(design, data, runs, claims, memory.doubts[runs])
    if not design.tests_in_blocks:
        # Such a design keeps its certificates, and so the doubts under which they were given.
        doubts |= memory.doubts * memory.certified.any(axis=1)
    elif (changed := doubts != memory.doubts).any():
        look = weigh(replace(memory.unsettled(changed), doubts=doubts))
    check_at = np.where(due, observations * CHECK_GROWTH, memory.check_at)
    return replace(look, memory=replace(look.memory, doubts=doubts, check_at=check_at))
