"""The oracle and the simulator, side by side with the package best-arm, in processor time."""

import time

import numpy as np
from best_arm import BaseEnvironment
from best_arm.algorithms import DTracking, TrackAndStop
from best_arm.stopping_conditions import ChernoffStoppingCondition
from best_arm.utils import _compute_w_star

from benchmarks.measure import MU2, lengths, mean, options, ratio, scenario, table
from trackstop.kinds.comparison.allocation.weights import TOLERANCE
from trackstop.kinds.comparison.simulation.simulator import solve
from trackstop.stats.numerics.arrays import quiet

HEURISTIC = {"threshold": "heuristic"}


class Coins(BaseEnvironment):
    """best-arm's own Bernoulli environment does not take given means."""

    def __init__(self, rates, seed: int) -> None:
        super().__init__(len(rates))
        self.probs, self.random = rates, np.random.default_rng(seed)

    def sample(self, arm: int) -> float:
        return float(self.random.random() < self.probs[arm])


def milliseconds(call, calls: int) -> np.ndarray:
    times = []
    for _ in range(10):
        start = time.process_time()
        for _ in range(calls):
            call()
        times.append(1000 * (time.process_time() - start) / calls)
    return np.array(times)


def per_second(observe, repeats: int = 2) -> np.ndarray:
    """`observe(seed)` simulates, and returns how many observations it made."""
    rates = []
    for seed in range(repeats):
        start = time.process_time()
        rates.append(observe(seed) / (time.process_time() - start))
    return np.array(rates)


def their_run(seed: int) -> int:
    method = TrackAndStop(Coins(MU2, seed), 0.1, DTracking(len(MU2)), ChernoffStoppingCondition())
    return method.run()[1].sum()


def steering(case):
    """The call by which an experiment finds its weights, at the tolerance that it uses."""
    question, means = case.design.question, case.truth.means
    claims = question.claims(means == means.max())
    return quiet(lambda: question.optimum(claims, case.truth, TOLERANCE))


def oracle_rows():
    few, coins = scenario(MU2), Coins(MU2, 0)
    many = scenario(np.random.default_rng(0).uniform(0.1, 0.5, 10_000).tolist())
    theirs = milliseconds(lambda: _compute_w_star(MU2, env=coins), 20)
    ours, large = milliseconds(steering(few), 200), milliseconds(steering(many), 20)
    planned = milliseconds(lambda: solve(few.design, few.truth), 50)
    exact = solve(few.design, few.truth).weights[0]
    off = np.abs(_compute_w_star(MU2, env=coins) - exact).max()
    yield f"best-arm, K = 5 (weights off by {off:.3f})", mean(theirs, 3), ratio([theirs], [ours])
    off = np.abs(steering(few)()[0][0] - exact).max()
    yield f"trackstop, K = 5 (weights off by {off:.3f})", mean(ours, 3), "1"
    yield "trackstop, K = 10,000", mean(large, 3), ratio([large], [ours])
    yield "trackstop, K = 5, exact, for a plan", mean(planned, 3), ratio([planned], [ours])


def simulator_rows(args):
    theirs = per_second(their_run)
    yield "best-arm, heuristic threshold", mean(theirs), "1"
    for name, stopping in (("heuristic threshold", HEURISTIC), ("default", {})):
        case = scenario(MU2, delta=0.1, stopping=stopping)
        ours = per_second(lambda seed, case=case: lengths(case, args, seed).sum())
        yield f"trackstop, {name}", mean(ours), ratio([ours], [theirs])


def main() -> None:
    args = options(__doc__, runs=3000, growth=0.001).parse_args()
    table(["w*", "Milliseconds", "Ratio"], oracle_rows())
    table(["Track-and-Stop on μ2", "Observations a second", "Ratio"], simulator_rows(args))


if __name__ == "__main__":
    main()
