"""Searching a function on the unit box, with the code that serves."""

from collections.abc import Callable

import numpy as np

from trackstop.design.model import Design
from trackstop.kinds.space.simulation.run import Run

# A run with no budget is given up here.
HORIZON = 200_000


def box(dimensions: int, step: float | None = None) -> dict[str, dict]:
    return {f"x{axis}": {"low": 0, "high": 1, "step": step} for axis in range(dimensions)}


def start(function: Callable, sd: float | None, seed: int, **fields) -> Run:
    """`sd` is the true noise's, whatever the design says of it."""
    design, random = Design(seed=seed, **fields), np.random.default_rng([seed, 7])

    def rewards(rows: np.ndarray, counts: np.ndarray, visitors: int) -> tuple:
        return design.reward.draw(random, counts, function(rows), sd)

    return Run(design.problem, rewards)


def finish(run: Run, best: float, function: Callable, **schedule) -> tuple[int, bool, bool, int]:
    """The observations, whether the rule stopped, whether wrongly, and the distinct points."""
    for _ in run.fits(HORIZON, **schedule):
        pass
    wrong = run.decided and best - function(run.leader)[0] > run.problem.epsilon
    return run.fit.observations, run.decided, bool(wrong), len(run.rows)
