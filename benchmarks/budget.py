"""Two arms and a fixed budget: `group_sequential` beside the default, a fixed-size test, and the
group sequential test of the spotify-confidence package. All are one-sided at 5%."""

import math

import numpy as np
from scipy.special import ndtri
from spotify_confidence.analysis.frequentist.confidence_computers.z_test_computer import (
    sequential_bounds,
)

from benchmarks.measure import options, percent, scenario, table
from trackstop.planning.simulators import simulate
from trackstop.simulation.traffic import Traffic

DELTA = 0.05
POWER = 0.8
LOOKS = 100
LIFT = 0.1
RATES = (0.01, 0.03, 0.1, 0.25, 0.5)
# Rates and budgets. The first three expect 5, 12 and 50 conversions in each arm.
TIES = ((0.0005, 20_000), (0.005, 5000), (0.005, 20_000), (0.1, 23_200), (0.5, 2400))
TESTS = ("Fixed size", "spotify-confidence", "`group_sequential`", "Default rule")


def budget_for(rates) -> int:
    """Where the fixed-size test has its power, in whole looks."""
    noise = sum(rate * (1 - rate) for rate in rates)
    each = (ndtri(1 - DELTA) + ndtri(POWER)) ** 2 * noise / (rates[0] - rates[1]) ** 2
    return 2 * LOOKS * round(each / LOOKS)


def z_test(rates, budget, bounds, args):
    """Whether each run names the first arm, and its observations."""
    random, step = np.random.default_rng(args.seed), budget // (2 * len(bounds))
    counts = step * np.arange(1, len(bounds) + 1)[:, None]
    means = random.binomial(step, rates, (args.runs, len(bounds), 2)).cumsum(axis=1) / counts
    errors = np.sqrt((means * (1 - means) / counts).sum(axis=2))
    gaps = means[..., 0] - means[..., 1]
    crossed = np.abs(gaps) > bounds * errors
    last = np.where(crossed.any(axis=1), crossed.argmax(axis=1), len(bounds) - 1)
    return crossed.any(axis=1) & (gaps[np.arange(args.runs), last] > 0), 2 * counts[last, 0]


def ours(rates, budget, rule, args):
    case = scenario(rates, stopping={"rule": rule}, max_observations=budget, delta=DELTA)
    endings = simulate(case.design, case, args.runs, args.seed, Traffic(math.ceil(budget / LOOKS)))
    return endings.ended("confident") & endings.answer[:, 0], endings.counts.sum(axis=1)


def all_tests(rates, budget, bounds, args):
    yield z_test(rates, budget, np.array([ndtri(1 - DELTA)]), args)
    yield z_test(rates, budget, bounds, args)
    yield ours(rates, budget, "group_sequential", args)
    yield ours(rates, budget, "chernoff", args)


def power_rows(bounds, args):
    for rate in RATES:
        budget = budget_for(rates := (rate * (1 + LIFT), rate))
        found = all_tests(rates, budget, bounds, args)
        yield (
            f"{rate:.0%}",
            f"{budget:,}",
            *(f"{percent(won)}, {n.mean() / budget:.2f}" for won, n in found),
        )


def error_rows(bounds, args):
    for rate, budget in TIES:
        found = all_tests((rate, rate), budget, bounds, args)
        yield f"{100 * rate:g}%", f"{budget:,}", *(percent(won) for won, _ in found)


def main() -> None:
    args = options(__doc__, runs=4000, growth=None).parse_args()
    bounds = sequential_bounds(np.arange(1, LOOKS + 1) / LOOKS, DELTA, sides=1).bounds
    table(["Rate", "Budget", *TESTS], power_rows(bounds, args))
    table(["Tied at", "Budget", *TESTS], error_rows(bounds, args))


if __name__ == "__main__":
    main()
