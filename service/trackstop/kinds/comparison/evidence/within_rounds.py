"""The test within rounds: two arms are compared only on units that arrived in the same round.

It assumes no family and no constant baseline, and is asymptotic. With w = N_a N_b/(N_a + N_b) in
each round, U sums w times the claim's margin, V is the variance of U, and the evidence is a mixture
of exp(sU − s²V/2) over stakes s.
"""

from dataclasses import dataclass, replace

import numpy as np

from trackstop.design.model import Design
from trackstop.kinds.comparison.evidence import rare_events
from trackstop.kinds.comparison.evidence.scatter import scatter
from trackstop.stats.claims.pairs import Claims, closest
from trackstop.stats.data.dataset import Dataset
from trackstop.stats.data.totals import Totals
from trackstop.stats.families.base import Family
from trackstop.stats.numerics.arrays import TINY, Array, Bundle, row_sums
from trackstop.stats.numerics.logsums import mix
from trackstop.stats.question.question import Question

# A round's own variance is steadied by this many observations' worth of its arm's.
STEADYING = 5
# With this few observations of each arm, a proven test that nothing refutes stands alone.
TINY_SAMPLE = 30
HINT_SHARE = 0.5


@dataclass(frozen=True)
class Terms(Bundle):
    """What each round adds to a claim's test, shaped (claims, witnesses, rounds)."""

    total: Array
    """Its part of U."""
    variance: Array
    """Its part of V, from the spread that was observed."""
    weight: Array
    """Its w."""
    fewer: Array
    """The smaller of its two counts."""
    first_lever: Array
    """What the first arm's variance is multiplied by in V."""
    second_lever: Array
    unit: Array
    """The reward that turns the prior's sizes into stakes, shaped (claims, witnesses)."""


@dataclass(frozen=True)
class Score(Bundle):
    """All the rounds together, shaped (claims, witnesses)."""

    total: Array
    """U."""
    variance: Array
    """V. It is infinite while the two arms have shown nothing."""
    weight: Array
    """The sum of w."""
    unit: Array
    counts: Array
    """The two arms' observations."""
    observations: Array
    """The observations of all the arms."""
    arms: Array
    """How many arms have any. A retired arm has none, and takes no share of a budget."""


def terms_of(family: Family, data: Dataset, claims: Claims, arms: Array) -> Terms:
    """For a flat list of claims, with each of `arms` in the place of a claim's first arm."""
    run = claims.run[:, None]
    sides = arms, claims.second[:, None] + 0 * arms
    cells = [data.compared[run, :, side] for side in sides]
    if not np.all(data.drawn):
        cells = _with_unmatched_pooled(cells, ~np.asarray(data.drawn)[run])
    first, second = (cell.counts for cell in cells)
    weights = first * second / (first + second + TINY)
    signs = np.reshape(claims.first_sign, (-1, 1, 1)), np.reshape(claims.second_sign, (-1, 1, 1))
    margins = signs[0] * cells[0].means + signs[1] * cells[1].means
    steady = family.estimates(data.totals)
    spreads = [steady.variances[run, side] / _gain(data)[run] for side in sides]
    levers, variance = [weights**2 / (cell.counts + TINY) for cell in cells], 0.0
    for cell, lever, spread in zip(cells, levers, spreads, strict=True):
        own = cell.counts * cell.variances + STEADYING * spread[..., None]
        variance = variance + lever * own / (cell.counts + STEADYING - 1)
    unit = family.size_unit((steady.means[run, sides[0]] + steady.means[run, sides[1]]) / 2)
    if unit is None:
        unit = np.sqrt((spreads[0] + spreads[1]) / 2)
    total = weights * (margins - np.reshape(claims.offset, (-1, 1, 1)))
    fewer, unit = np.minimum(first, second), unit + np.zeros(arms.shape)
    return Terms(total, variance, weights, fewer, levers[0], levers[1], unit)


def score(
    family: Family, data: Dataset, claims: Claims, arms: Array, alone: Array, overdispersed: Array
) -> Score:
    """`alone` marks the runs in which no other test stands behind this one, and `overdispersed`
    those whose rewards vary more than their family allows."""
    terms, run = terms_of(family, data, claims, arms), claims.run[:, None]
    sides = (run, arms), (run, claims.second[:, None] + 0 * arms)
    pair, variance = [data.totals[side] for side in sides], terms.variance.sum(axis=-1)
    levers = np.array([terms.first_lever.sum(axis=-1), terms.second_lever.sum(axis=-1)])
    levers /= _gain(data)[run]
    if not family.estimates_variance:
        declared = (
            levers * [family.variance(s.means, s.variances) + 0 * s.means for s in pair]
        ).sum(0)
        if overdispersed.any():
            declared *= np.where(overdispersed, np.maximum(scatter(family, data)[0], 1), 1)[run]
        variance = np.maximum(variance, declared)
    if alone[run].any():
        events = rare_events.events(family, data.totals, data.shapes)
        shown = [events[side] for side in sides]
        gated = _gated(family, claims[:, None], pair, shown, variance, levers)
        variance = np.where(alone[run], gated, variance)
    unvaried = rare_events.say_nothing(family, pair[0], pair[1], alone[run])
    return Score(
        terms.total.sum(axis=-1),
        np.where(unvaried, np.inf, variance),
        terms.weight.sum(axis=-1),
        terms.unit,
        pair[0].counts + pair[1].counts,
        row_sums(data.totals.counts)[claims.run] + np.zeros(arms.shape),
        row_sums(data.totals.counts > 0)[claims.run] + np.zeros(arms.shape),
    )


def evidence_of(design: Design, found: Score) -> Array:
    """The log evidence of each claim's witnesses together, before the claims share δ."""
    errors = np.nan_to_num(found.total / np.sqrt(found.variance))
    own = design.stopper.weigh_score(
        design.question, errors, found.weight, found.counts, found.observations, found.arms
    )
    return mix(_log_terms(design.question, found))[0] if own is None else own[:, 0]


def _with_unmatched_pooled(cells: list[Totals], foreign: Array) -> list[Totals]:
    """With one more round in front, of the data that came for only one of the two arms at a time.

    One arm's file and then the other's say nothing of when their units arrived.
    """
    unmatched = foreign & (cells[0].counts * cells[1].counts == 0)
    pooled = [replace(cell, counts=cell.counts * unmatched).pooled() for cell in cells]
    return [
        Totals(
            *(
                np.concatenate(both, axis=-1)
                for both in zip(vars(rest).values(), vars(cell).values(), strict=True)
            )
        )
        for rest, cell in zip(pooled, cells, strict=True)
    ]


def _gain(data: Dataset) -> Array:
    return np.ones(len(data.totals.counts)) if data.adjustment is None else data.adjustment.gain


def _log_terms(question: Question, found: Score) -> Array:
    """The logarithm of each weighted term of the evidence, with the stakes on a last axis."""
    sizes, shares = np.array(question.prior.sizes), question.prior.size_shares
    stakes = sizes / found.unit[..., None]
    if question.expected_margin and question.family.size_unit(1.0) is None:
        hinted = question.expected_margin / found.unit[..., None] ** 2
        stakes = np.concatenate([stakes, hinted], axis=-1)
        shares = np.append(shares * (1 - HINT_SHARE), HINT_SHARE)
    gains = stakes * (found.total[..., None] - stakes * found.variance[..., None] / 2)
    return gains + np.log(shares)


def _gated(
    family: Family,
    claims: Claims,
    pair: list[Totals],
    shown: list[Array],
    variance: Array,
    levers: Array,
) -> Array:
    """V, raised for as long as rare rewards have not recurred often enough to be near normal."""
    if not family.estimates_variance:
        # Arms that have not varied yet would, if the claim were only just false.
        nulls = _on_the_boundary(family, claims, *pair)
        spreads = [family.variance(null.means, null.variances) + 0 * null.means for null in nulls]
        variance = np.maximum(variance, (levers * spreads).sum(axis=0))
        expected = np.maximum(*(rare_events.events(family, null, None) for null in nulls))
        shown = list(np.where(np.any(shown, axis=0), shown, expected))
    return variance * rare_events.pair_gate(pair[0], pair[1], (shown[0], shown[1]))


def _on_the_boundary(family: Family, claims: Claims, first: Totals, second: Totals) -> list[Totals]:
    """The two arms at the likeliest means that make the claim false."""
    point = closest(family, claims, first, second)
    steps = claims.first_sign * point.share, claims.second_sign * (1 - point.share)
    return [
        replace(side, means=np.clip(side.means - step * point.margin, *family.support))
        for side, step in zip((first, second), steps, strict=True)
    ]
