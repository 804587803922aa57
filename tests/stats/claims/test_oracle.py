import json
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import rel_entr

from trackstop.kinds.comparison.simulation.simulator import solve
from trackstop.simulation.scenario import Scenario
from trackstop.stats.data.totals import Totals

REFERENCE = json.loads((Path(__file__).parents[2] / "reference" / "oracle.json").read_text())
FAMILIES = {
    "bernoulli": ({}, lambda x, y: rel_entr(x, y) + rel_entr(1 - x, 1 - y)),
    "gaussian": ({"sd": 1}, lambda x, y: (x - y) ** 2 / 2),
    "poisson": ({}, lambda x, y: rel_entr(x, y) + y - x),
    "exponential": ({}, lambda x, y: x / y - 1 - np.log(x / y)),
}


def scenario(means, family="bernoulli", **design) -> Scenario:
    design = {"reward": {"family": family, **FAMILIES[family][0]}, "sampling": {}, **design}
    return Scenario(design={"arms": list(map(str, range(len(means)))), **design}, means=list(means))


def optimum(means, family="bernoulli", **design) -> tuple[np.ndarray, float]:
    case = scenario(means, family, **design)
    weights, times = solve(case.design, case.truth)
    return weights[0], times[0]


def alternatives(means, family: str, goal: dict) -> list[np.ndarray]:
    """For each way of being wrong, a fine grid of means on its boundary, shaped (points, arms)."""
    grid, arms, epsilon = np.linspace(1e-9, 1 - 1e-9, 4001), len(means), goal.get("epsilon", 0)
    if goal["kind"] == "dose":
        target = goal["target"]
        dose, lower = np.abs(means - target).argmin(), target * grid[:, None]
        ties = [tie for tie in (dose - 1, dose) if 0 <= tie < arms - 1]
        moved = [
            np.where(
                np.arange(arms) <= tie, np.minimum(means, lower), means.clip(2 * target - lower)
            )
            for tie in ties
        ]
        for tie, points in zip(ties, moved, strict=True):
            points[:, tie : tie + 2] = np.hstack([lower, 2 * target - lower])
        return moved
    if goal["kind"] == "control":
        beats = means - means[0] > epsilon / 2
        pairs = [(arm, 0, 0) if beats[arm] else (0, arm, epsilon) for arm in range(1, arms)]
    else:
        order, count = np.argsort(-means), goal.get("count", 1)
        pairs = [(inside, out, epsilon) for inside in order[:count] for out in order[count:]]
    found = []
    for above, below, slack in pairs:
        low, high = means[below] - slack, means[above]
        low = low if family == "gaussian" else max(low, 0)
        high = min(high, 1 - slack) if family == "bernoulli" else high
        points = np.tile(means, (len(grid), 1))
        points[:, above] = low + (high - low) * grid
        points[:, below] = points[:, above] + slack
        found.append(points)
    return found


def check_against_brute_force(means, family: str, goal: dict) -> None:
    means = np.array(means, dtype=float)
    tables = [FAMILIES[family][1](means, points) for points in alternatives(means, family, goal)]
    weights, time = optimum(means.tolist(), family, goal=goal)

    def gradients(shares):
        return time * np.array([table[(table @ shares).argmin()] for table in tables])

    found = minimize(
        np.sum,
        np.ones(len(means)),
        jac=np.ones_like,
        method="SLSQP",
        bounds=[(1e-9, None)] * len(means),
        constraints={"type": "ineq", "fun": lambda w: gradients(w) @ w - 1, "jac": gradients},
        options={"ftol": 1e-7},
    ).x
    assert (gradients(weights) @ weights).min() == pytest.approx(1, rel=1e-3)
    assert (gradients(found) @ found).min() / found.sum() < 1 + 1e-3


@pytest.mark.parametrize("row", REFERENCE, ids=lambda row: str(row["means"]))
def test_the_reference_values_are_matched(row):
    weights, time = optimum(row["means"], reward=row["reward"])
    assert weights == pytest.approx(row["weights"], rel=1e-6, abs=0)
    assert time == pytest.approx(row["characteristic_time"], rel=1e-6)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("arms", [2, 3, 10, 300])
def test_rivals_cost_the_same_and_balance_the_leader(family, arms):
    divergence = FAMILIES[family][1]
    means = -np.sort(-np.random.default_rng(arms).uniform(0.001, 0.999, (30, arms)))
    weights, times = solve(
        scenario(means[0].tolist(), family).design, Totals(means**0, means, means)
    )
    best, rivals, lead, shares = means[:, :1], means[:, 1:], weights[:, :1], weights[:, 1:]
    pooled = (lead * best + shares * rivals) / (lead + shares)
    costs = lead * divergence(best, pooled) + shares * divergence(rivals, pooled)
    assert costs * times[:, None] == pytest.approx(1, rel=1e-4)
    balance = (divergence(best, pooled) / divergence(rivals, pooled)).sum(axis=1)
    assert balance == pytest.approx(1, rel=1e-4)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    "goal",
    [
        {"kind": "best", "epsilon": 0.05},
        {"kind": "top", "count": 2},
        {"kind": "top", "count": 3, "epsilon": 0.05},
        {"kind": "control", "control": "0", "epsilon": 0.05},
        {"kind": "dose", "target": 0.45},
    ],
    ids=str,
)
def test_no_general_optimiser_finds_better_weights(family, seed, goal):
    means = np.random.default_rng(seed).uniform(0.05, 0.9, 5)
    check_against_brute_force(np.sort(means) if goal["kind"] == "dose" else means, family, goal)


@pytest.mark.parametrize(
    ("means", "goal"),
    [
        ((0, 0), {"kind": "best", "epsilon": 0.1}),
        ((0, 1, 0.7, 0.8), {"kind": "best", "epsilon": 0.2}),
        ((0, 0.061), {"kind": "control", "control": "0", "epsilon": 0.2}),
        ((0.061, 0, 1), {"kind": "control", "control": "0", "epsilon": 0.2}),
        ((0, 1, 0.05, 0.2, 0), {"kind": "top", "count": 3, "epsilon": 0.02}),
        ((0, 1), {"kind": "dose", "target": 0.47}),
        ((0, 0.053), {"kind": "dose", "target": 0.21}),
        ((0, 0.006, 1), {"kind": "dose", "target": 0.14}),
        ((0, 0.22, 0.47, 1), {"kind": "dose", "target": 0.2}),
        ((0, 0.26, 0.31, 0.56, 1), {"kind": "dose", "target": 0.12}),
    ],
    ids=str,
)
def test_means_on_the_edge_of_the_range_are_solved_too(means, goal):
    check_against_brute_force(means, "bernoulli", goal)


def test_the_dose_goal_uses_the_order_of_the_alternative():
    goal = {"kind": "dose", "target": 1}
    weights, time = optimum([0.5, 1.1, 1.2, 1.3, 1.4, 5], "gaussian", goal=goal)
    assert time == pytest.approx(106.13, abs=0.005)
    assert weights == pytest.approx([0.1615, 0.4334, 0.4050, 0, 0, 0], abs=1e-4)


def test_epsilon_has_its_published_characteristic_time():
    _, time = optimum([0.2, 0.4, 0.5, 0.55, 0.7], goal={"epsilon": 0.1})
    assert time == pytest.approx(42.10, abs=0.005)


@pytest.mark.parametrize("family", FAMILIES)
def test_one_run_alone_gets_the_same_optimum_as_among_many(family):
    means = np.random.default_rng(1).random((40, 6)) ** 4
    design = scenario(means[0].tolist(), family).design
    together = solve(design, Totals(means**0, means, means))
    for row, weights, time in zip(means, *together, strict=True):
        alone = optimum(row.tolist(), family)
        assert (*alone[0], alone[1]) == pytest.approx((*weights, time), rel=1e-6)


def test_the_top_one_is_the_best():
    means = np.random.default_rng(0).uniform(0.1, 0.5, 500).tolist()
    (weights, time), top = optimum(means), optimum(means, goal={"kind": "top", "count": 1})
    assert top[0] == pytest.approx(weights, rel=1e-5)
    assert top[1] == pytest.approx(time, rel=1e-7)


def test_minimizing_mirrors_maximizing():
    weights, time = optimum([0.7, 0.8, 0.85], goal={"direction": "minimize"})
    mirrored = optimum([0.3, 0.2, 0.15])
    assert (*weights, time) == pytest.approx((*mirrored[0], mirrored[1]))


def test_tied_leaders_share_the_weight_and_take_for_ever():
    weights, time = optimum([0.5, 0.2, 0.5])
    assert (weights.tolist(), time) == ([0.5, 0, 0.5], np.inf)
