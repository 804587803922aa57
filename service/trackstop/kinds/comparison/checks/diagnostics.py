"""Signs that the proof's assumptions fail.

Each runs about a hundred times in a long experiment, so every alarm is set far out. What slips
under one is left to the within-block test. None keeps a tally of its own, so after a correction
each says what the corrected data say.
"""

from dataclasses import replace

import numpy as np
from scipy.special import chdtrc

from trackstop.design.model import Design
from trackstop.kinds.comparison.checks import events
from trackstop.kinds.comparison.checks.comparable import overlap
from trackstop.kinds.comparison.checks.response import response
from trackstop.kinds.comparison.checks.scatter import scatter
from trackstop.stats.claims.pairs import Claims
from trackstop.stats.data.blocks import Blocks
from trackstop.stats.data.dataset import Dataset, Shapes
from trackstop.stats.data.doubts import Doubt, any_of
from trackstop.stats.data.totals import Totals
from trackstop.stats.families.base import Family
from trackstop.stats.numerics.arrays import TINY, Array, quiet, row_sums

DRIFT_ERRORS = 4.75
RESPONSE_ERRORS = 4.75
# An alarm that has gone off stays on down to this part of its level, so that it does not flicker.
LINGERING = 0.6
VARIANCE_NATS = 9
SCATTER_CHANCE = 1e-4
FEWEST_FOR_SHAPE = 30
FEWEST_ZEROS = 3
# Rewards of one sign are far from symmetric when their variance is this many squared means.
LOPSIDED_TOTALS = 2.25
# Outcomes that are all alike are suspect from this many, with most or with a tenth unanswered.
FEWEST_ALIKE = (5, 100)
# A claim that holds by this many standard errors at its worst rounding is not in doubt.
SAFE_FROM_ROUNDING = 5
NEVER_TOGETHER = 0.02


@quiet
def diagnose(design: Design, data: Dataset, runs: Array, claims: Claims, earlier: Array) -> Array:
    """The doubts of these runs, given their open claims and the doubts that they had."""
    family, totals, blocks = design.reward, data.totals[runs], data.blocks(runs)
    claims = replace(claims, run=np.indices(claims.run.shape)[0])

    def level(doubts: Doubt) -> Array:
        return np.where(any_of(earlier, doubts), LINGERING, 1)

    found = {
        Doubt.EXCESS_VARIANCE: _excess_variance(
            family, totals, blocks, level(Doubt.EXCESS_VARIANCE)
        ),
        Doubt.ONLY_CONVERSIONS: _only_conversions(totals, blocks),
    }
    if family.assumes_symmetry and data.shapes is not None:
        shapes = data.shapes[runs]
        found[Doubt.SKEWED_REWARDS] = _skewed(family, totals, shapes, level(Doubt.SKEWED_REWARDS))
    if data.remarks is not None and data.remarks.rounding.any():
        found[Doubt.ROUNDED_MEANS] = _too_rounded(
            family, totals, data.remarks.rounding[runs], claims
        )
    if data.adjustment is not None:
        found[Doubt.COVARIATE_IMBALANCE] = data.adjustment.unbalanced[runs]
    if not design.stopper.allows_drift:
        moved = _drift(family, totals, blocks) > DRIFT_ERRORS * level(Doubt.BASELINE_MOVED)
        found[Doubt.BASELINE_MOVED] = moved
        found[Doubt.ARMS_NEVER_TOGETHER] = moved & _never_together(blocks, claims, moved)
        judged = _before_the_newest(blocks) if design.sampling.bursts else blocks
        unequal, repaired = _unequal(judged, level(Doubt.UNEQUAL_RESPONSE | Doubt.LATE_OUTCOMES))
        found[Doubt.LATE_OUTCOMES] = unequal & repaired
        found[Doubt.UNEQUAL_RESPONSE] = unequal & ~repaired & ~found[Doubt.ONLY_CONVERSIONS]
    doubts = sum(doubt.value * stands for doubt, stands in found.items())
    return doubts if data.remarks is None else doubts | data.remarks.doubts[runs]


def _drift(family: Family, totals: Totals, blocks: Blocks) -> Array:
    """How many standard errors all arms lie one way from their own means, in one block or in all
    the blocks up to some point."""
    counts, whole = blocks.totals.counts, totals.counts[:, None] + TINY
    spread = events.variances(family, family.estimates(totals))
    shifts = np.vecdot(counts, blocks.totals.means - totals.means[:, None])
    # Rare events need more observations before their sum is near normal.
    enough = np.maximum(FEWEST_FOR_SHAPE, 10 * family.pseudo_count(totals.pooled().means))
    largest = np.zeros(len(counts))
    for part, shift in ((counts, shifts), (counts.cumsum(axis=1), shifts.cumsum(axis=1))):
        shares = np.maximum(part * (1 - part / whole), 0)
        noise = np.sqrt(shares @ spread[..., None])[..., 0] + TINY
        # Sampling follows luck: an arm that starts well is drawn more, and then regresses. That
        # shifts each arm by up to about one standard error, all in the same direction.
        selection = (np.sqrt(shares) @ np.sqrt(spread)[..., None])[..., 0] - noise
        errors = (np.abs(shift) - selection) / noise * (row_sums(shares)[..., 0] >= enough)
        largest = np.fmax(largest, errors.max(axis=1))
    return largest


def _never_together(blocks: Blocks, claims: Claims, runs: Array) -> Array:
    if not runs.any():
        return runs
    sides = (blocks.totals.counts[claims.run, :, arm] for arm in (claims.first, claims.second))
    apart = claims.needed & (overlap(*sides) < NEVER_TOGETHER)
    return apart.any(axis=1) & ~blocks.assigned.any(axis=(1, 2))


def _before_the_newest(blocks: Blocks) -> Blocks:
    """Without the last block that has answers to its assignments, and any after it.

    Where arms are asked for in bursts, its answered shares differ by the order of asking alone.
    """
    answered = ((blocks.totals.counts > 0) & (blocks.assigned > 0)).any(axis=2)
    later = answered[:, ::-1].cumsum(axis=1)[:, ::-1] - answered
    return replace(
        blocks,
        assigned=np.where(
            later[..., None], blocks.assigned, blocks.totals.counts * (blocks.assigned > 0)
        ),
    )


def _unequal(blocks: Blocks, level: Array) -> tuple[Array, Array]:
    """Whether some arm is answered less or more often than the rest, and whether most of the
    outcomes lie in fair blocks all the same."""
    counts, assigned = blocks.totals.counts.mT, blocks.assigned.mT
    if not (assigned > counts).any():
        return np.zeros(len(counts), dtype=bool), np.ones(len(counts), dtype=bool)
    rest = counts.sum(axis=1, keepdims=True) - counts
    found = response((counts, rest), (assigned, assigned.sum(axis=1, keepdims=True) - assigned))
    alarm = np.sqrt(RESPONSE_ERRORS**2 + 2 * np.log(counts.shape[1] - 1)) * level[:, None]
    # A few outcomes that are merely on their way cannot move a mean by much.
    material = found.excess**2 > level[:, None] * counts.sum(axis=2) / 4
    unequal = (found.errors > alarm) & material
    fair = (counts * found.fair).sum(axis=2) > counts.sum(axis=2) / 2
    return unequal.any(axis=1), (fair | ~unequal).all(axis=1)


def _only_conversions(totals: Totals, blocks: Blocks) -> Array:
    count, mean, variance = (each[:, 0] for each in vars(totals.pooled()).values())
    alike = (variance <= 1e-24 * mean**2) & (mean > 0)
    if not alike.any():
        return alike
    assigned, (few, many) = blocks.assigned.sum(axis=(1, 2)), FEWEST_ALIKE
    unanswered = assigned - count
    unknown = (assigned == 0) & np.isclose(mean, 1)
    return alike & (
        (count >= few) & (unanswered > count)
        | (count >= many) & (unknown | (10 * unanswered > count))
    )


def _excess_variance(family: Family, totals: Totals, blocks: Blocks, level: Array) -> Array:
    noise = family.variance_noise(totals.means)
    if noise is None:
        return np.zeros(len(level), dtype=bool)
    ratio = totals.variances / (family.variance(totals.means, totals.variances) + TINY)
    # Bernstein's form, which for normal rewards is a bound on the tail of χ².
    spent = noise * (VARIANCE_NATS + np.log(totals.counts.shape[1])) / np.maximum(totals.counts, 1)
    excess = ratio - 1 > level[:, None] * (np.sqrt(2 * spent) + spent)
    # In a tiny sample the declared variance is trusted over one arm's word.
    found = (excess & (totals.counts >= FEWEST_FOR_SHAPE)).any(axis=1) | (excess.sum(axis=1) > 1)
    if blocks.assigned.any(axis=2).all():
        return found
    times, freedom = scatter(family, totals, blocks)
    return found | (chdtrc(freedom, times * freedom / level) < SCATTER_CHANCE)


def _skewed(family: Family, totals: Totals, shapes: Shapes, level: Array) -> Array:
    counts, varies = shapes.counts, (totals.variances > 0).any(axis=1)
    alarm = np.maximum(1, 5.5 * np.sqrt(6 / np.maximum(counts, 1))) * level[:, None]
    lopsided = (counts >= FEWEST_FOR_SHAPE) & (np.abs(shapes.skews) > alarm)
    sparse = (2 * shapes.zeros > counts) & (shapes.zeros >= FEWEST_ZEROS) & varies[:, None]
    if not family.estimates_variance:
        sparse &= counts >= FEWEST_FOR_SHAPE
    hidden = events.lean_of_totals(family, totals, shapes) > LOPSIDED_TOTALS * level[:, None]
    return (lopsided | sparse | hidden).any(axis=1)


def _too_rounded(family: Family, totals: Totals, rounding: Array, claims: Claims) -> Array:
    """Whether rounding, more than chance, stands between the data and some claim."""
    counts = np.maximum(totals.counts, 1)
    each = Totals(counts, rounding / counts, events.variances(family, totals) / counts)
    first, second = claims.sides(each)
    slack, error = first.means + second.means, np.sqrt(first.variances + second.variances)
    margin = claims.margins(*(side.means for side in claims.sides(totals)))
    coarse = (slack > error) & (margin - slack < SAFE_FROM_ROUNDING * error) & (error > 0)
    return (claims.needed & coarse).any(axis=1)
