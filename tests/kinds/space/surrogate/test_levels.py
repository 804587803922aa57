"""A level for each period, against the same model written out for every single reward."""

import numpy as np
import pytest

from trackstop.design.model import Design
from trackstop.kinds.space.surrogate.process import levels
from trackstop.kinds.space.surrogate.process.posterior import Kernel, Posterior
from trackstop.kinds.space.surrogate.process.sample import Sample
from trackstop.stats.data.totals import Totals

SD, POINTS, PERIODS = 0.3, 6, 5


def drawn(seed, movement):
    random = np.random.default_rng(seed)
    period = np.repeat(np.arange(PERIODS), 30)
    point = (period + random.integers(3, size=len(period))) % POINTS
    rewards = np.sin(point) + movement * random.normal(size=PERIODS)[period]
    rewards += SD * random.normal(size=len(period))
    own = [rewards[point == each] for each in range(POINTS)]
    totals = Totals(*np.array([(len(each), each.mean(), each.var()) for each in own]).T)
    counts, excess = np.zeros((2, PERIODS, POINTS))
    np.add.at(counts, (period, point), 1)
    np.add.at(excess, (period, point), rewards - totals.means[point])
    return period, point, rewards, totals, levels.Contrasts(counts, excess)


def test_the_posterior_is_that_of_a_model_with_a_level_for_each_period():
    period, point, rewards, totals, contrasts = drawn(0, movement=0.5)
    problem = Design(
        space={"x": {"low": 0, "high": 1}},
        reward={"family": "gaussian", "sd": SD},
        goal={"epsilon": 0.1},
    ).problem
    rows = np.linspace(0, 1, POINTS)[:, None]
    plain = Sample.of(problem, rows, totals)
    sample = levels.levelled(problem, plain, totals, contrasts)
    posterior = Posterior(sample, Kernel(np.array([0.3]), 1 / sample.scale, SD / sample.scale))
    leads, sds = posterior.against(rows[0], rows[1:])

    prior = posterior.prior(posterior.places, posterior.places) * sample.scale**2
    together = (levels.LEVEL_SD * plain.scale) ** 2 * (period[:, None] == period) + 1e5
    covariance = prior[point][:, point] + together + SD**2 * np.eye(len(point))
    contrast = np.eye(POINTS)[1:] - np.eye(POINTS)[0]
    links = contrast @ prior[:, point]
    left = contrast @ prior @ contrast.T - links @ np.linalg.solve(covariance, links.T)
    expected = links @ np.linalg.solve(covariance, rewards)
    assert leads * sample.scale == pytest.approx(expected, abs=1e-3)
    assert sds * sample.scale == pytest.approx(np.sqrt(left.diagonal()), rel=1e-2)


@pytest.mark.parametrize(("movement", "least", "most"), [(0, 0, 0), (1, 95, 100)])
def test_a_level_that_moves_is_told_from_one_that_does_not(movement, least, most):
    variances = np.full(POINTS, SD**2)
    alarms = sum(levels.has_moved(drawn(seed, movement)[-1], variances) for seed in range(100))
    assert least <= alarms <= most
