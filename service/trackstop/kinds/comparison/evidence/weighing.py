"""Which claims the evidence certifies, and whether that makes an answer."""

from dataclasses import dataclass, replace

import numpy as np

from trackstop.design.model import Design
from trackstop.kinds.comparison.checks.conditions import Conditions
from trackstop.kinds.comparison.checks.evidence import both_tests, estimates_under, statistics
from trackstop.kinds.comparison.evidence.memory import NEVER, Memory, remembers
from trackstop.stats.claims.pairs import Claims
from trackstop.stats.data.dataset import Dataset
from trackstop.stats.data.doubts import Doubt, any_of
from trackstop.stats.data.totals import Totals
from trackstop.stats.numerics.arrays import Array, Bundle, mark, quiet

# However many claims are open, a detailed look weighs this many of the weakest.
WEAKEST = 8
# While some claim's statistic is below this, the risk is about 1 and only that claim is weighed.
FAINT = 0.5
# With so many claims to weigh, a quick look first drops those that surely fall short.
WORTH_SCREENING = 16
# Keeps the difference between a statistic and its threshold visible in a float.
LARGEST_STATISTIC = 1e12
# Below this statistic the gap is too uncertain to say how long the rest will take.
LEAST_TO_EXTRAPOLATE = 0.25


@dataclass(frozen=True)
class Look(Bundle):
    """The result of a look.

    `statistic` and `threshold` are those of the weakest open claim, which passes when the first
    reaches the second. With `risk`, they are NaN until every arm has an observation.
    """

    memory: Memory
    estimates: Totals
    confident: Array
    statistic: Array
    threshold: Array
    risk: Array
    evidence: Array
    """Each claim's log evidence, or infinity if it was not weighed."""


@quiet
def weigh_answer(
    design: Design,
    data: Dataset,
    memory: Memory,
    conditions: Conditions,
    *,
    detailed: bool = True,
    answer: Array | None = None,
) -> Look:
    """Weigh the claims of the answer that the data suggest, or review all those of a given one."""
    question, rule, level = design.question, design.stopper, -np.log(design.delta)
    estimates, reviewing = estimates_under(design, data, conditions), answer is not None
    to_date = any_of(conditions.doubts, Doubt.TOTALS_TO_DATE)
    if to_date.any():
        memory = memory.unsettled(to_date)
    if not remembers(design):
        memory = replace(memory, certified=np.zeros_like(memory.certified))
    out = memory.out
    if answer is None:
        answer = question.answer(estimates, memory.eliminated | out)
        answer = question.goal.keep(answer, memory.answer, memory.certified) & ~out
    claims = question.claims(answer, out)
    certified, peaks = _carried_over(design, memory, answer, claims)

    observations = estimates.counts.sum(axis=1, keepdims=True)
    seen = (estimates.counts + out).min(axis=1, keepdims=True) > 0
    barred = conditions.held | data.waiting
    ready = allowed = seen & (observations >= design.min_observations) & ~barred[:, None]
    lap, by_laps = memory.lap, design.sampler.races and not rule.remembers
    if by_laps:
        racing = claims.arms(claims.needed & ~certified, question.arms)
        lap = np.where(racing, estimates.counts, observations).min(axis=1)
        ready = ready & (lap > memory.lap)[:, None]

    statistic = statistics(design, claims, estimates, conditions)
    if data.adjustment is not None:
        statistic = statistic * data.adjustment.gain[:, None]
    statistic = np.minimum(statistic, LARGEST_STATISTIC)
    unsettled = claims.needed & ~certified
    ceiling = rule.ceiling(question, statistic, observations)
    hopeful = unsettled & ready & (ceiling >= level)
    weighed = hopeful
    if reviewing:
        weighed = unsettled & seen
    elif detailed:
        weighed = hopeful | (seen & _worth_weighing(unsettled, statistic, ceiling, peaks))
    elif np.count_nonzero(trusted := hopeful & ~conditions.alone[:, None]) >= WORTH_SCREENING:
        hopeful[trusted] = ~rule.falls_short(question, data, estimates, claims[trusted], level)
        weighed = hopeful
    weight = np.full(statistic.shape, np.inf)
    if weighed.any():
        floor = 0.0 if detailed else level
        found = both_tests(
            design, data, estimates, claims[weighed], statistic[weighed], conditions, floor
        )
        # The cap keeps a detailed look from showing a pass that a quick one would not find.
        found = np.fmax(found, -LARGEST_STATISTIC)
        weight[weighed] = np.where(found < level, found, np.minimum(found, ceiling[weighed]))

    passed = hopeful & (weight >= level)
    if by_laps and question.goal.pools_witnesses and not reviewing and passed.any():
        # The published races drop only the worst arm after each lap. A review runs no laps.
        ranks = np.argsort(np.where(passed, -statistic, np.inf), kind="stable").argsort()
        passed = passed & (ranks < (lap - memory.lap)[:, None])
    since = memory.passing_since
    if to_date.any() and data.remarks is not None and not reviewing:
        # One stale or half-loaded snapshot must decide nothing, so two in a row have to agree.
        now, same = data.remarks.snapshots[:, None], (answer == memory.answer).all(axis=1)
        since = np.where(passed, np.where(same[:, None], np.minimum(since, now), now), NEVER)
        passed = passed & (~to_date[:, None] | (since < now))
    certified = certified | passed
    eliminated = memory.eliminated
    if remembers(design) and passed.any():
        eliminated = eliminated | question.goal.eliminated(claims, certified, question.arms)
    confident = (certified | ~claims.needed).all(axis=1) & allowed[:, 0]
    memory = replace(
        memory,
        answer=answer,
        eliminated=eliminated,
        certified=certified,
        peaks=peaks,
        lap=lap,
        passing_since=since,
    )
    if not detailed:
        return Look(memory, estimates, confident, np.nan, np.nan, np.nan, weight)

    highest = np.where(weighed, np.maximum(peaks, weight), peaks)
    if rule.remembers:
        peaks = np.where(ready, highest, peaks)
    strength = np.where(certified, np.maximum(highest, level), highest)
    strength = np.where(claims.needed, strength, np.inf)
    risk = np.exp(-strength.min(axis=1))
    risk = np.where(confident, np.minimum(risk, design.delta), risk)
    # Where earlier looks settled every claim, the weakest certificate stands in.
    known = np.where(weighed.any(axis=1, keepdims=True), weight, strength)
    weakest = np.arange(len(known)), known.argmin(axis=1)
    shown = np.where(seen[:, 0], statistic[weakest], np.nan)
    return Look(
        replace(memory, peaks=peaks),
        estimates,
        confident,
        shown,
        threshold_for(shown, level - known[weakest]),
        np.where(seen[:, 0], risk, np.nan),
        weight,
    )


def threshold_for(statistic: Array, shortfall: Array) -> Array:
    """The threshold to show beside a statistic. Rounding must not close a shortfall."""
    least = np.where(shortfall > 0, np.nextafter(statistic, np.inf), -np.inf)
    return np.maximum(statistic + shortfall, least)


def _carried_over(
    design: Design, memory: Memory, answer: Array, claims: Claims
) -> tuple[Array, Array]:
    """The certificates and peaks that still apply. Forgetting one only lowers the evidence."""
    if design.question.goal.pools_witnesses or (answer == memory.answer).all():
        return memory.certified, memory.peaks
    earlier = design.question.claims(memory.answer)
    same = (earlier.first == claims.first) & (earlier.second == claims.second)
    same &= earlier.second_sign == claims.second_sign
    settled = (memory.certified & same) | memory.eliminated[claims.run, claims.second]
    return settled, memory.peaks * same


def _worth_weighing(unsettled: Array, statistic: Array, ceiling: Array, peaks: Array) -> Array:
    """The open claims that can set the reported threshold or lower the risk."""
    statistic = np.where(unsettled, statistic, np.inf)
    faint = statistic.min(axis=1, keepdims=True) < FAINT
    weakest = np.arange(statistic.shape[1]) == statistic.argmin(axis=1)[:, None]
    if unsettled.shape[1] > WEAKEST and not faint.all():
        slots = np.argpartition(statistic, WEAKEST, axis=1)[:, :WEAKEST]
        reachable = np.where(unsettled, ceiling, np.inf).min(axis=1, keepdims=True)
        unsettled = unsettled & (mark(slots, unsettled.shape[1]) | (peaks < reachable))
    return np.where(faint, weakest, unsettled)
