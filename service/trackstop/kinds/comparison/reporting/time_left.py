"""When a running comparison will end, in observations and in days, or nothing if nobody can say."""

import math

import numpy as np

from trackstop.experiments.schemas.estimates import RemainingRange
from trackstop.kinds.comparison.evidence.judge import Judge
from trackstop.kinds.comparison.evidence.scales import period_tested
from trackstop.kinds.comparison.look import Look
from trackstop.kinds.comparison.reporting.remaining import more_needed
from trackstop.stats.data.table import Source

HOUR, DAY = 3600, 86_400
# The pace is that of the last week, which evens out weekdays. Less than an hour shows none.
PACE_OVER, SHORTEST_PACE = 7 * DAY, HOUR
# The observations that `min_seconds` will bring, as multiples of those at the recent pace.
PACE_DOUBT = np.array([0.8, 1, 1.25])
# A range that reaches beyond this multiple of the observations so far is mostly guesswork.
FURTHEST = 100


def time_left(
    judges: list[Judge], look: Look, awaited: int
) -> tuple[int, RemainingRange] | tuple[None, None]:
    """For one run: the observations that are as likely to be too few as too many, and the range.
    At least the `awaited` ones must come, whatever the evidence."""
    judge, design = judges[0], judges[0].design
    observations, pace = int(look.reward.estimates.counts.sum()), _pace(judge)
    wait = max(design.min_seconds - np.ptp(period_tested(judge.table, judge.measure)), 0)
    more = None if wait and pace is None else more_needed(judges, look)
    if more is None:
        return None, None
    more = np.maximum(more, max(design.min_observations - observations, awaited, 1))
    more[-1] += _batch_size(judge)
    room = max((design.max_observations or math.inf) - observations, 1)
    if not min(more[-1], room) <= FURTHEST * observations:
        return None, None
    low, middle, high = np.minimum(np.maximum(more, wait * (pace or 0) * PACE_DOUBT), room).round()
    found = RemainingRange(low=low, high=high)
    if pace is not None:
        seconds = np.minimum(np.maximum(more / pace, wait), room / pace)
        found.low_days, _, found.high_days = (float(f"{each / DAY:.3g}") for each in seconds)
    return int(middle), found


def _pace(judge: Judge) -> float | None:
    """The observations in a second, since the end of the last round that is a week old, or else
    of the first round. A batch's units arrived before it was sent, so the first tells no pace."""
    assert judge.table.rounds.times is not None, "a simulated table has no times"
    counts = judge.measure.arrived[0].sum(axis=1)
    ends = judge.table.rounds.times[0, counts > 0, 1]
    last, first = np.fmax.reduce(ends), np.fmin.reduce(ends)
    since = ends[ends <= last - PACE_OVER].max(initial=first)
    if not last - since >= SHORTEST_PACE:
        return None
    return float(counts[counts > 0][ends > since].sum() / (last - since))


def _batch_size(judge: Judge) -> float:
    """Totals that come again and again can end the experiment only when they come."""
    counts = judge.measure.arrived[0].sum(axis=1)
    batches = counts[(judge.table.rounds.source[0] == Source.TOTALS) & (counts > 0)]
    return float(batches[-1]) if len(batches) > 1 else 0.0
