"""The evidence for claims from mixtures of bets, and the confidence sequences they give."""

import numpy as np

from trackstop.stats.bets.boundary import Boundary
from trackstop.stats.claims.pairs import Claims, closest_share
from trackstop.stats.data.dataset import Dataset, Scale
from trackstop.stats.data.totals import Totals
from trackstop.stats.numerics.arrays import Array
from trackstop.stats.question.question import Question

# Leaving out the weaker witnesses only lowers the evidence, and keeps a look linear in the arms.
WITNESSES = 4
# Bounds the memory that one evaluation takes.
CHUNK = 2048
# The search for an infimum may start anywhere, so its first point need not be exact.
START_TOLERANCE = 1e-3


def witnesses(question: Question, claims: Claims, estimates: Totals) -> Array:
    """For a flat list of claims, the arms whose data are weighed against each second arm.

    That is the claim's first arm alone, unless the goal only asks whether the second is beaten.
    """
    if not question.goal.pools_witnesses or question.arms == 2:
        return claims.first[:, None]
    if question.arms <= WITNESSES + 1:
        return (claims.second[:, None] + np.arange(1, question.arms)) % question.arms
    runs, position = np.unique(claims.run, return_inverse=True)
    totals = estimates[runs]
    errors = np.sqrt(question.family.variance(totals.means, totals.variances) / totals.counts)
    doubted = np.where(totals.counts > 0, errors - claims.first_sign * totals.means, np.inf)
    doubted[position, claims.first] = -np.inf
    ranked = np.argsort(doubted, axis=1, kind="stable")[position, : WITNESSES + 1]
    # An arm is not weighed against itself, so the next strongest takes its place.
    return np.where(ranked[:, :-1] == claims.second[:, None], ranked[:, -1:], ranked[:, :-1])


def pair_evidence(
    question: Question, data: Dataset, estimates: Totals, claims: Claims, floor: float
) -> Array:
    """The infimum of log F for a flat list of claims, certified where it reaches the floor."""
    boundary = boundary_of(question, data, estimates, claims)
    family, count = question.family, len(claims.run)
    parts = [boundary]
    if count > CHUNK:
        parts = [boundary[start : start + CHUNK] for start in range(0, count, CHUNK)]
    prior, margin = question.prior, question.expected_margin
    return np.concatenate([family.least_evidence(part, prior, margin, floor) for part in parts])


def boundary_of(question: Question, data: Dataset, estimates: Totals, claims: Claims) -> Boundary:
    """The line of null means on which each claim just fails, within the family's range."""
    family, (bottom, top) = question.family, question.family.support
    slope, intercept = -claims.first_sign * claims.second_sign, claims.first_sign * claims.offset
    first, second = claims.sides(estimates)
    margin = np.maximum(claims.margins(first.means, second.means), 0)
    share = closest_share(family, claims, first, second, margin, START_TOLERANCE)
    start = second.means - claims.second_sign * (1 - share) * margin
    low, high = np.full(len(start), bottom), np.full(len(start), top)
    if not claims.is_plain:
        one, other = (bottom - intercept) * slope, (top - intercept) * slope
        low, high = (
            np.maximum(np.minimum(one, other), low),
            np.minimum(np.maximum(one, other), high),
        )
        # Where two means must sum to twice a target, the lower dose's lies below that target.
        low = np.where((slope < 0) & (claims.second > claims.first), intercept / 2, low)
        high = np.where((slope < 0) & (claims.second < claims.first), intercept / 2, high)
    totals, scale = bet_on(data, claims.run)
    run = claims.run[:, None, None]
    return Boundary(
        totals[run, witnesses(question, claims, estimates)[..., None]],
        totals[run, claims.second[:, None, None]],
        first_sign=_column(claims.first_sign),
        second_sign=_column(claims.second_sign),
        slope=_column(slope),
        intercept=_column(intercept),
        start=np.minimum(np.maximum(start, low), high),
        low=low,
        high=high,
        scale=scale,
    )


def arm_evidence(
    question: Question,
    data: Dataset,
    index: tuple[Array, Array],
    point: Array,
    sign: Array,
    *,
    certify: bool = True,
) -> Array:
    """The log evidence that sign·(μ − point) > 0, for the arms at a flat (runs, arms) index."""
    totals, scale = bet_on(data, index[0])
    return question.family.arm_evidence(
        totals[index], scale, point, sign, question.prior, certify=certify
    )


def bet_on(data: Dataset, runs: Array) -> tuple[Totals, Scale | None]:
    """The totals that bets are placed on, and the scale for each of these runs."""
    pilot = data.pilot
    if pilot is None:
        return data.totals, None
    return pilot.rest, pilot.scale[runs]


def _column(values: Array) -> Array:
    return values[:, None, None] if isinstance(values, np.ndarray) else values
