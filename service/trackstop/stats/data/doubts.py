"""The assumptions that data can refute. Each has the warning of the same name."""

from collections.abc import Iterable
from enum import IntFlag
from typing import Annotated, Literal

from pydantic import Field

from trackstop.stats.numerics.arrays import Array


class Doubt(IntFlag):
    """A run's doubts are one whole number. The values are stored, so they never change."""

    BASELINE_MOVED = 1
    SAMPLE_RATIO_MISMATCH = 2
    SKEWED_REWARDS = 4
    EXCESS_VARIANCE = 8
    LATE_OUTCOMES = 16
    TOTALS_TO_DATE = 32
    """Declared by the caller, so it has no warning."""
    ONLY_CONVERSIONS = 64
    UNEQUAL_RESPONSE = 128
    ROUNDED_MEANS = 256
    OUTCOMES_NOT_FINAL = 512
    ARMS_NEVER_TOGETHER = 1024
    REPEATED_EVENTS = 2048
    UNITS_SWITCHED = 4096
    COVARIATE_IMBALANCE = 8192
    METRIC_NEVER_POSTED = 16384
    RUNNING_TOTALS = 32768
    REWARD_NEVER_POSTED = 65536
    OUTCOMES_REFUSED = 131072
    MOSTLY_CLIPPED = 262144
    METRIC_OVERCOUNTED = 524288

    @classmethod
    def named(cls, codes: Iterable[str]) -> "Doubt":
        """Codes of other warnings are passed over."""
        return cls(sum({cls.__members__.get(code.upper(), 0) for code in codes}))

    @property
    def codes(self) -> list[str]:
        return [str(each.name).lower() for each in self]


ABOUT_LOSSES = Doubt.REWARD_NEVER_POSTED | Doubt.OUTCOMES_REFUSED | Doubt.MOSTLY_CLIPPED
"""These say that what counted is not what happened."""
BEYOND_REPAIR = (
    ABOUT_LOSSES
    | Doubt.METRIC_OVERCOUNTED
    | Doubt.ONLY_CONVERSIONS
    | Doubt.UNEQUAL_RESPONSE
    | Doubt.ROUNDED_MEANS
    | Doubt.OUTCOMES_NOT_FINAL
    | Doubt.ARMS_NEVER_TOGETHER
    | Doubt.REPEATED_EVENTS
    | Doubt.UNITS_SWITCHED
    | Doubt.METRIC_NEVER_POSTED
    | Doubt.RUNNING_TOTALS
)
"""No test can make up for these."""
ABOUT_THE_LAW = Doubt.SKEWED_REWARDS | Doubt.EXCESS_VARIANCE
"""These say that the rewards are not of the declared family."""
ABOUT_THE_MEANS = (
    Doubt.BASELINE_MOVED
    | Doubt.SAMPLE_RATIO_MISMATCH
    | Doubt.LATE_OUTCOMES
    | Doubt.COVARIATE_IMBALANCE
)
"""Under these the stopping rule's own means mislead, so they are fitted from the blocks."""

WarningCode = Literal[
    "baseline_moved",
    "sample_ratio_mismatch",
    "skewed_rewards",
    "excess_variance",
    "late_outcomes",
    "only_conversions",
    "unequal_response",
    "rounded_means",
    "outcomes_not_final",
    "arms_never_together",
    "repeated_events",
    "units_switched",
    "covariate_imbalance",
    "placeholder_units",
    "misdated_rewards",
    "metric_never_posted",
    "reward_never_posted",
    "outcomes_refused",
    "mostly_clipped",
    "metric_overcounted",
    "running_totals",
    "missed_window",
    "leaders_tied",
    "evidence_held_back",
    "no_longer_supported",
    "no_patient_protection",
    "wild_reward",
    "rewards_alike",
    "norm_exceeded",
    "repeated_rewards",
]
Accepted = Annotated[tuple[WarningCode, ...], Field(max_length=50)]


def any_of(doubts: Array, kinds: Doubt) -> Array:
    """Which runs have one of these doubts."""
    return doubts & kinds.value > 0
