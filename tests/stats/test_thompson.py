"""Each arm's chance of being the best, against draws from the posteriors."""

import numpy as np
import pytest

from tests.stats import parts
from trackstop.stats.families.bernoulli import Bernoulli
from trackstop.stats.families.numeric import Numeric
from trackstop.stats.goals.best import Best
from trackstop.stats.sampling.thompson import chances_of_being_best, earning_weights

DRAWS = 40_000
ALL = np.ones((1, 4), dtype=bool)


def winners(draws):
    return np.bincount(draws.argmax(axis=1), minlength=draws.shape[1]) / len(draws)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    ("shown", "clicks"),
    [
        ((1000, 1000, 1000, 1000), (15, 12, 11, 7)),
        ((2_000_000, 3000, 400, 100), (30_000, 36, 4, 2)),
        ((50, 50, 50, 50), (45, 47, 40, 44)),
    ],
)
def test_the_chances_are_close_to_those_of_beta_posteriors(shown, clicks, sign):
    shown, clicks = np.array(shown), np.array(clicks)
    draws = np.random.default_rng(0).beta(clicks + 1 / 3, shown - clicks + 1 / 3, (DRAWS, 4))
    found = chances_of_being_best(Bernoulli(), sign, parts.totals_of(shown, clicks / shown), ALL)
    assert found[0] == pytest.approx(winners(sign * draws), abs=0.015)


def test_normal_means_far_from_zero_keep_their_chances():
    counts, gaps, variances = np.array([[10**6, 40, 9, 90], [0, -0.1, -1, 0.2], [1, 4, 9, 1]])
    draws = np.random.default_rng(0).normal(gaps, np.sqrt(variances / counts), (DRAWS, 4))
    found = chances_of_being_best(Numeric(), 1, parts.totals_of(counts, 1e9 + gaps, variances), ALL)
    assert found[0] == pytest.approx(winners(draws), abs=0.01)


@pytest.mark.parametrize("family", parts.FAMILIES, ids=parts.label)
def test_every_arm_in_play_can_be_drawn_and_no_other(family):
    estimates = parts.totals_of(10_000, (0.9, 0.5, 0.1, 0.3), 0.05)
    active = np.array([[False, True, True, True]])
    weights = earning_weights(family, Best(), estimates, active)[0]
    assert (weights[0], weights.sum(), weights[1] > 0.99) == (0, pytest.approx(1), True)
    assert weights[2] == pytest.approx(1 / (2 * 200) / 3)


@pytest.mark.parametrize("counts", [0, 500])
def test_arms_with_no_click_share_the_traffic_equally(counts):
    weights = earning_weights(Bernoulli(), Best(), parts.totals_of([counts] * 4, 0), ALL)
    assert weights[0] == pytest.approx(0.25)
