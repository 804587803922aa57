"""What an experiment asks, as its sampling and stopping rules see it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, get_args

from trackstop.stats.bets.prior import Prior
from trackstop.stats.claims.oracle import Optimum
from trackstop.stats.claims.pairs import Claims
from trackstop.stats.data.totals import Totals
from trackstop.stats.families.base import Family
from trackstop.stats.goals.base import Goal
from trackstop.stats.numerics.arrays import Array

Guarantee = Literal["proven", "asymptotic", "model", "heuristic", "none"]


@dataclass(frozen=True)
class Question:
    names: tuple[str, ...]
    family: Family
    goal: Goal
    delta: float
    prior: Prior
    expected_margin: float
    """The hinted amount by which the hardest claim holds, or 0."""
    budget: int | None = None

    @property
    def arms(self) -> int:
        return len(self.names)

    def answer(self, totals: Totals, eliminated: Array) -> Array:
        return self.goal.answer(self.names, self.family, totals, eliminated)

    def claims(self, answer: Array, out: Array | None = None) -> Claims:
        claims = self.goal.claims(self.names, answer)
        return claims if out is None else claims.without(out)

    def optimum(self, claims: Claims, truth: Totals, tolerance: float) -> Optimum:
        return self.goal.optimum(self.family, claims, truth, tolerance)


def weakest(guarantees: Iterable[Guarantee]) -> Guarantee:
    return max(guarantees, key=get_args(Guarantee).index)
