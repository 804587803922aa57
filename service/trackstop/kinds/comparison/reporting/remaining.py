"""How many more observations a running comparison will need.

The time to a stop goes as one over the squared gap, and the gap is poorly known until the end is
near. So no single figure is honest. This imagines many futures: each draws true means that fit the
data so far, and lets the evidence for its claims drift and wander until they pass. The draws are
fixed, so the same table always gives the same range. `benchmarks/remaining.py` measures it.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import ndtri

from trackstop.kinds.comparison.allocation.weights import largest_by_arm
from trackstop.kinds.comparison.evidence.judge import Judge
from trackstop.kinds.comparison.evidence.scales import LARGEST_STATISTIC
from trackstop.kinds.comparison.evidence.verdict import Verdict
from trackstop.kinds.comparison.look import Look, settles_singly
from trackstop.kinds.comparison.reporting.adjusted import effect_unit, reward_variances
from trackstop.stats.claims.pairs import Claims
from trackstop.stats.data.table import Source
from trackstop.stats.data.totals import Totals
from trackstop.stats.numerics.arrays import TINY, Array
from trackstop.stats.stopping.base import Standing

# The low end, the middle and the high end, as shares of the futures. They are set so that about 8
# simulated runs in 10 end between the two ends. A margin is there for arms that are nearly tied,
# which is the slowest case and one that few futures draw, so the second set reaches further.
QUANTILES, QUANTILES_WITH_MARGIN = np.array([[0.15, 0.5, 0.86], [0.15, 0.5, 0.97]])
FUTURES = 128
# A look stays cheap, because nothing is imagined while more arms than this are unsettled, or for a
# goal with more claims than the second figure.
MOST_OPEN_ARMS, MOST_CLAIMS = 24, 1000
# The multiples of a claim's present information at which its evidence is examined.
GROWTHS = 1 + np.geomspace(0.004, 2000, 36)
_LINE_BASIS = np.array([GROWTHS**0, GROWTHS - 1], dtype=np.float32)
# A claim passes at some time between two growths, for which their middle stands.
_MIDDLES = np.append(1 + (GROWTHS[:-1] - 1) * np.sqrt((GROWTHS[0] - 1) / (GROWTHS[1] - 1)), 1e9)
# Before the data, a gap is about equally likely to have any order of magnitude above this many
# effect units. Smaller gaps are all as likely as each other.
SMALL_GAP = 0.05
# While a gap's standard error is above this many effect units, a range would show only that belief.
COARSEST = 0.25
# Below this statistic a gap may well be 0, and only a margin or a budget then promises an end.
LEAST_STATISTIC = 0.5


@dataclass(frozen=True)
class Futures:
    """Arrays have one row for each future."""

    answer: Array
    counts: Array
    """The observations that each arm needs, if the traffic goes where it is needed."""
    growth: Array
    """The multiple of the data that is needed, if the traffic is split as it has been."""
    weights: Array
    """How plausible the future is beforehand."""


def more_needed(judges: list[Judge], look: Look) -> Array | None:
    """For one run: the further observations that its claims need, at each of `QUANTILES`. A
    figure that lies beyond anything imagined is vast."""
    design, reward = judges[0].design, look.reward
    unsettled = reward.claims.needed & ~(reward.certified & settles_singly(design))
    racing = reward.claims.arms(unsettled, len(design.arms))
    if not _can_be_foreseen(judges[0], reward.statistic[unsettled], racing[0]):
        return None
    futures = _futures(judges[0], reward, racing, look.out | look.eliminated(design))
    counts, growth = futures.counts, futures.growth
    for judge, guard in zip(judges[1:], look.guards, strict=True):
        doubted = ~guard.certified & (racing | reward.answer) & ~look.out
        doubted[:, design.reference] = True
        if doubted.sum() > MOST_OPEN_ARMS:
            return None
        safety = _futures(judge, guard, doubted, look.out, futures.answer)
        counts, growth = np.maximum(counts, safety.counts), np.maximum(growth, safety.growth)
    present = reward.estimates.counts[0]
    if _is_steered(judges[0]):
        more = np.maximum(counts - present, 0).sum(axis=1)
    else:
        more = (growth - 1) * present[~judges[0].table.disabled[0]].sum()
    order = more.argsort()
    shares = futures.weights[order].cumsum()
    quantiles = QUANTILES_WITH_MARGIN if design.goal.margin else QUANTILES
    return more[order[shares.searchsorted(quantiles * shares[-1])]]


def _can_be_foreseen(judge: Judge, statistics: Array, racing: Array) -> bool:
    """`statistics` are those of the unsettled claims, and `racing` marks their arms."""
    design, scales = judge.design, judge.scales
    # A rule that earns starves the very arms that a stop needs.
    if design.sampler.earns or design.goal.multiplicity(len(racing)) > MOST_CLAIMS:
        return False
    if not racing.any():
        return True
    is_bounded = design.goal.margin or design.max_observations
    if racing.sum() > MOST_OPEN_ARMS or not (is_bounded or statistics.min() >= LEAST_STATISTIC):
        return False
    squares = reward_variances(scales) / scales.estimates.counts[0]
    return bool(np.sqrt(2 * squares[racing].mean()) <= COARSEST * effect_unit(scales))


def _is_steered(judge: Judge) -> bool:
    """Whether settled arms stop getting traffic, which needs a caller who follows the weights."""
    rounds, counts = judge.table.rounds, judge.measure.cells.counts
    follows = ((rounds.source == Source.DRAWN) & rounds.units.any(axis=2)).any()
    return judge.design.sampler.eliminates and bool(follows or counts[rounds.weighted].any())


def _futures(
    judge: Judge, verdict: Verdict, racing: Array, out: Array, about: Array | None = None
) -> Futures:
    """Only the arms that are `racing` have claims left. A guardrail's claims matter only if they
    are `about` an arm of that future's answer."""
    design, now, question = judge.design, verdict.estimates[0], judge.design.question
    spread, counts = reward_variances(judge.scales) + TINY, np.maximum(now.counts, 1)
    squares, arms = spread / counts, np.flatnonzero(racing[0])
    means = np.tile(now.means, (FUTURES, 1))
    noise = _normals()[:, : len(arms)] if about is None else _normals()[:, ::-1][:, : len(arms)]
    means[:, arms] += np.sqrt(squares[arms]) * noise
    answer = question.answer(Totals(counts + 0 * means, means, now.variances + 0 * means), out)
    claims = question.claims(answer & ~out, np.broadcast_to(~racing, means.shape))
    needed = claims.needed if about is None else claims.needed & about
    margins = claims.margins(means[claims.run, claims.first], means[claims.run, claims.second])
    hardest = np.arange(FUTURES), np.where(needed, margins, np.inf).argmin(axis=1)
    gaps = (margins + claims.offset * design.goal.compares_arms)[hardest]
    weights = 1 / np.hypot(gaps / effect_unit(judge.scales), SMALL_GAP)

    some, growths = claims[needed], np.ones(needed.shape)
    pair_squares = squares[claims.first] + squares[claims.second]
    errors = np.sqrt(pair_squares[needed])
    line = design.stopper.passing_scores(question, _standing(judge, verdict, squares), GROWTHS)
    growths[needed] = _passing_growths(judge, some, margins[needed], errors, line)
    wanted = _counts_for(claims, needed, pair_squares / growths, spread, counts)
    return Futures(answer, wanted, growths.max(axis=1), weights)


def _standing(judge: Judge, verdict: Verdict, squares: Array) -> Standing:
    """That of the weakest claim. `squares` are the arms' squared standard errors."""
    claims, now = verdict.claims, verdict.estimates
    slot = 0, np.where(claims.needed, verdict.evidence, np.inf).argmin()
    pair, evidence = np.array([claims.first[slot], claims.second[slot]]), verdict.evidence[slot]
    counts, error = now.counts[0, pair], np.sqrt(squares[pair].sum())
    unit = judge.design.reward.size_unit(now.means[0, pair].mean())
    unit = np.sqrt(squares[pair] @ counts / 2) if unit is None else unit
    # A reading that has too little data yet has no evidence at all, which more data will mend.
    shortfall = judge.level - (evidence if evidence > -LARGEST_STATISTIC else 0)
    score, scale = np.sqrt(2 * verdict.statistic[slot]), error / unit / (1 / counts).sum()
    return Standing(score, shortfall, scale, now.counts.sum())


def _passing_growths(
    judge: Judge, claims: Claims, truths: Array, errors: Array, line: Array
) -> Array:
    """For a flat list of claims that hold by `truths`: the multiple of its information at which
    each passes, or luck passes the claim that would take its place."""
    design, means = judge.design, judge.scales.estimates.means[0]
    # The margin below which the data suggest the other claim about the same two arms.
    turn = design.goal.margin / (1 if design.goal.reference(design.names) is None else 2)
    start = (claims.margins(means[claims.first], means[claims.second]) - turn) / errors
    # A score is a straight line in the growth plus a path. Single precision is ample, and quicker.
    lines = np.stack([start, (truths - turn) / errors], axis=1).astype(np.float32)
    paths, overshoot = _paths()
    scores = paths.take((np.arange(len(errors)) + claims.run) % len(paths), axis=0)
    scores += lines @ _LINE_BASIS
    np.abs(scores, out=scores)
    if turn:
        scores += np.outer((turn / errors).astype(np.float32), _LINE_BASIS.sum(axis=0))
    passed = scores >= (line - overshoot).astype(np.float32)
    # The last growth stands for every one beyond those that are imagined.
    passed[:, -1] = True
    return _MIDDLES[passed.argmax(axis=1)]


def _counts_for(claims: Claims, needed: Array, targets: Array, spread: Array, now: Array) -> Array:
    """About the fewest observations of each arm that bring every claim's squared standard error
    down to its target. An arm with more than its share lets the other do with fewer."""
    sds, arms = np.sqrt(spread), len(now)
    pair = (sds[claims.first] + sds[claims.second]) / targets
    open_claims = Claims(claims.run, claims.first, claims.second, needed, 0, 0, 0)
    ample = np.maximum(largest_by_arm(open_claims, pair, arms) * sds, now)
    found = np.zeros(ample.shape)
    for arm, other in ((claims.first, claims.second), (claims.second, claims.first)):
        left = targets - spread[other] / ample[claims.run, other]
        np.maximum.at(found, (claims.run, arm), np.where(needed, spread[arm] / left, 0))
    return found


@cache
def _normals() -> Array:
    """Standard normal draws for each future and arm, spread more evenly than chance would."""
    primes = [n for n in range(2, 100) if all(n % factor for factor in range(2, n))]
    uniform = (np.arange(FUTURES)[:, None] + 0.5) * np.sqrt(primes[:MOST_OPEN_ARMS]) % 1
    return ndtri((uniform.argsort(axis=0).argsort(axis=0) + 0.5) / FUTURES)


@cache
def _paths() -> tuple[Array, Array]:
    """Brownian paths at `GROWTHS`, and how far a path strays unseen between two of them."""
    steps = np.sqrt(np.diff(GROWTHS, prepend=1))
    draws = np.random.default_rng(0).standard_normal((1021, len(GROWTHS)))
    # The factor is Siegmund's correction for watching a continuous path at intervals.
    return (draws * steps).cumsum(axis=1).astype(np.float32), 0.583 * steps
