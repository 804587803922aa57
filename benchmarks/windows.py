"""What open windows save: the visitors enrolled until the stop, when outcomes wait for a window."""

import numpy as np

from benchmarks.measure import mean, options, percent, scenario, table
from trackstop.planning.simulators import simulate
from trackstop.simulation.traffic import Traffic

SIX = (0.015, 0.012, 0.011, 0.01, 0.008, 0.007)
# The best arm comes first. Each case has its window, in visitors, and the visitors between looks.
CASES = (
    (SIX, 60_000, 2000),
    (SIX, 20_000, 2000),
    (SIX, 200_000, 4000),
    ((0.06, 0.05, 0.045, 0.04), 30_000, 1000),
    ((0.45, 0.36, 0.33, 0.3, 0.24, 0.21), 3000, 100),
    ((0.12, 0.1), 10_000, 400),
)
QUICK, SLOW = 0.7, 0.3
TIED, TIED_WINDOW, TIED_BUDGET = (0.1,) * 3, 10_000, 60_000


def run(means, window: int, batch: int, shares, runs: int, seed: int, **design):
    case = scenario(means, window={"seconds": 86_400}, **design)
    traffic = Traffic(batch, delays=[window] * len(means), early_shares=shares)
    return simulate(case.design, case, runs, seed, traffic)


def visitor_rows(args):
    for number, (means, window, batch) in enumerate(CASES):
        rest, runs = [QUICK] * (len(means) - 1), args.runs * (1 if number else 4)
        ways = [(0, ()), (window, ()), (window, [QUICK, *rest]), (window, [SLOW, *rest])]
        found = [run(means, delay, batch, shares, runs, args.seed) for delay, shares in ways]
        wrong = max((~each.answer[:, 0]).mean() for each in found)
        visitors = (mean(each.counts.sum(axis=1)) for each in found)
        yield (
            ", ".join(f"{100 * each:g}" for each in means),
            f"{window:,}",
            *visitors,
            f"{wrong:.1%}",
        )


def error_rows(args):
    """At a tie the first arm is a best one, so eliminating it is an error."""
    for sampling in ("tracking", "thompson"):
        for stopping in ("betting", "chernoff"):
            design = {"sampling": {"rule": sampling}, "stopping": {"rule": stopping}}
            design |= {"delta": 0.1, "max_observations": TIED_BUDGET}
            found = (
                run(TIED, TIED_WINDOW, 1000, shares, 2 * args.runs, args.seed, **design)
                for shares in np.array([[1, 1, 1], [0, 1, 1], [1, 0.2, 0.2]]).tolist()
            )
            errors = (percent(each.eliminated[:, 0]) for each in found)
            yield f"`{sampling}`", f"`{stopping}`", *errors


def main() -> None:
    args = options(__doc__, runs=500, growth=None).parse_args()
    ways = ["No window", "None at once", "70% at once", "Only 30% in the best arm"]
    table(["Rates, %", "Window", *ways, "Most wrong"], visitor_rows(args))
    table(["Sampling", "Stopping", "All at once", "It is slow", "It is quick"], error_rows(args))


if __name__ == "__main__":
    main()
