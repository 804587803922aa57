"""The optimal weights w* and the characteristic time T* (Garivier and Kaufmann, 2016).

1/T* is the largest value, over weights that sum to 1, of the smallest cost among the claims.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from trackstop.stats.claims.pairs import Alternative, Claims, closest
from trackstop.stats.data.totals import Totals
from trackstop.stats.families.base import Family
from trackstop.stats.numerics.arrays import TINY, Array, quiet, row_sums

# Newton's method on a star needs 4 to 8 steps, unless a mean is near the edge of its range.
STAR_STEPS = 12
GRID_STEPS = 80


class Optimum(NamedTuple):
    weights: Array
    characteristic_time: Array


@quiet
def optimum(
    family: Family, claims: Claims, truth: Totals, tolerance: float, *, star: bool
) -> Optimum:
    """w* and T* for the needed claims at the means and variances of `truth`.

    In a `star` every claim has the same first arm, and the work is linear in the arms. Where a
    claim is tied, T* is infinite and the tied arms share the weight equally.
    """
    margins = claims.margins(*(side.means for side in claims.sides(truth)))
    tied = claims.needed & (margins <= 0)
    solvable = replace(claims, needed=claims.needed & ~tied)
    if star:
        weights, cost = _star(family, solvable, truth, tolerance)
    else:
        weights, cost = _grid(family, solvable, truth, tolerance)
    undecidable = tied.any(axis=1)
    if undecidable.any():
        weights = np.where(undecidable[:, None], claims.arms(tied, weights.shape[1]), weights)
    weights = np.fmax(weights, 0) + TINY * ~(weights > 0).any(axis=1, keepdims=True)
    return Optimum(
        weights / weights.sum(axis=1, keepdims=True), np.where(undecidable, np.inf, 1 / cost)
    )


def _star(family: Family, claims: Claims, truth: Totals, tolerance: float) -> tuple[Array, Array]:
    """Newton's method on each spoke's weight x, relative to the centre's.

    At the optimum all costs are equal and Σ d_centre/d_spoke = 1. The step is taken in 1/x and
    1/cost, where the equations are linear for Gaussian rewards.
    """
    centre, spoke = claims.sides(truth)
    centre, live = Totals(1.0, centre.means, centre.variances), claims.needed
    margins = np.where(live, claims.margins(centre.means, spoke.means), np.inf)
    ratios = np.where(live, (margins.min(axis=1, keepdims=True) / margins) ** 2, 1)
    ratios = 1 / (2 / ratios - 1)
    ratios /= np.sqrt(np.fmax((live * ratios**2).sum(axis=1, keepdims=True), 1))
    for _ in range(STAR_STEPS):
        point = closest(family, claims, centre, Totals(ratios, spoke.means, spoke.variances))
        balance = np.where(live, point.first / (point.second + TINY), 0)
        total = balance.sum(axis=1, keepdims=True)
        pull = balance / total * _elasticity(family, claims, centre, spoke, point)
        # The relative change of 1/x that brings a spoke's 1/cost to v is (v·cost − 1)·give.
        give = np.where(live, np.minimum(point.cost / (ratios * point.second + TINY), 1e6), 0)
        pull = pull * give
        inverse = (2 * (np.sqrt(total) - 1) + pull.sum(axis=1, keepdims=True)) / (
            pull * point.cost
        ).sum(axis=1, keepdims=True)
        change = np.where(live, (inverse * point.cost - 1) * give, 0)
        settled = np.abs(change) < tolerance
        if settled.all():
            break
        # A run that has converged stays put, so its result does not depend on the other runs.
        change = np.where(settled.all(axis=1, keepdims=True), 0, change)
        ratios = ratios / (1 + np.fmin(np.fmax(change, -0.6), 3))
    weights = np.zeros(truth.means.shape)
    weights[claims.run[live], claims.second[live]] = ratios[live]
    weights[claims.run[:, 0], claims.first[:, 0]] = 1
    cost = np.where(live, point.cost, np.inf).min(axis=1) / weights.sum(axis=1)
    if not settled.all():
        hard = ~settled.all(axis=1)
        rest = claims[hard].renumbered()
        weights[hard], cost[hard] = _grid(family, rest, truth[hard], tolerance)
    return weights, cost


def _elasticity(
    family: Family, claims: Claims, centre: Totals, spoke: Totals, point: Alternative
) -> Array:
    """d log(d_centre/d_spoke) / d log x."""
    if family.variance_is_fixed:
        return 2.0
    near, far = point.share * point.margin, (1 - point.share) * point.margin
    inner = family.variance(centre.means - claims.first_sign * near, centre.variances)
    outer = family.variance(spoke.means - claims.second_sign * far, spoke.variances)
    value = (1 - point.share) * near**2 / (inner * point.first)
    value += point.share * far**2 / (outer * point.second)
    return np.fmax(np.fmin(value, 8), 0.5) if claims.is_plain else np.fmax(np.fmin(value, 8), 2)


def _grid(family: Family, claims: Claims, truth: Totals, tolerance: float) -> tuple[Array, Array]:
    """A primal-dual interior-point method, for claims between every arm of a set and every other.

    It minimises ΣN subject to log cost ≥ 0 for every claim, in the variables log N. Each claim has
    a slack and a price. Their product is driven to zero relative to the claim's thinner arm, so
    that tiny weights are as accurate as large ones.
    """
    columns = int((claims.first[0] == claims.first[0, 0]).sum())
    claims = claims[:, np.arange(claims.run.shape[1]).reshape(-1, columns)]
    live, (first, second) = claims.needed, claims.sides(truth)
    order = np.hstack([claims.first[:, :, 0], claims.second[:, 0]])
    rows = live.shape[1]

    def by_arm(combine: np.ufunc, firsts: Array, seconds: Array) -> Array:
        return np.hstack([combine.reduce(firsts, axis=2), combine.reduce(seconds, axis=1)])

    def sides(values: Array) -> tuple[Array, Array]:
        return values[:, :rows, None], values[:, None, rows:]

    def weigh(counts: Array) -> Alternative:
        mine, theirs = sides(counts)
        return closest(family, claims, replace(first, counts=mine), replace(second, counts=theirs))

    used = by_arm(np.logical_or, live, live)
    needs = np.where(live, 2 / (weigh(np.ones(order.shape)).cost + TINY), 0)
    counts = np.where(used, by_arm(np.maximum, needs, needs), 1)
    point = weigh(counts)
    slack = np.where(live, np.log(point.cost + TINY).clip(0.5), 1)
    prices = live * np.minimum(*sides(counts)) / slack**2
    prices /= np.maximum(*sides(by_arm(np.add, prices, prices) / counts)).clip(1)
    for _ in range(GRID_STEPS):
        thinner = np.minimum(*sides(counts))
        gap = (prices * slack / thinner).max(axis=(1, 2), keepdims=True)
        aim = live * thinner * np.maximum(gap / 8, tolerance / 100)
        borne = np.nan_to_num(sides(counts)[0] * point.first / point.cost).clip(0, 1)
        excess = np.where(live, np.log(point.cost + TINY) - slack, 0)
        push, stiff = (aim - prices * excess) / slack, prices / slack
        bend = np.maximum(_elasticity(family, claims, first, second, point) - 1, 0.2)
        bend = prices * bend * borne * (1 - borne)
        step = _solve_bordered(
            counts + by_arm(np.add, stiff * borne**2 + bend, stiff * (1 - borne) ** 2 + bend),
            stiff * borne * (1 - borne) - bend,
            by_arm(np.add, push * borne, push * (1 - borne)) - counts * used,
        ).clip(-1, 1)
        change = live * (borne * sides(step)[0] + (1 - borne) * sides(step)[1] + excess)
        prices = np.maximum(aim / slack - stiff * change, prices / 20)
        slack, counts = np.maximum(slack + change, slack / 20), counts * np.exp(step)
        point = weigh(counts)
        moved = row_sums(np.abs(step) * counts * used) / (row_sums(counts * used) + TINY)
        if not max(gap.max(), moved.max(), np.abs(excess).max()) > tolerance:
            break
    weights = np.zeros(truth.means.shape)
    np.add.at(weights, (claims.run[:, 0, :1], order), counts * used)
    return weights, np.where(live, point.cost, np.inf).min(axis=(1, 2)) / weights.sum(axis=1)


def _solve_bordered(diagonal: Array, block: Array, right: Array) -> Array:
    """Solve [[D₁, B], [Bᵀ, D₂]] x = right, where D is diagonal, by eliminating the larger part."""
    rows, columns = block.shape[1:]
    if rows > columns:
        return _solve_bordered(diagonal[:, ::-1], block[:, ::-1, ::-1].mT, right[:, ::-1])[:, ::-1]
    scaled = block / diagonal[:, None, rows:]
    matrix = np.eye(rows) * (1 + 1e-13) - scaled @ block.mT / diagonal[:, :rows, None]
    reduced = (right[:, :rows, None] - scaled @ right[:, rows:, None]) / diagonal[:, :rows, None]
    head = np.linalg.solve(matrix, reduced).mT
    tail = right[:, rows:] / diagonal[:, rows:] - (head @ scaled)[:, 0]
    return np.nan_to_num(np.hstack([head[:, 0], tail]))
