"""The process against textbook formulas and brute force."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import binom

from trackstop.design.model import Design
from trackstop.kinds.space.surrogate.process import kernels
from trackstop.kinds.space.surrogate.process.paths import Paths
from trackstop.kinds.space.surrogate.process.posterior import Kernel, Posterior
from trackstop.kinds.space.surrogate.process.sample import Sample
from trackstop.kinds.space.surrogate.stops import model, proven
from trackstop.stats.data.totals import Totals

UNIT = {"low": 0, "high": 1}


def problem_of(space, **fields):
    usual = {"reward": {"family": "gaussian"}, "goal": {"epsilon": 0.1}, "seed": 0}
    return Design(space=space, **usual | fields).problem


def sample_of(problem, points=12):
    random = np.random.default_rng(0)
    rows, counts = problem.space.drawn(random, points), random.integers(1, 4, points)
    means = np.sin(5 * rows).sum(axis=1) + 0.1 * random.normal(size=points)
    return Sample.of(problem, rows, Totals(counts * 1.0, means, 0.01 * (counts > 1)))


def covariance(first, second, lengths, amplitude):
    gaps = np.sqrt(5) * cdist(first / lengths, second / lengths)
    return amplitude**2 * (1 + gaps + gaps**2 / 3) * np.exp(-gaps)


@pytest.fixture
def posterior():
    return Posterior(
        sample_of(problem_of({"x": UNIT, "y": UNIT})), Kernel(np.array([0.3, 0.5]), 1.2, 0.2)
    )


def test_the_posterior_is_that_of_a_very_wide_prior_on_the_constant(posterior):
    sample, rows = posterior.sample, np.random.default_rng(1).random((5, 2))

    def wide(first, second):
        return covariance(first, second, *posterior.kernel[:2]) + 1e6

    matrix = wide(sample.rows, sample.rows) + np.diag(posterior.noises)
    gain = np.linalg.solve(matrix, wide(sample.rows, rows)).T
    expected = wide(rows, rows) - gain @ wide(sample.rows, rows)
    means, found = posterior.joint(rows)
    assert means == pytest.approx(gain @ sample.values, abs=1e-5)
    assert found == pytest.approx(expected, abs=1e-5)
    assert posterior.marginal(rows)[1] == pytest.approx(expected.diagonal(), abs=1e-5)
    differences = expected.diagonal() + expected[0, 0] - 2 * expected[0]
    assert posterior.against(rows[0], rows)[1] ** 2 == pytest.approx(differences, abs=1e-5)


def test_paths_have_the_posteriors_law_and_their_own_slopes(posterior):
    random = np.random.default_rng(1)
    rows = random.random((6, 2))
    drawn = np.hstack([Paths(posterior, random, 200).everywhere(rows) for _ in range(30)])
    means, expected = posterior.joint(rows)
    sds = np.sqrt(expected.diagonal())
    assert (drawn.mean(axis=1) - means) / sds == pytest.approx(0, abs=0.06)
    assert (np.cov(drawn) - expected) / np.outer(sds, sds) == pytest.approx(0, abs=0.08)
    paths, each, step = Paths(posterior, random, 6), np.arange(6), np.array([0, 1e-3])
    values, slopes = paths.along(each, rows)
    assert values == pytest.approx(paths.everywhere(rows).diagonal(), abs=1e-4)
    rises = paths.along(each, rows + step)[0] - paths.along(each, rows - step)[0]
    assert slopes[:, 1] == pytest.approx(rises / 2e-3, abs=0.02)


@pytest.mark.parametrize(
    "second",
    [UNIT, UNIT | {"step": 0.1}, {"choices": list("abcd")}],
    ids=["real", "step", "choice"],
)
def test_the_search_finds_each_paths_maximum(second):
    problem = problem_of({"x": UNIT, "y": second})
    posterior = Posterior(sample_of(problem), Kernel(np.array([0.15, 0.3]), 1.0, 0.2))
    leader, fine = posterior.sample.rows[:1], UNIT | {"step": 0.0125}
    grid = problem_of({"x": fine, "y": fine if second == UNIT else second}).space.grid()
    regrets, _ = model.searcher(posterior, leader, np.random.default_rng(2))(100)
    same = Paths(posterior, np.random.default_rng(2), 100)
    brute = same.everywhere(grid).max(axis=0) - same.everywhere(leader)[0]
    assert np.mean(regrets < brute - 0.02) <= 0.03


def test_the_score_is_the_likelihoods_gradient():
    sample = sample_of(problem_of({"x": UNIT, "kind": {"choices": list("abc")}}))
    logs = np.log([0.3, 0.8, 1.2, 0.2])

    def likelihood(at):
        return Posterior(sample, Kernel.of(at)).log_likelihood

    numeric = [
        (likelihood(logs + step) - likelihood(logs - step)) / 2e-5 for step in 1e-5 * np.eye(4)
    ]
    assert kernels._score(Posterior(sample, Kernel.of(logs)), 4)[0] == pytest.approx(
        numeric, abs=1e-4
    )


def test_the_chain_draws_from_the_kernels_posterior():
    sample = sample_of(problem_of({"x": UNIT}, reward={"family": "gaussian", "sd": 0.1}), 6)
    chain = kernels.Chain(sample, np.random.default_rng(0), None)
    drawn = np.log([[each.kernel.lengths[0], each.kernel.amplitude] for each in chain.draw(600, 2)])
    grid = np.stack(np.meshgrid(np.linspace(-4, 2, 30), np.linspace(-2, 4, 30)), -1).reshape(-1, 2)
    weights = np.exp([chain._visit(each)[0] for each in grid])
    mean = np.average(grid, axis=0, weights=weights)
    sd = np.sqrt(np.average((grid - mean) ** 2, axis=0, weights=weights))
    assert (drawn.mean(axis=0) - mean) / sd == pytest.approx(0, abs=0.15)
    assert drawn.std(axis=0) / sd == pytest.approx(1, abs=0.15)


def test_the_test_of_a_stop_is_a_fair_bet_at_its_bound():
    paths, bound = 400, model.MODEL_SHARE * 0.05
    wealth = np.exp([model.log_evidence(wrong, paths, 0.05) for wrong in range(paths + 1)])
    assert binom.pmf(range(paths + 1), paths, bound) @ wealth == pytest.approx(1)
    chances = sum(np.exp(-model.level(0.05, attempt)) for attempt in range(1, 10_000))
    assert bound + chances == pytest.approx(0.05, rel=1e-4)


def test_the_proven_width_is_the_guides_formula_over_single_observations():
    bounded = {"length_scale": 0.3, "amplitude": 1.5, "norm_bound": 2}
    reward = {"family": "gaussian", "sd": 0.5}
    problem = problem_of({"x": UNIT | {"step": 0.1}}, model=bounded, reward=reward)
    rows, counts = np.array([[0.1], [0.5], [0.6]]), np.array([3, 1, 7])
    totals = Totals(counts * 1.0, np.array([40.0, 41, 41.2]), np.zeros(3))
    singles = np.repeat(rows, counts, axis=0)
    matrix = np.eye(11) + covariance(singles, singles, 0.3, 1.5) / 0.25
    spent = np.linalg.slogdet(matrix)[1] + np.log(np.linalg.inv(matrix).sum())
    power = 1 - 1 / (2 + 2 * np.log(20))
    expected = 4 + spent + (2 * np.log(20) - np.log(1 - power)) / power
    for shift in (0, -1e6):
        posterior = proven.posterior_of(
            problem, Sample.of(problem, rows, replace(totals, means=totals.means + shift))
        )
        assert proven.width(posterior, 2, 0.05) ** 2 == pytest.approx(expected)
