"""The observations that a covariate saves, and the error with one, also when its mix drifts."""

from dataclasses import dataclass

from benchmarks.measure import lengths, mean, options, percent, ratio, table
from benchmarks.validity import NUDGE
from trackstop.planning.simulators import simulate
from trackstop.simulation.scenario import Scenario, Strata
from trackstop.simulation.traffic import Drift, Traffic

DELTA = 0.1
BETTING = {"stopping": {"rule": "betting"}}
# The design, the means and the standard deviation.
CASES = {
    "`betting`, `bounded` 0 to 100": (
        BETTING | {"reward": {"family": "bounded", "low": 0, "high": 100}},
        (41.5, 40, 39.5),
        20,
    ),
    "`betting`, `bernoulli`": (BETTING, (0.22, 0.2), None),
    "`numeric`": ({"reward": {"family": "numeric"}}, (10.3, 10, 9.9), 5),
}
# Added to the share of units whose covariate is high.
MIX = Drift(steps=[{"at": 2000, "shift": 0.4}, {"at": 5000, "shift": -0.15}], period=8000)


@dataclass
class DriftingMix:
    case: Scenario

    @property
    def truth(self):
        return self.case.truth

    def strata(self, shift: float) -> Strata:
        share, *kinds = self.case.strata(0)
        return Strata(share + shift, *map(Steady, kinds))


@dataclass
class Steady:
    case: Scenario

    def draw(self, random, arms, counts, shift):
        return self.case.draw(random, arms, counts, 0)


def set_up(design, means, sd, r_squared) -> Scenario:
    design = design | {"arms": [str(arm) for arm in range(len(means))]}
    if r_squared is not None:
        design["covariate"] = {"low": 0, "high": 1}
    return Scenario(
        design=design, means=means, sds=sd and [sd] * len(means), r_squared=r_squared or 0
    )


def saving_rows(args):
    for name, case in CASES.items():
        plain, *others = (lengths(set_up(*case, r2), args) for r2 in (None, 0, 0.25, 0.5))
        yield name, mean(plain), *(ratio([each], [plain]) for each in others)


def error_rows(args):
    for name, (design, means, sd) in CASES.items():
        tied = set_up(design | {"delta": DELTA}, (means[1] + NUDGE, means[1]), sd, 0.5)
        cells = []
        for world, drift in ((tied, None), (DriftingMix(tied), MIX)):
            traffic = Traffic(growth=args.growth, horizon=50_000, drift=drift)
            endings = simulate(tied.design, world, min(args.runs, 1000), args.seed, traffic)
            cells.append(percent(endings.ended("confident") & tied.wrong(endings.answer)))
        yield name, *cells


def main() -> None:
    args = options(__doc__, runs=2000, growth=0.05).parse_args()
    table(["Design", "Observations", "R² = 0", "R² = 0.25", "R² = 0.5"], saving_rows(args))
    table([f"Wrong at a tie, δ = {DELTA:.0%}", "Steady mix", "Drifting mix"], error_rows(args))


if __name__ == "__main__":
    main()
