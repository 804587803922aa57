"""Has the level of all the arms moved over time? The mixture's proof needs fixed means."""

import numpy as np

from trackstop.kinds.comparison.checks.surprise import is_surprising, shares_in_turn
from trackstop.kinds.comparison.concern import Concern
from trackstop.kinds.comparison.evidence import rare_events
from trackstop.stats.data.doubts import Doubt
from trackstop.stats.data.table import Measure
from trackstop.stats.families.base import Family
from trackstop.stats.numerics.arrays import TINY, Array, row_sums

CONCERN = Concern(
    Doubt.BASELINE_MOVED,
    "The rewards of all arms have moved over time, which the proof does not allow",
    "Arms are compared within rounds instead. The betting stopping rule stays proven when the "
    "baseline moves",
)
FEWEST_UNITS = 30


def has_moved(family: Family, measure: Measure) -> Array:
    """For each run: whether all arms lie one way from their own means, in one round or in all the
    rounds up to some point.

    As later data come, each such shift moves like a random walk. So each is one anytime-valid test,
    with its own share of the false alarms.
    """
    totals, counts = measure.totals, measure.cells.counts
    whole = totals.counts[:, None] + TINY
    spread = rare_events.variances(family, family.estimates(totals))
    shifts = np.vecdot(counts, measure.cells.means - totals.means[:, None])
    # Rare events need more observations before their sum is near normal.
    enough = np.maximum(FEWEST_UNITS, 10 * family.pseudo_count(totals.pooled().means))
    sd = np.sqrt(spread.max(axis=1, keepdims=True)) + TINY
    # Each round has two shifts, and each shift has two directions.
    alarms = shares_in_turn(counts.shape[1]) / 4
    moved = np.zeros(len(counts), dtype=bool)
    for part, shift in ((counts, shifts), (counts.cumsum(axis=1), shifts.cumsum(axis=1))):
        shares = np.maximum(part * (1 - part / whole), 0)
        noise = np.sqrt(shares @ spread[..., None])[..., 0] + TINY
        # Sampling follows luck: an arm that starts well is drawn more, and then regresses. That
        # shifts each arm by up to about one standard error, all in the same direction.
        selection = (np.sqrt(shares) @ np.sqrt(spread)[..., None])[..., 0] - noise
        excess = np.where(row_sums(shares)[..., 0] >= enough, np.abs(shift) - selection, 0)
        moved |= is_surprising(excess / sd, (noise / sd) ** 2, alarms).any(axis=1)
    return moved
