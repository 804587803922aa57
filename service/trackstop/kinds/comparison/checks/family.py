"""Do the values fit the declared family? The mixture's proof needs its variance and its shape."""

import numpy as np
from scipy.special import chdtrc

from trackstop.kinds.comparison.concern import Concern
from trackstop.kinds.comparison.evidence import rare_events
from trackstop.kinds.comparison.evidence.scatter import scatter
from trackstop.stats.data.dataset import Dataset
from trackstop.stats.data.doubts import Doubt
from trackstop.stats.data.table import Shapes
from trackstop.stats.data.totals import Totals
from trackstop.stats.families.base import Family
from trackstop.stats.numerics.arrays import TINY, Array

SKEWED = Concern(
    Doubt.SKEWED_REWARDS,
    "The rewards look skewed or mostly zero, which the gaussian proof does not cover",
    "For revenue and the like, use the bounded family with a cap, or numeric",
)
VARIED = Concern(
    Doubt.EXCESS_VARIANCE,
    "The rewards vary more than their family, or the declared sd, allows",
    "Correct any mistyped reward, or use the bounded family with a cap, or numeric",
)
# These tests are repeated at every look, so each alarm is set far beyond one in a thousand.
VARIANCE_NATS = 9
SCATTER_CHANCE = 1e-4
SKEW_ERRORS = 5.5
FEWEST_FOR_SHAPE = 30
FEWEST_ZEROS = 3
# Values of one sign are far from symmetric when their variance is this many squared means.
LOPSIDED_TOTALS = 2.25


def misfits(family: Family, data: Dataset) -> Array:
    """Each run's doubts about the family."""
    doubts = Doubt.EXCESS_VARIANCE.value * _varies_too_much(family, data)
    if family.assumes_symmetry and data.shapes is not None:
        doubts |= Doubt.SKEWED_REWARDS.value * _is_skewed(family, data.totals, data.shapes)
    return doubts


def _varies_too_much(family: Family, data: Dataset) -> Array:
    totals = data.totals
    noise = family.variance_noise(totals.means)
    if noise is None:
        return np.zeros(len(totals.counts), dtype=bool)
    ratio = totals.variances / (family.variance(totals.means, totals.variances) + TINY)
    # Bernstein's form, which for normal rewards is a bound on the tail of χ².
    spent = noise * (VARIANCE_NATS + np.log(totals.counts.shape[1])) / np.maximum(totals.counts, 1)
    excess = ratio - 1 > np.sqrt(2 * spent) + spent
    # In a tiny sample, one arm alone does not refute the declared variance.
    found = (excess & (totals.counts >= FEWEST_FOR_SHAPE)).any(axis=1) | (excess.sum(axis=1) > 1)
    if np.all(data.drawn):
        return found
    times, freedom = scatter(family, data)
    return found | (chdtrc(freedom, times * freedom) < SCATTER_CHANCE)


def _is_skewed(family: Family, totals: Totals, shapes: Shapes) -> Array:
    counts, varies = shapes.counts, (totals.variances > 0).any(axis=1)
    alarm = np.maximum(1, SKEW_ERRORS * np.sqrt(6 / np.maximum(counts, 1)))
    lopsided = (counts >= FEWEST_FOR_SHAPE) & (np.abs(shapes.skews) > alarm)
    sparse = (2 * shapes.zeros > counts) & (shapes.zeros >= FEWEST_ZEROS) & varies[:, None]
    if not family.estimates_variance:
        sparse &= counts >= FEWEST_FOR_SHAPE
    hidden = rare_events.lean_of_totals(family, totals, shapes) > LOPSIDED_TOTALS
    return (lopsided | sparse | hidden).any(axis=1)
