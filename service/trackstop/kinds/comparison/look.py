"""A look: a pure function from a design and its table to what the data show.

It may be taken at any times, and as often as anyone likes, without raising the chance of error.
"""

from dataclasses import dataclass, replace

import numpy as np

from trackstop.design.model import Design
from trackstop.kinds.comparison.checks import split
from trackstop.kinds.comparison.evidence.judge import Judge
from trackstop.kinds.comparison.evidence.verdict import Verdict, of_guardrail, reach_verdict
from trackstop.stats.data.doubts import Doubt
from trackstop.stats.data.table import Measure, Table
from trackstop.stats.numerics.arrays import Array, Bundle, quiet


@dataclass(frozen=True)
class Look(Bundle):
    reward: Verdict
    guards: tuple[Verdict, ...]
    """One for each guardrail. Their claims and the reward's share one δ."""
    out: Array
    """Shaped (runs, arms): the arms that are disabled, or that a guardrail has ruled out."""
    harmful: Array
    unproven: Array
    """Shaped (runs, arms): the arms in play that are not yet safe on every guardrail."""
    confident: Array
    doubts: Array
    """Shaped (runs, measures): the questions and the failed checks to warn of."""

    def eliminated(self, design: Design) -> Array:
        """The arms that are out of the running, shaped (runs, arms)."""
        if not design.sampling.eliminates:
            return self.harmful
        reward, goal = self.reward, design.question.goal
        beaten = goal.eliminated(reward.claims, reward.certified, len(design.arms))
        return self.harmful | (beaten & settles_singly(design))


def settles_singly(design: Design) -> bool:
    """Whether an arm can rest once its claims have passed, while the others go on."""
    return not design.stopper.as_published or design.sampler.races


def judges_of(design: Design, table: Table) -> list[Judge]:
    metrics = zip(design.tests[1:], table.measures[1:], strict=True)
    others = (judge_of_metric(test, table, measure) for test, measure in metrics)
    return [Judge(design.tests[0], table, table.measures[0]), *others]


def judge_of_metric(test: Design, table: Table, measure: Measure) -> Judge:
    """The pilot's rewards are in before any bet, but its units' other values may come at any
    time. So those give a metric's bets no scale."""
    return Judge(test, replace(table, pilot_done=None), measure)


@quiet
def take_look(design: Design, table: Table, *, detailed: bool = False) -> Look:
    return look_with(judges_of(design, table), detailed=detailed)


def look_with(judges: list[Judge], *, detailed: bool, answer: Array | None = None) -> Look:
    """For a caller that goes on to ask the judges more. It may name the `answer` to weigh."""
    first, *others = judges
    design, table = first.design, first.table
    earlier, *earlier_guards = table.certificates or [None] * len(judges)
    guards = tuple(
        of_guardrail(judge, certificates, detailed=detailed)
        for judge, certificates in zip(others, earlier_guards, strict=True)
    )
    nobody = np.zeros(table.disabled.shape, dtype=bool)
    harmful = np.any([nobody, *(guard.certified & guard.answer for guard in guards)], axis=0)
    out = table.disabled | harmful
    unproven = np.any([nobody, *(~guard.certified for guard in guards)], axis=0) & ~out
    if guards:
        unproven[:, design.reference] = False
    if split.misfit(design, table):
        first.failed |= Doubt.SAMPLE_RATIO_MISMATCH.value
    barred = first.failed & Doubt.SAMPLE_RATIO_MISMATCH.value & ~design.accepted > 0
    too_few = (~table.disabled).sum(axis=1) < design.goal.fewest_arms
    reward = reach_verdict(
        first, earlier, out, detailed=detailed, barred=barred | too_few, answer=answer
    )
    confident = reward.complete & ~(unproven & reward.answer).any(axis=1)
    waiting = reward.would_stop & ~confident
    doubts = np.stack([judge.doubts(waiting) for judge in judges], axis=1)
    return Look(reward, guards, out, harmful, unproven, confident, doubts)
