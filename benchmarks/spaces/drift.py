"""A price on live traffic, while the demand at every price moves over time."""

from collections.abc import Callable

import numpy as np

from benchmarks.measure import mean, options, table
from trackstop.design.model import Design
from trackstop.kinds.space.simulation.run import Run

DESIGN = {
    "space": {"price": {"low": 5, "high": 50, "step": 0.5}},
    "reward": {"family": "bounded", "low": 0, "high": 50},
    "goal": {"epsilon": 0.2},
}
DAILY, HORIZON = 1000, 100_000
# The demand, as a multiple of the usual one, after so many days.
WORLDS: dict[str, Callable[[float], float]] = {
    "Steady": lambda days: 1,
    "A weekly cycle": lambda days: 1.6 if days % 7 < 2 else 0.76,
    "Demand falls by half": lambda days: 1.5 - 0.75 * min(days / 10, 1),
}


def revenue_at(prices: np.ndarray) -> np.ndarray:
    """For each visitor, at the usual demand. It is highest at 15."""
    return prices * 0.8 * np.exp(-prices / 15)


def regret(run: Run) -> float:
    return float(revenue_at(np.array(15)) - revenue_at(_prices(run.leader))[0])


def _prices(rows: np.ndarray) -> np.ndarray:
    return 5 + 45 * rows[:, 0]


def searched(demand: Callable[[float], float], seed: int, growth: float) -> tuple[Run, bool]:
    """The run at its end, and whether it was ever held."""
    problem, random = Design(seed=seed, **DESIGN).problem, np.random.default_rng([seed, 7])

    def rewards(rows: np.ndarray, counts: np.ndarray, visitors: int) -> tuple:
        prices = _prices(rows)
        sales = random.binomial(counts, demand(visitors / DAILY) * revenue_at(prices) / prices)
        return prices * sales, prices**2 * sales * (1 - sales / counts)

    run = Run(problem, rewards)
    held = [
        each.passed and bool(each.holds(problem, ())) for each in run.fits(HORIZON, growth=growth)
    ]
    return run, any(held)


def row(world: str, args) -> list[object]:
    runs = (searched(WORLDS[world], args.seed + n, args.growth) for n in range(args.runs))
    sizes, stopped, held, regrets = np.array(
        [(run.fit.observations, run.decided, held, regret(run)) for run, held in runs]
    ).T
    wrong = stopped * (regrets > DESIGN["goal"]["epsilon"])
    return [world, args.runs, *(int(each.sum()) for each in (stopped, held, wrong)), mean(sizes)]


def main() -> None:
    args = options(__doc__, runs=20, growth=0.02).parse_args()
    header = ["Demand", "Runs", "Converged", "Held", "Wrong", "Observations"]
    table(header, (row(world, args) for world in WORLDS))


if __name__ == "__main__":
    main()
