"""Whether the data still support a confident stop.

Claims are certified one by one, and an early certificate stands although its evidence drifts
afterwards. So a stop is not asked to pass again all at once. It is withdrawn when corrections have
weakened a claim that does not pass now, or when later outcomes have left a claim no evidence.
"""

from dataclasses import dataclass, replace

import numpy as np

from trackstop.design.model import Design
from trackstop.kinds.comparison.checks.conditions import Conditions
from trackstop.kinds.comparison.checks.diagnostics import diagnose
from trackstop.kinds.comparison.evidence.memory import Memory
from trackstop.kinds.comparison.evidence.weighing import weigh_answer
from trackstop.kinds.comparison.guardrails.look import harmful_on
from trackstop.stats.claims.pairs import Claims
from trackstop.stats.data.dataset import Dataset
from trackstop.stats.data.doubts import ABOUT_LOSSES, ABOUT_THE_LAW
from trackstop.stats.numerics.arrays import Array

# In nats. The first allows for the tolerance of the search for an infimum.
WEAKENED = 0.02
COLLAPSED = 1.0
LARGEST = 1e6


@dataclass(frozen=True)
class Support:
    """Each claim's log evidence."""

    at_stop: Array
    latest: Array
    corrected_by: Array
    """The sum of the changes that corrections have made."""

    @classmethod
    def at(cls, evidence: Array) -> "Support":
        evidence = np.clip(evidence, -LARGEST, LARGEST)
        return cls(evidence, evidence, np.zeros(evidence.shape))

    def after(self, evidence: Array, *, corrected: bool) -> "Support":
        latest = np.clip(evidence, -LARGEST, LARGEST)
        return Support(self.at_stop, latest, self.corrected_by + corrected * (latest - self.latest))

    def is_lost(self, level: float) -> bool:
        weakened = (self.latest < level) & (self.corrected_by < -WEAKENED)
        collapsed = (self.latest <= 0) & (self.latest < self.at_stop - COLLAPSED)
        return bool((weakened | collapsed).any())


def rechecked(
    design: Design, data: Dataset, memory: Memory, *, corrected: bool, claims: Claims | None = None
) -> Memory:
    """With the doubts as they now stand. Later traffic says nothing against the stop's own, unless
    it shows the rewards' law, or what its units' outcomes really were."""
    claims = claims or design.question.claims(memory.answer, memory.out)
    found = diagnose(design, data, np.zeros(1, dtype=int), claims, memory.doubts)
    parts = zip(design.guardrails.values(), data.guards, memory.guards, strict=True)
    return replace(
        memory,
        doubts=memory.doubts
        | (found if corrected else found & (ABOUT_THE_LAW | ABOUT_LOSSES).value),
        guards=tuple(rechecked(*part, corrected=corrected) for part in parts),
    )


def evidence_now(design: Design, data: Dataset, memory: Memory) -> Array:
    """Every claim that the final answer rests on, weighed on the data as they now stand."""
    found = [_weighed(design, data, memory)]
    parts = zip(design.guardrails.values(), data.guards, memory.guards, strict=True)
    for measure, its_data, guard in parts:
        relied_on = memory.answer | harmful_on(guard)
        found.append(np.where(relied_on, _weighed(measure, its_data, guard), np.inf))
    return np.hstack(found)


def _weighed(design: Design, data: Dataset, memory: Memory) -> Array:
    blank = replace(Memory.blank(design), disabled=memory.disabled, harmful=memory.harmful)
    conditions = Conditions.of(design, memory.doubts, data.accepted)
    return weigh_answer(design, data, blank, conditions, answer=memory.answer).evidence
