"""Which blocks make a fair comparison of two arms. Arrays have blocks on their last axis."""

from dataclasses import replace

import numpy as np

from trackstop.kinds.comparison.checks.conditions import Conditions
from trackstop.kinds.comparison.checks.response import response
from trackstop.stats.data.blocks import Blocks
from trackstop.stats.data.doubts import Doubt, any_of
from trackstop.stats.data.totals import Totals
from trackstop.stats.families.base import Family
from trackstop.stats.numerics.arrays import TINY, Array

# Shared blocks that hold less than this part of a pair's information say that its data came apart.
APART = 0.25
# Unequal shares answered, in standard errors, at which only fair blocks count: the first if the
# claim would fail with the missing outcomes taken as 0, and otherwise the second.
SUSPECT_ERRORS = (1, 3)
# Rewards that can be 0 may be amounts, posted only by buyers; beyond this range they probably are.
WIDEST_RATING = 10
# Where most such outcomes are missing, and this many, a claim needs this many of each arm, unless
# it holds by so many standard errors with the missing ones taken as 0.
MANY_MISSING = 200
FEWEST_AMOUNTS = 100
SAFE_ERRORS = 2
ABOUT_MISSING = Doubt.UNEQUAL_RESPONSE | Doubt.LATE_OUTCOMES | Doubt.ONLY_CONVERSIONS


def overlap(first: Array, second: Array) -> Array:
    """The part of two arms' information that lies within blocks, from their counts by block."""
    within = (first * second / (first + second + TINY)).sum(axis=-1)
    first, second = first.sum(axis=-1), second.sum(axis=-1)
    return (within + TINY) / (first * second / (first + second + TINY) + TINY)


def comparable(
    family: Family, pair: tuple[Blocks, Blocks], signs: tuple[Array, Array], conditions: Conditions
) -> tuple[list[Totals], Array]:
    """Each arm's totals in the blocks that may be compared, and whether any were left out."""
    cells = [side.totals for side in pair]
    counts, assigned = (cells[0].counts, cells[1].counts), (pair[0].assigned, pair[1].assigned)
    suspect = np.zeros(counts[0].shape[:-1], dtype=bool)
    if (assigned[0] > counts[0]).any() or (assigned[1] > counts[1]).any():
        found = response(counts, assigned)
        suspect = _suspect(family, pair, signs, found.errors)
        suspect &= ~any_of(conditions.waived, ABOUT_MISSING)[:, None]
        fair = found.fair | ~suspect[..., None]
        cells = [replace(cell, counts=cell.counts * fair) for cell in cells]

    # One arm's file and then the other's say nothing of time, so they make one more block.
    apart = overlap(*counts) < APART
    steady = ~any_of(conditions.doubts, Doubt.BASELINE_MOVED)
    apart &= (steady | any_of(conditions.waived, Doubt.ARMS_NEVER_TOGETHER))[:, None]
    if apart.any():
        undated = apart[..., None] & (assigned[0] + assigned[1] == 0) & (counts[0] * counts[1] == 0)
        for side, cell in enumerate(cells):
            rest = replace(cell, counts=cell.counts * undated).pooled()
            both = zip(vars(cell).values(), vars(rest).values(), strict=True)
            cells[side] = Totals(*(np.concatenate(each, axis=-1) for each in both))
    return cells, suspect


def _suspect(
    family: Family, pair: tuple[Blocks, Blocks], signs: tuple[Array, Array], errors: Array
) -> Array:
    """Whether the missing outcomes may be what makes the claim look true."""
    filled, noise, answered, asked = 0, 0, [], []
    for sign, (cells, assigned) in zip(signs, (vars(side).values() for side in pair), strict=True):
        answered.append(cells.counts.sum(axis=-1))
        asked.append(np.maximum(assigned.sum(axis=-1), answered[-1]) + TINY)
        filled += sign * np.vecdot(cells.counts, cells.means) / asked[-1]
        noise += np.vecdot(cells.counts, cells.means**2 + cells.variances) / asked[-1] ** 2
    suspect = errors > np.where(filled < 0, *SUSPECT_ERRORS)
    low, high = family.support
    if low > 0 or (family.has_whole_sums and high == 1):
        return suspect
    missing = sum(asked) - sum(answered)
    open_to_doubt = (missing > np.maximum(sum(answered), MANY_MISSING)) & (
        filled < SAFE_ERRORS * np.sqrt(noise)
    )
    thin = (np.minimum(*answered) < FEWEST_AMOUNTS) | (
        (errors > SUSPECT_ERRORS[0]) & (high - low > WIDEST_RATING)
    )
    return suspect | (open_to_doubt & thin)
