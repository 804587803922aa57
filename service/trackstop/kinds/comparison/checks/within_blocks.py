"""The second test: two arms are compared only within a block, by the split that really occurred.

It assumes no family and no constant baseline, and is asymptotic. With w = N_a N_b/(N_a + N_b) in
each block, U sums w times the claim's margin, V is the variance of U, and the evidence is a mixture
of exp(sU − s²V/2) over stakes s.
"""

from dataclasses import dataclass, replace

import numpy as np

from trackstop.design.model import Design
from trackstop.kinds.comparison.checks import events
from trackstop.kinds.comparison.checks.comparable import comparable
from trackstop.kinds.comparison.checks.conditions import Conditions
from trackstop.kinds.comparison.checks.scatter import scatter
from trackstop.stats.claims.pairs import Claims, closest
from trackstop.stats.data.dataset import Dataset
from trackstop.stats.data.doubts import Doubt, any_of
from trackstop.stats.data.totals import Totals
from trackstop.stats.families.base import Family
from trackstop.stats.numerics.arrays import TINY, Array, Bundle, row_sums
from trackstop.stats.numerics.logsums import mix
from trackstop.stats.question.question import Question
from trackstop.stats.stopping.mixture import witnesses

# A block's own variance is steadied by this many observations' worth of its arm's.
STEADYING = 5
# With this few observations of each arm, a proven test that nothing refutes stands alone.
TINY_SAMPLE = 30
HINT_SHARE = 0.5


@dataclass(frozen=True)
class Score(Bundle):
    """Shaped (claims, witnesses)."""

    total: Array
    """U."""
    variance: Array
    """V."""
    weight: Array
    """The sum of w."""
    unit: Array
    """The reward that turns the prior's sizes into stakes."""
    suspect: Array
    """Whether missing outcomes have kept some blocks out, or the arms have shown nothing yet."""
    counts: Array
    """The two arms' observations."""
    observations: Array
    """Those of all the arms."""


def weigh_in_blocks(
    design: Design, data: Dataset, estimates: Totals, claims: Claims, conditions: Conditions
) -> Array:
    """The log evidence for a flat list of claims, net of their multiplicity."""
    question = design.question
    arms, applies = witnesses(question, claims, estimates), conditions[claims.run]
    scored = score(question, data, claims, arms, applies)
    found = evidence_of(design, scored)
    if (to_date := any_of(applies.doubts, Doubt.TOTALS_TO_DATE)).any():
        # Late outcomes and stale arms distort increments, so the whole snapshot must agree.
        whole = score(question, _as_one_block(data), claims, arms, applies)
        found = np.where(to_date, np.minimum(found, evidence_of(design, whole)), found)
    largest = np.maximum(*(side.counts for side in claims.sides(data.totals)))
    tiny = (largest < TINY_SAMPLE) & ~applies.alone & ~scored.suspect.any(axis=1)
    found = np.where(tiny, np.inf, found)
    return found - np.log(question.goal.multiplicity(question.arms))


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


def score(
    question: Question, data: Dataset, claims: Claims, arms: Array, conditions: Conditions
) -> Score:
    """For a flat list of claims, with each of `arms` in the place of its first arm."""
    runs, rows = np.unique(claims.run, return_inverse=True)
    blocks, family, totals = data.adjusted_blocks(runs), question.family, data.totals[runs]
    doubts = np.zeros(len(runs), dtype=int)
    doubts[rows] = conditions.doubts
    dispersion = np.ones(len(runs))
    if (loose := any_of(doubts, Doubt.EXCESS_VARIANCE)).any():
        dispersion[loose] = np.maximum(scatter(family, totals[loose], blocks[loose])[0], 1)

    sides = (rows[:, None], arms), (rows[:, None], claims.second[:, None] + 0 * arms)
    first, second = (totals[side] for side in sides)
    signs = np.reshape(claims.first_sign, (-1, 1)), np.reshape(claims.second_sign, (-1, 1))
    offset = np.reshape(claims.offset, (-1, 1)) + np.zeros(arms.shape)
    if data.remarks is not None:
        slack = data.remarks.rounding[runs] / np.maximum(totals.counts, 1)
        kept = ~any_of(conditions.waived, Doubt.ROUNDED_MEANS)[:, None]
        offset += kept * (slack[sides[0]] + slack[sides[1]])
    pair = blocks[sides[0][0], :, sides[0][1]], blocks[sides[1][0], :, sides[1][1]]
    cells, suspect = comparable(family, pair, signs, conditions)

    weights = cells[0].counts * cells[1].counts / (cells[0].counts + cells[1].counts + TINY)
    margins = signs[0][..., None] * cells[0].means + signs[1][..., None] * cells[1].means
    steady = family.estimates(totals)
    gain = np.ones((len(runs), 1)) if data.adjustment is None else data.adjustment.gain[runs, None]
    steady = replace(steady, variances=steady.variances / gain)
    (observed, declared), levers = np.zeros((2, *arms.shape)), []
    for side, cell in zip(sides, cells, strict=True):
        arm, leverage = steady[side], weights**2 / (cell.counts + TINY)
        levers.append(leverage.sum(axis=-1))
        own = cell.counts * cell.variances + STEADYING * arm.variances[..., None]
        observed += np.vecdot(leverage, own / (cell.counts + STEADYING - 1))
        if not family.estimates_variance:
            declared += levers[-1] * family.variance(arm.means, arm.variances)
    variance = np.maximum(observed, declared * dispersion[rows, None] / gain[rows])
    if conditions.alone.any():
        found = events.events(family, totals, None if data.shapes is None else data.shapes[runs])
        shown = [found[side] for side in sides]
        gated = _gated(
            family, claims[:, None], [first, second], shown, variance, np.divide(levers, gain[rows])
        )
        variance = np.where(conditions.alone[:, None], gated, variance)
    unvaried = events.say_nothing(family, first, second, conditions.alone[:, None])
    variance, suspect = np.where(unvaried, np.inf, variance), suspect | unvaried

    unit = family.size_unit((first.means + second.means) / 2)
    if unit is None:
        unit = np.sqrt((steady.variances[sides[0]] + steady.variances[sides[1]]) / 2)
    total = np.vecdot(weights, margins - offset[..., None])
    unit, counts = unit + np.zeros(arms.shape), first.counts + second.counts
    observations = row_sums(totals.counts)[rows] + np.zeros(arms.shape)
    return Score(total, variance, weights.sum(axis=-1), unit, suspect, counts, observations)


def evidence_of(design: Design, found: Score) -> Array:
    """The log evidence of each claim's witnesses together, before the claims share δ."""
    errors = np.nan_to_num(found.total / np.sqrt(found.variance))
    own = design.stopper.weigh_score(
        design.question, errors, found.weight, found.counts, found.observations
    )
    return mix(_log_terms(design.question, found))[0] if own is None else own[:, 0]


def _gated(
    family: Family,
    claims: Claims,
    pair: list[Totals],
    shown: list[Array],
    variance: Array,
    levers: Array,
) -> Array:
    """V where no other test stands behind it. `levers` turn each arm's variance into V."""
    if not family.estimates_variance:
        # Arms that have not varied yet would, if the claim were only just false.
        nulls = _on_the_boundary(family, claims, *pair)
        spreads = [family.variance(null.means, null.variances) for null in nulls]
        variance = np.maximum(variance, (levers * spreads).sum(axis=0))
        expected = np.maximum(*(events.events(family, null, None) for null in nulls))
        shown = list(np.where(np.any(shown, axis=0), shown, expected))
    return variance * events.pair_gate(pair[0], pair[1], (shown[0], shown[1]))


def _on_the_boundary(family: Family, claims: Claims, first: Totals, second: Totals) -> list[Totals]:
    """The two arms at the likeliest means that make the claim false."""
    point = closest(family, claims, first, second)
    steps = claims.first_sign * point.share, claims.second_sign * (1 - point.share)
    return [
        replace(side, means=np.clip(side.means - step * point.margin, *family.support))
        for side, step in zip((first, second), steps, strict=True)
    ]


def _as_one_block(data: Dataset) -> Dataset:
    adjustment = data.adjustment
    if adjustment is not None:
        whole = adjustment.blocks.mapped(np.matrix_transpose).pooled()
        adjustment = replace(adjustment, blocks=whole.mapped(np.matrix_transpose))
    return replace(data, fetch_blocks=None, adjustment=adjustment)
