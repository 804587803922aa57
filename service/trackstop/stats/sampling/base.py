"""What every sampling rule provides."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, ClassVar, Self

import numpy as np
from pydantic import Field

from trackstop.stats.claims.pairs import Claims
from trackstop.stats.data.totals import Totals
from trackstop.stats.families.base import Family
from trackstop.stats.goals.base import Goal
from trackstop.stats.numerics.arrays import Array, fill
from trackstop.stats.question.question import Question
from trackstop.stats.question.rules import Sampling
from trackstop.stats.values import Number

# A rule that picks one pair at a time reconsiders whenever the draws have grown by this share.
RECONSIDER = 0.02


@dataclass(frozen=True)
class Situation:
    """What a sampling rule steers by."""

    question: Question
    totals: Totals
    """Shrunk means and variances. The counts include pending assignments."""
    claims: Claims
    """The current answer's claims; `needed` marks those that are still open."""
    active: Array
    """The arms that may be sampled."""
    weights: Array
    """The target proportions, for a rule that tracks them."""
    level: Array
    """The stopping rule's level for divergence intervals, shaped (runs, 1)."""
    settles_singly: bool
    """Whether claims are settled one by one, so that an arm can rest while others go on."""
    random: Callable[[], np.random.Generator]
    least_share: float = 0
    """What each of a claim's two arms gets of its draws, at least."""

    def after(self, drawn: Array) -> "Situation":
        return replace(self, totals=replace(self.totals, counts=self.totals.counts + drawn))


class SamplingRule(Sampling):
    """A sampling rule turns a situation into an allocation."""

    races: ClassVar[bool] = False
    """Whether claims are judged, for good, each time every active arm has had a turn."""

    def exploration(self, draws: Array) -> Array:
        """The count below which an arm is sampled before any other."""
        return 0.0

    @abstractmethod
    def allocate(self, situation: Situation, count: Array) -> Array:
        """How many of each run's next `count` draws go to each arm."""


class Exploring(SamplingRule):
    """A rule that forces every arm's count to grow like √t."""

    exploration_offset: Annotated[Number, Field(ge=0)] | None = None
    """An arm with fewer than √t minus this many draws comes first. Default: half the arms."""

    def resolved(self, names: Sequence[str], family: Family, goal: Goal) -> Self:
        if self.exploration_offset is not None:
            return self
        return self.model_copy(update={"exploration_offset": len(names) / 2})

    def exploration(self, draws: Array) -> Array:
        return np.sqrt(draws) - self.exploration_offset


def by_weakest_claim(
    situation: Situation, count: Array, judge: Callable[[Situation], tuple[Claims, Array, Array]]
) -> Array:
    """Allocate for a rule that picks the weakest claim, and then one of its two arms.

    `judge` gives the claims, their strengths and the share of the draws due to each first arm.
    A large batch goes in steps, and with many arms a step covers several claims.
    """
    drawn = np.zeros(situation.active.shape, dtype=np.int64)
    while count.any():
        claims, strength, share = judge(now := situation.after(drawn))
        step = np.minimum(count, np.ceil(RECONSIDER * now.totals.counts.sum(axis=1)).astype(int))
        breadth = np.maximum(claims.needed.sum(axis=1, keepdims=True) // 8, 1)
        order = np.where(claims.needed, np.nan_to_num(strength), np.inf).argsort(kind="stable")
        order = order[:, : min(breadth.max(), step.max())]
        draws = fill(np.where(np.arange(order.shape[1]) < breadth, 0, -np.inf), step)
        run = claims.run[:, :1]
        chance = np.clip(
            np.nan_to_num(share[run, order], nan=0.5),
            situation.least_share,
            1 - situation.least_share,
        )
        firsts = np.floor(draws * chance + situation.random().random(draws.shape)).astype(int)
        np.add.at(drawn, (run, claims.first[run, order]), firsts)
        np.add.at(drawn, (run, claims.second[run, order]), draws - firsts)
        count = count - step
    return drawn
