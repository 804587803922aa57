"""Do the values fit the declared family? The mixture's proof needs its variance and its shape."""

import numpy as np

from trackstop.kinds.comparison.checks.surprise import is_too_spread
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
# A skewness must pass this many standard errors, and 1 as well. In standard errors that bar rises
# with the sample, so looking for ever adds almost no false alarms.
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
    # Normal rewards have a degree of freedom each, and those whose variance is noisier have less.
    freedom = 2 * totals.counts / noise
    # Half of the false alarms go to the arms' own variances, and half to the scatter of totals.
    excess = is_too_spread(ratio * freedom, freedom, 1 / (2 * totals.counts.shape[1]))
    # In a tiny sample, one arm alone does not refute the declared variance.
    found = (excess & (totals.counts >= FEWEST_FOR_SHAPE)).any(axis=1) | (excess.sum(axis=1) > 1)
    if np.all(data.drawn):
        return found
    times, freedom = scatter(family, data)
    return found | is_too_spread(times * np.maximum(freedom, 0), np.maximum(freedom, 0), 1 / 2)


def _is_skewed(family: Family, totals: Totals, shapes: Shapes) -> Array:
    counts, varies = shapes.counts, (totals.variances > 0).any(axis=1)
    alarm = np.maximum(1, SKEW_ERRORS * np.sqrt(6 / np.maximum(counts, 1)))
    lopsided = (counts >= FEWEST_FOR_SHAPE) & (np.abs(shapes.skews) > alarm)
    sparse = (2 * shapes.zeros > counts) & (shapes.zeros >= FEWEST_ZEROS) & varies[:, None]
    if not family.estimates_variance:
        sparse &= counts >= FEWEST_FOR_SHAPE
    hidden = rare_events.lean_of_totals(family, totals, shapes) > LOPSIDED_TOTALS
    return (lopsided | sparse | hidden).any(axis=1)
