"""What planning and simulating give."""

from dataclasses import dataclass

import numpy as np

from trackstop.core.dosing.base import ENDINGS, Boundaries, DecisionRow
from trackstop.core.numerics.arrays import Array, Bundle
from trackstop.core.reply import ReplyBody

REASONS = (*ENDINGS, "confident")


@dataclass(frozen=True)
class Endings(Bundle):
    """How each run ended."""

    counts: Array
    sums: Array
    answer: Array
    """The recommended arm or root move or, where the goal selects a set, that set."""
    eliminated: Array
    reason: Array
    """A position in REASONS."""
    doubts: Array
    """Every doubt that was raised at some time."""

    @classmethod
    def blank(cls, runs: int, arms: int, choices: int | None = None) -> "Endings":
        counts, sums = np.zeros((2, runs, arms))
        answer, eliminated = (np.zeros((runs, n), dtype=bool) for n in (choices or arms, arms))
        return cls(counts, sums, answer, eliminated, *np.zeros((2, runs), dtype=int))

    def ended(self, reason: str) -> Array:
        return self.reason == REASONS.index(reason)


class Plan(ReplyBody):
    weights: list[float] | None = None
    """The optimal proportions w*, in the order of the arms."""
    characteristic_time: float | None = None
    """T*; null when a tie makes it infinite, or when the means of a dose goal do not increase.
    For a tree it is known only to depth 2."""
    lower_bound: float | None = None
    """T*·kl(δ, 1−δ): no method with error δ needs fewer observations on average. For
    `bounded` it is an approximation, which treats the rewards as Gaussian."""
    expected_observations: float | None = None
    """An estimate for this design, within its budget; null if it may never stop."""
    guarantee: str
    boundaries: Boundaries | None = None
    """For BOIN."""
    decision_table: list[DecisionRow] | None = None
    """For BOIN: one row for each number of patients at a dose."""


class Characteristics(ReplyBody):
    runs: int
    mean_observations: float
    standard_error: float | None
    """Of `mean_observations`; null for one run."""
    quantiles: dict[str, float]
    """Of the observations, by probability."""
    error_rate: float
    """The share of runs that decided on a strictly wrong answer."""
    undecided_rate: float
    """The share that ended without confidence; for BOIN, without a dose."""
    selection: list[float]
    """The share of runs that ended with each arm, or each root move, recommended or selected."""
    mean_counts: list[float]
    """Each arm's mean number of observations."""
    reasons: dict[str, float]
    """The share of runs that stopped for each reason."""
    mean_toxicities: list[float] | None = None
    """For BOIN: each dose's mean number of toxicities."""
    early_stop_rate: float | None = None
    """For BOIN: the share of trials that ended before their budget."""
    mean_regret: float | None = None
    """For a space: how far the recommended point's mean falls short of the best, on average."""
    mean_points: float | None = None
    """For a space: the mean number of distinct points."""
