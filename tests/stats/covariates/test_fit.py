import numpy as np
import pytest

from trackstop.stats.covariates.fit import adjustment
from trackstop.stats.covariates.pairs import Pairs
from trackstop.stats.data.totals import Totals


def totals(values, kept):
    """Of values shaped (blocks, arms, units), where `kept`."""
    masked = np.ma.array(values, mask=~kept)
    moments = masked.count(axis=2), masked.mean(axis=2).filled(0), masked.var(axis=2).filled(0)
    return Totals(*(each[None].astype(float) for each in moments))


def units(seed=1):
    random = np.random.default_rng(seed)
    covariates = random.uniform(0, 10, (4, 2, 200))
    return covariates, covariates + random.normal(size=covariates.shape), random


def pairs(covariates, rewards, known):
    return Pairs.of(*(totals(each, known) for each in (covariates, rewards, covariates + rewards)))


def test_residuals_from_totals_are_those_of_the_units():
    covariates, rewards, random = units()
    everyone, known = np.ones(rewards.shape, dtype=bool), random.random(rewards.shape) < 0.7
    found = pairs(covariates, rewards, known).residuals(totals(rewards, everyone), 0.6, 3.0)
    expected = totals(rewards - 0.6 * (covariates - 3) * known, everyone)
    assert found.means == pytest.approx(expected.means)
    assert found.variances == pytest.approx(expected.variances)


def test_the_first_round_and_a_round_with_one_arm_are_left_as_they_are():
    covariates, rewards, _ = units()
    present = np.ones(rewards.shape, dtype=bool)
    present[2, 1] = False
    raw = totals(rewards, present)
    adjusted = adjustment(raw, pairs(covariates, rewards, present)).cells
    ratios = adjusted.variances[0, :, 0] / raw.variances[0, :, 0]
    assert ratios[[0, 2]] == pytest.approx(1)
    assert (ratios[[1, 3]] < 0.2).all()
