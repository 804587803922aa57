"""When a look runs the diagnostics, and what their result means for its certificates."""

from typing import NamedTuple

import numpy as np

from trackstop.design.model import Design
from trackstop.kinds.comparison.checks.diagnostics import diagnose
from trackstop.kinds.comparison.evidence.memory import Memory
from trackstop.stats.claims.pairs import Claims
from trackstop.stats.data.dataset import Dataset
from trackstop.stats.data.doubts import ABOUT_LOSSES, Doubt, any_of
from trackstop.stats.numerics.arrays import Array, row_sums

# The diagnostics also run each time the observations have grown by this factor.
CHECK_GROWTH = 1.1
# These end when missing outcomes arrive, so they are checked at every look while they stand.
PASSING = (
    Doubt.ONLY_CONVERSIONS
    | Doubt.UNEQUAL_RESPONSE
    | Doubt.METRIC_NEVER_POSTED
    | Doubt.METRIC_OVERCOUNTED
    | ABOUT_LOSSES
)


class Checked(NamedTuple):
    doubts: Array
    check_at: Array
    stale: Array
    """The runs whose certificates were given under other doubts, and must be weighed again."""


def is_due(data: Dataset, memory: Memory) -> Array:
    """The runs to check even if the look certifies nothing."""
    return (_observations(data) >= memory.check_at) | any_of(memory.doubts, PASSING)


def check(
    design: Design, data: Dataset, memory: Memory, due: Array, claims: Claims, certified: Array
) -> Checked:
    """`claims` are those of the runs that are `due`, and `certified` what earlier looks passed."""
    runs, doubts = np.flatnonzero(due), memory.doubts.copy()
    doubts[runs] = diagnose(design, data, runs, claims, memory.doubts[runs])
    if not design.tests_in_blocks:
        # Such a design keeps its certificates, and so the doubts under which they were given.
        doubts |= memory.doubts * certified.any(axis=1)
    check_at = np.where(due, _observations(data) * CHECK_GROWTH, memory.check_at)
    return Checked(doubts, check_at, (doubts != memory.doubts) & design.tests_in_blocks)


def _observations(data: Dataset) -> Array:
    return row_sums(data.totals.counts)[:, 0]
