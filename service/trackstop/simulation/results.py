"""What planning and simulating give."""

from dataclasses import dataclass

import numpy as np

from trackstop.kinds.trial.dosing.protocol import ENDINGS
from trackstop.kinds.trial.dosing.tables import Boundaries, DecisionRow, DesirabilityRow, PendingRow
from trackstop.stats.numerics.arrays import Array, Bundle
from trackstop.stats.reply import ReplyBody

REASONS = (*ENDINGS, "confident")
QUANTILES = (0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95)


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


class Need(ReplyBody):
    """The observations that a confident answer takes, if no budget ends the experiment first."""

    mean: float
    low: float
    """About one run in ten needs fewer."""
    high: float
    """About one run in ten needs more."""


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
    """An estimate for this design, within its budget; null if it may never stop. Under `thompson`
    this and the next two are null: simulate it instead."""
    needed: Need | None = None
    """Estimated; null if it may never stop, and for a dose trial."""
    undecided_rate: float | None = None
    """The estimated share of runs that reach the budget with no confident answer."""
    guarantee: str
    boundaries: Boundaries | None = None
    """For BOIN."""
    decision_table: list[DecisionRow] | None = None
    """For BOIN and 3+3: one row for each number of patients at a dose."""
    pending_table: list[PendingRow] | None = None
    """For TITE-BOIN, up to 18 patients at a dose."""
    desirability_table: list[DesirabilityRow] | None = None
    """For BOIN12, up to 9 patients at a dose."""
    rules: list[str] | None = None
    """For a trial: its rules in words."""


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
    """The share that ended without confidence; for a trial, with no dose where one was right."""
    selection: list[float]
    """The share of runs that ended with each arm, or each root move, recommended or selected."""
    mean_counts: list[float]
    """Each arm's mean number of observations."""
    reasons: dict[str, float]
    """The share of runs that stopped for each reason."""
    mean_toxicities: list[float] | None = None
    """For a trial: each dose's mean number of toxicities."""
    early_stop_rate: float | None = None
    """For a trial: the share that ended before their budget."""
    mean_regret: float | None = None
    """For a space: how far the recommended point's mean falls short of the best, on average."""
    mean_points: float | None = None
    """For a space: the mean number of distinct points."""
    right_doses: list[bool] | None = None
    """For a trial, as are all below: the doses nearest the target among those below 1.4 times
    it. For BOIN12, those of the highest utility among the acceptable ones."""
    overdoses: list[bool] | None = None
    """The doses above the target and above the right one. For BOIN12, all above the limit."""
    correct_selection: float | None = None
    """The share that selected a right dose or, where there is none, no dose."""
    overdose_selection: float | None = None
    no_selection: float | None = None
    """The share that selected no dose, rightly or not."""
    patients_overdosed: float | None = None
    """The mean number treated at an overdose."""
    mean_responses: list[float] | None = None
    mean_duration_days: float | None = None
    """From the first entry to the end of the last window, at `accrual_rate` and `window_days`."""
    accrual_rate: float | None = None
    window_days: float | None = None
    exact: bool | None = None
    """True when every path was added up in place of the runs, as for 3+3."""
