"""How often does a run end within the `remaining_range` that it showed on the way?"""

from collections.abc import Iterator

import numpy as np

from benchmarks.measure import options, scenario, table
from benchmarks.watched import watch
from trackstop.kinds.comparison.look import judges_of, look_with
from trackstop.kinds.comparison.reporting.finding import finding_of
from trackstop.simulation.scenario import Scenario
from trackstop.stats.data.table import Table
from trackstop.stats.numerics.arrays import quiet

BETTING, CONTROL = {"rule": "betting"}, {"kind": "control", "control": "0"}
REVENUE = {"family": "bounded", "low": 0, "high": 200}
REFUND = {"name": "refund", "direction": "minimize", "margin": 0.01}

FITTED = {
    "10%, lift 3%": scenario([0.1, 0.103]),
    "10%, lift 10%": scenario([0.1, 0.11]),
    "10%, lift 40%": scenario([0.1, 0.14]),
    "4 arms near 5%": scenario([0.05, 0.055, 0.06, 0.045]),
    "Near tie, ε = 1 point": scenario([0.1, 0.102], goal={"epsilon": 0.01}),
    "Control and 2, ε = 0.5 points": scenario(
        [0.04, 0.048, 0.04], goal=CONTROL | {"epsilon": 0.005}
    ),
    "Control and 1, ε = 1 point": scenario([0.15, 0.153], goal=CONTROL | {"epsilon": 0.01}),
}
OTHERS = {
    "2%, lift 15%, `betting`": scenario([0.02, 0.023], stopping=BETTING),
    "35%, lift 6%, δ = 0.01": scenario([0.35, 0.371], delta=0.01),
    "6 arms near 1%": scenario([0.015, 0.012, 0.011, 0.01, 0.008, 0.007]),
    "3 arms, equal split": scenario([0.2, 0.22, 0.19], sampling={"rule": "uniform"}),
    "3 arms near 30%, ε = 2 points": scenario([0.3, 0.31, 0.29], goal={"epsilon": 0.02}),
    "Top 2 of 4": scenario([0.3, 0.28, 0.25, 0.2], goal={"kind": "top", "count": 2}),
    "Capped revenue, lift 10%": scenario([3, 3.3], [15, 16], reward=REVENUE),
    "Normal, gap 0.1 sd": scenario([0, 0.1], reward={"family": "gaussian"}),
    "With a guardrail": Scenario(
        design={"arms": ["0", "1"], "metrics": [REFUND]},
        means=[0.1, 0.115],
        metrics={"refund": [0.05, 0.05]},
    ),
}


@quiet
def ranges(case: Scenario, runs: int, seed: int) -> np.ndarray:
    """For each read: its run, the observations so far and still to come, and the range or NaN."""
    reads = []

    def read(run: int, seen: Table) -> None:
        judges = judges_of(case.design, seen)
        look = look_with(judges, detailed=True)
        if not look.confident[0]:
            found = finding_of(judges, look).remaining_range
            ends = (found.low, found.high) if found else (np.nan, np.nan)
            reads.append((run, seen.measures[0].totals.counts.sum(), *ends))

    lengths = watch(case, runs, seed, read=read)[0].counts.sum(axis=1)
    run, so_far, low, high = np.transpose(reads)
    return np.array([run, so_far, lengths[run.astype(int)] - so_far, low, high])


def rows(cases: dict[str, Scenario], runs: int, seed: int) -> Iterator[list[str]]:
    for name, case in cases.items():
        run, so_far, left, low, high = ranges(case, runs, seed)
        shown = ~np.isnan(low)
        covered = ((low <= left) & (left <= high))[shown]
        first = np.unique(run[shown], return_index=True)[1]
        shares = covered, covered[first], (left > high)[shown], shown[left < so_far]
        yield [name, *(f"{each.mean():.0%}" for each in shares), f"{np.nanmedian(high / low):.0f}"]


def main() -> None:
    args = options(__doc__, runs=200, growth=None).parse_args()
    columns = "Covered", "First range covered", "Took longer", "Shown past halfway", "High / low"
    for title, cases in (("Used in fitting", FITTED), ("Not used in fitting", OTHERS)):
        table([title, *columns], rows(cases, args.runs, args.seed))


if __name__ == "__main__":
    main()
