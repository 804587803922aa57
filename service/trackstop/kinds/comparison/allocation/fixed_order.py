"""The paper's exact sampling, which is used only under the paper's own thresholds."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from trackstop.design.model import Design
from trackstop.kinds.comparison.allocation.weights import Needs, allocate, target_weights
from trackstop.stats.data.totals import Totals
from trackstop.stats.numerics.arrays import Array, Bundle, quiet, row_sums

# The target is worked out again when the observations have grown by this share, plus a few.
REFRESH_GROWTH = 0.01
REFRESH_EXTRA = 4


@dataclass(frozen=True)
class Target(Bundle):
    """The weights being tracked, and the observations at which they are next worked out."""

    weights: Array
    stale_at: Array

    @classmethod
    def blank(cls, arms: int, runs: int = 1) -> "Target":
        return cls(np.full((runs, arms), 1 / arms), np.ones(runs))


@quiet
def next_in_order(
    design: Design,
    totals: Totals,
    active: Array,
    target: Target,
    pending: Array,
    count: Array,
    random: Callable[[], np.random.Generator],
) -> tuple[Array, Target]:
    """How many of each run's next `count` units go to each arm, and the refreshed target."""
    estimates, out = design.reward.estimates(totals), ~active
    claims = design.question.claims(design.question.answer(estimates, out), out)
    needs = Needs(estimates, claims, active, np.zeros(active.shape), out)
    observations = row_sums(estimates.counts)[:, 0]
    if design.sampler.tracks and (stale := observations >= target.stale_at).any():
        weights = target.weights.copy()
        weights[stale] = target_weights(design, needs.picked(stale))
        following = observations * (1 + REFRESH_GROWTH) + REFRESH_EXTRA
        target = Target(weights, np.where(stale, following, target.stale_at))
    return allocate(design, needs, target.weights, pending, count, random), target


def interleaved(shares: Array) -> list[int]:
    """The arms in an order of which every prefix has about the same proportions."""
    arms = np.flatnonzero(shares)
    drawn = np.repeat(arms, shares[arms])
    turns = np.arange(len(drawn)) - np.searchsorted(drawn, drawn)
    order: list[int] = drawn[np.argsort((turns + 0.5) / shares[drawn], kind="stable")].tolist()
    return order
