"""How far off is the lift at the stop, and how often and how tightly does its range hold?"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from benchmarks.measure import error, options, scenario, table
from benchmarks.watched import watch
from trackstop.kinds.comparison.evidence.intervals import Interval, means_of
from trackstop.kinds.comparison.evidence.judge import Judge
from trackstop.kinds.comparison.evidence.live_intervals import difference_ranges, lift_ranges
from trackstop.kinds.comparison.reporting.adjusted import adjusted
from trackstop.kinds.comparison.reporting.agreement import bounds_on_lifts, claimed_bounds, within
from trackstop.simulation.scenario import Scenario
from trackstop.simulation.traffic import Traffic
from trackstop.stats.data.table import Table
from trackstop.stats.numerics.arrays import quiet

BETTING = {"stopping": {"rule": "betting"}}
BUDGETED = {"stopping": {"rule": "group_sequential"}, "max_observations": 250_000}
REVENUE = {"reward": {"family": "bounded", "low": 0, "high": 200}}


class Setting(NamedTuple):
    """The first arm is the reference, the second has the lift, and any others have parts of it."""

    level: float
    design: dict | None = None
    others: tuple[float, ...] = ()
    sd: float | None = None
    traffic: Traffic | None = None

    def at(self, lift: float, **design: object) -> Scenario:
        means = self.level * (1 + lift * np.array([0, 1, *self.others]))
        sds = self.sd and (self.sd * np.sqrt(means / self.level)).tolist()
        return scenario(means.tolist(), sds, **self.design or {}, **design)


FITTED = {"10%": Setting(0.1), "25%, four arms": Setting(0.25, others=(0.3, -0.5))}
OTHERS = {
    "4%, `betting`": Setting(0.04, BETTING),
    "8%, three arms": Setting(0.08, others=(0,)),
    "6%, from 20,000 observations": Setting(0.06, {"min_observations": 20_000}),
    "20%, δ = 0.02": Setting(0.2, {"delta": 0.02}),
    "Capped revenue": Setting(3, REVENUE, sd=15),
    "10%, `group_sequential` with 250,000": Setting(0.1, BUDGETED),
}
FOR_RANGES = {
    "10%": Setting(0.1),
    "4%, `betting`": OTHERS["4%, `betting`"],
    "25%, four arms": FITTED["25%, four arms"],
    "Capped revenue, `betting`": Setting(3, REVENUE | BETTING, sd=15),
    "`numeric`": Setting(3, {"reward": {"family": "numeric"}}, sd=15),
}


def judge_of(case: Scenario, seen: Table) -> Judge:
    return Judge(case.design, seen, seen.measures[0])


@quiet
def estimates(setting: Setting, lift: float, runs: int, seed: int) -> np.ndarray:
    """The plain and the adjusted lift over the true one, in the runs that chose the right arm."""
    case, found = setting.at(lift), []
    endings, tables = watch(case, runs, seed, setting.traffic)
    for run in np.flatnonzero(endings.answer[:, 1]):
        judge = judge_of(case, tables[run])
        means = means_of(judge.scales.estimates)
        found.append([means[1] / means[0] - 1, adjusted(judge, 0).lift[1]])
    return np.array(found)[np.isfinite(found).all(axis=1)].T / lift


def bias_rows(settings: dict[str, Setting], lifts: list[float], runs: int, seed: int) -> Iterator:
    for name, setting in settings.items():
        for lift in lifts:
            plain, fair = estimates(setting, lift, runs, seed)
            means = (f"{each.mean():.2f} ± {error(each):.2f}" for each in (plain, fair))
            medians = (f"{np.median(each):.2f}" for each in (plain, fair))
            yield [name, f"{lift:.0%}", *means, *medians]


@quiet
def range_row(setting: Setting, lift: float, runs: int, seed: int) -> list[str]:
    case = setting.at(lift, **({} if lift else {"max_observations": 50_000}))
    design, truth = case.design, np.array(case.means) / case.means[0] - 1
    missed, widths = np.zeros((2, runs), dtype=bool), []

    def misses(found: Interval) -> bool:
        return bool(((found.low > truth) | (found.high < truth))[1:].any())

    def read(run: int, seen: Table) -> None:
        missed[0, run] |= misses(lift_ranges(judge_of(case, seen).scales, 0))

    endings, tables = watch(case, runs, seed, setting.traffic, read, growth=6)
    for run, seen in enumerate(tables):
        scales, claims = judge_of(case, seen).scales, design.question.claims(endings.answer[[run]])
        claimed = claimed_bounds(claims, endings.ended("confident")[run], 0, len(truth))
        found = within(lift_ranges(scales, 0), bounds_on_lifts(claimed))
        _, low, high = within(difference_ranges(scales, 0), claimed)
        missed[:, run] |= misses(found)
        widths.append(((found.high - found.low) / (high - low))[1] * scales.estimates.means[0, 0])
    held = (f"{1 - each.mean():.1%}" for each in missed[::-1])
    return [f"{lift:.0%}", *held, f"{np.nanmedian(widths):.2f}"]


def main() -> None:
    parser = options(__doc__, runs=1000, growth=None)
    parser.add_argument("part", choices=["estimates", "ranges"])
    parser.add_argument("--lifts", type=float, nargs="+", default=[0.03, 0.1, 0.3])
    args = parser.parse_args()
    if args.part == "estimates":
        header = "Lift", "Mean, plain", "Mean, adjusted", "Median, plain", "Median, adjusted"
        table(["Rewards", *header], bias_rows(FITTED | OTHERS, args.lifts, args.runs, args.seed))
        return
    rows = (
        [name, *range_row(setting, lift, args.runs, args.seed)]
        for name, setting in FOR_RANGES.items()
        for lift in args.lifts
    )
    table(["Rewards", "Lift", "Holds at the stop", "Holds at every read", "Width"], rows)


if __name__ == "__main__":
    main()
