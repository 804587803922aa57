"""`betting` beside `chernoff` when the baseline moves or one arm's outcomes are late."""

import numpy as np

from benchmarks.measure import (
    geometric_mean,
    lengths,
    mean,
    options,
    percent,
    ratio,
    scenario,
    table,
)
from trackstop.planning.simulators import simulate
from trackstop.simulation.traffic import Drift, Traffic

ONE_BEST = (0.11, 0.1, 0.1, 0.1)
TIED = (0.1, 0.1, 0.1, 0.1)
DAY = 4000
DRIFTS = {
    "None": None,
    "Sale": Drift(steps=[{"at": 20_000, "shift": 0.1}]),
    "Launch spike": Drift(steps=[{"at": 0, "shift": 0.1}, {"at": 10_000, "shift": 0}]),
    "Weekly cycle": Drift(
        steps=[{"at": 0, "shift": 0}, {"at": 5 * DAY, "shift": 0.05}], period=7 * DAY
    ),
}
RULES = ("betting", "chernoff")
# Tied arms may run for ever.
BUDGET = 200_000
STEADY = (
    ONE_BEST,
    (0.055, 0.05),
    (0.5, 0.45, 0.43, 0.4),
    (0.3, 0.21, 0.2, 0.19, 0.18),
    (0.015, 0.013, 0.012, 0.011, 0.01, 0.009, 0.008, 0.007),
)


def run(means, rule: str, args, budget: int, **traffic):
    case = scenario(means, stopping={"rule": rule}, max_observations=budget)
    return simulate(case.design, case, args.runs, args.seed, Traffic(args.batch, **traffic))


def drift_rows(args):
    for name, drift in DRIFTS.items():
        for rule in RULES:
            clear = run(ONE_BEST, rule, args, 5 * BUDGET, drift=drift)
            tied = run(TIED, rule, args, BUDGET, drift=drift)
            lost = (percent(outcomes.eliminated[:, 0]) for outcomes in (clear, tied))
            yield name, f"`{rule}`", mean(clear.counts.sum(axis=1)), *lost


def late_rows(args):
    for name in ("None", "Launch spike"):
        for rule in RULES:
            outcomes = run(TIED[:2], rule, args, BUDGET, drift=DRIFTS[name], delays=(20_000, 0))
            yield name, f"`{rule}`", *map(percent, outcomes.eliminated.T)


def cost_rows(args):
    def steady(means, rule: str) -> np.ndarray:
        return lengths(scenario(means, stopping={"rule": rule}, max_observations=5 * BUDGET), args)

    found = np.array([[steady(means, rule) for rule in RULES] for means in STEADY])
    for means, (bets, pooled) in zip(STEADY, found, strict=True):
        yield means, mean(bets), mean(pooled), ratio([bets], [pooled])
    bets, pooled = found[:, 0], found[:, 1]
    yield "Geometric mean", geometric_mean(bets), geometric_mean(pooled), ratio(bets, pooled)


def main() -> None:
    parser = options(__doc__, runs=1000, growth=0.02)
    parser.add_argument("--batch", type=int, default=2000, help="visitors a look, under drift")
    args = parser.parse_args()
    errors = ["Best arm eliminated", "A given tied arm eliminated"]
    table(["Drift", "Stopping", "Observations", *errors], drift_rows(args))
    table(["Drift", "Stopping", "Late arm eliminated", "Prompt arm eliminated"], late_rows(args))
    table(["Means, no drift", "`betting`", "`chernoff`", "Ratio"], cost_rows(args))


if __name__ == "__main__":
    main()
