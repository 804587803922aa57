"""Whole fits, on data that are awkward or that the model does not describe."""

import numpy as np
import pytest

from benchmarks.spaces.functions import hump
from benchmarks.spaces.runs import box, start
from trackstop.design.model import Design
from trackstop.kinds.space.surrogate.fit import Evidence, Fit
from trackstop.kinds.space.surrogate.fitting import fit
from trackstop.kinds.space.surrogate.search.plan import MOST_PROPOSED
from trackstop.stats.data.totals import Totals

GAUSSIAN, KNOWN = {"family": "gaussian"}, {"family": "gaussian", "sd": 0.1}
LINE = np.linspace(0, 1, 21)[:, None]


def fitted(rows, means, counts=1.0, variances=0.0, earlier=None, epsilon=0.1, **fields):
    fields = {
        "reward": GAUSSIAN,
        "goal": {"epsilon": epsilon},
        "space": box(rows.shape[1]),
    } | fields
    problem = Design(seed=0, max_observations=10**9, **fields).problem
    points = [dict(zip(problem.space.root, row, strict=True)) for row in rows.tolist()]
    totals = Totals(*np.broadcast_arrays(counts * np.ones(len(rows)), means, variances))
    names = tuple(map(problem.space.name, points))
    return fit(problem, Evidence(names, points, totals, np.zeros(len(rows)), 0), earlier or Fit())


def noisy(rows, sd=0.1, seed=0):
    return hump(rows) + sd * np.random.default_rng(seed).normal(size=len(rows))


def test_nothing_depends_on_the_rewards_unit_offset_or_direction():
    plain = fitted(LINE, noisy(LINE), space=box(1, 0.05))
    goal = {"epsilon": 1e-4, "direction": "minimize"}
    other = fitted(LINE, 50 - noisy(LINE) / 1000, space=box(1, 0.05), goal=goal)
    assert (other.leader, other.plan, other.risk) == (plain.leader, plain.plan, plain.risk)
    assert (50 - other.estimate) * 1000 == pytest.approx(plain.estimate)


@pytest.mark.parametrize(
    ("reward", "epsilon"),
    [(GAUSSIAN, 0), (GAUSSIAN, 0.1), (KNOWN, 0.1), ({"family": "poisson"}, 0)],
)
@pytest.mark.parametrize(
    ("rows", "means", "counts"),
    [
        (LINE, 0.0, 1),
        (LINE, 1e15, 10**10),
        (LINE[:1], 3.0, 500),
        (0.5 + 1e-13 * LINE, np.arange(21.0), 1),
        (LINE, np.append(1e15, hump(LINE[1:])), 1),
        (LINE, 1e-300 * hump(LINE), 1),
    ],
    ids=["zeros", "huge", "one point", "twins", "wild", "tiny"],
)
def test_awkward_data_give_finite_results(rows, means, counts, epsilon, reward):
    found = fitted(rows, means, counts, epsilon=epsilon, reward=reward, delta=0.3)
    assert np.isfinite([found.estimate, *found.estimates, *np.ravel(found.kernels)]).all()
    assert Fit.model_validate_json(found.model_dump_json()) == found


def test_a_run_that_diverged_does_not_blind_the_optimiser():
    means = np.append(-1e9, noisy(LINE, 0.02)[1:])
    found = fitted(LINE, means, epsilon=0)
    assert float(found.leader.removeprefix("x0=")) == pytest.approx(0.62, abs=0.05)
    assert (found.doubts, found.wildest) == (["wild_reward"], "x0=0")


def test_a_wild_point_is_tried_again_and_believed_if_it_repeats():
    means, first = np.append(-500, noisy(LINE)[1:]), LINE[:, 0] == 0
    assert fitted(LINE, means).plan[:2] == ["x0=0", "x0=0"]
    assert fitted(LINE, means, 1 + 2 * first, 0.01 * first).doubts == []
    assert fitted(LINE, means, 1 + 2 * first, 5e5 * first).doubts == ["wild_reward"]


def test_rare_sales_are_not_taken_for_a_flat_function_with_no_noise():
    means, variances = np.zeros((2, 21))
    means[3], variances[3] = 0.02, 0.0036
    found = fitted(LINE, means, 10, variances, reward={"family": "numeric"})
    assert (found.passed, found.doubts) == (False, ["rewards_alike"])


def test_a_declared_sd_that_the_repeats_refute_is_not_trusted():
    found = fitted(LINE, noisy(LINE, 0.5), 4, 0.75, reward=KNOWN)
    assert (found.passed, found.doubts) == (False, ["excess_variance"])
    assert found.kernels[0][-1] == pytest.approx(1, rel=0.2)


def test_a_full_experiment_only_reuses_its_points(monkeypatch):
    monkeypatch.setattr("trackstop.kinds.space.surrogate.search.plan.MOST_PROPOSED", 23)
    found = fitted(LINE, noisy(LINE), epsilon=0)
    planned = {float(name.removeprefix("x0=")) for name in found.plan}
    assert len(planned - set(LINE[:, 0])) <= 2 < len(planned)


def test_live_traffic_on_real_parameters_keeps_to_few_points():
    run = start(hump, 5, 0, space=box(2), reward=GAUSSIAN, goal={"epsilon": 0.001})
    for _ in run.fits(10**5, growth=3):
        pass
    assert len(run.rows) < MOST_PROPOSED / 3


def test_twenty_parameters_of_which_one_matters():
    run = start(hump, 0.02, 0, space=box(20), reward=GAUSSIAN, max_observations=100)
    for _ in run.fits(100, batch=25):
        pass
    assert hump(run.leader)[0] > 0.97
