"""The questions that data can leave open and the checks that they can fail, as bit flags."""

from collections.abc import Iterable
from enum import IntFlag
from typing import Annotated, Literal

from pydantic import Field

from trackstop.stats.numerics.arrays import Array


class Doubt(IntFlag):
    """Each has the warning of the same name. The values are stored, so they never change."""

    # Checks.
    BASELINE_MOVED = 1
    SAMPLE_RATIO_MISMATCH = 2
    SKEWED_REWARDS = 4
    EXCESS_VARIANCE = 8
    UNEQUAL_RESPONSE = 16
    EFFECT_CHANGED = 32
    # Questions.
    MISSING_OUTCOMES = 64
    RUNNING_TOTALS = 128
    ROUNDED_MEANS = 256
    OUTCOMES_REFUSED = 512
    MOSTLY_CLIPPED = 1024
    REWARD_NEVER_POSTED = 2048
    COVARIATE_TIMING = 4096
    LATER_LOGINS = 2**16
    UNEVEN_EXCLUSIONS = 2**17
    UNITS_CHANGE_ARMS = 2**18

    @classmethod
    def named(cls, codes: Iterable[str]) -> "Doubt":
        """Codes of other warnings are passed over."""
        return cls(sum({cls.__members__.get(code.upper(), 0) for code in codes}))

    @property
    def codes(self) -> list[str]:
        return [str(each.name).lower() for each in self]


ABOUT_THE_LAW = Doubt.SKEWED_REWARDS | Doubt.EXCESS_VARIANCE
"""These say that the rewards are not of the declared family."""
ABOUT_THE_FIT = ABOUT_THE_LAW | Doubt.BASELINE_MOVED
"""Under these the proof does not apply, and the test within rounds decides alone."""

WarningCode = Literal[
    "baseline_moved",
    "sample_ratio_mismatch",
    "skewed_rewards",
    "excess_variance",
    "unequal_response",
    "effect_changed",
    "missing_outcomes",
    "running_totals",
    "rounded_means",
    "outcomes_refused",
    "mostly_clipped",
    "reward_never_posted",
    "covariate_timing",
    "later_logins",
    "uneven_exclusions",
    "placeholder_units",
    "units_change_arms",
    "leaders_tied",
    "no_longer_supported",
    "no_patient_protection",
    "only_conversions",
    "wild_reward",
    "rewards_alike",
    "norm_exceeded",
    "repeated_rewards",
]
Accepted = Annotated[tuple[WarningCode, ...], Field(max_length=50)]


def any_of(doubts: Array, kinds: Doubt) -> Array:
    """Which runs have one of these doubts."""
    return doubts & kinds.value > 0
