"""A look: weigh the evidence, and check the assumptions before anything is concluded from it."""

from dataclasses import replace

from trackstop.design.model import Design
from trackstop.kinds.comparison.checks.conditions import Conditions
from trackstop.kinds.comparison.evidence.checking import check, is_due
from trackstop.kinds.comparison.evidence.memory import Memory
from trackstop.kinds.comparison.evidence.weighing import Look, weigh_answer
from trackstop.stats.data.dataset import Dataset
from trackstop.stats.numerics.arrays import quiet, row_sums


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

    look = weigh(memory)
    due = is_due(data, memory) | (look.confident & final)
    due |= row_sums(look.memory.certified & ~memory.certified)[:, 0] > 0
    if not due.any():
        return look

    claims = design.question.claims(look.memory.answer[due], memory.out[due])
    doubts, check_at, stale = check(design, data, memory, due, claims, memory.certified)
    if stale.any():
        look = weigh(replace(memory.unsettled(stale), doubts=doubts))
    return replace(look, memory=replace(look.memory, doubts=doubts, check_at=check_at))
