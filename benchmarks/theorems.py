"""As δ falls, the proportions N/t approach w* and E[τ]/log(1/δ) approaches T*."""

import numpy as np

from benchmarks.measure import MU1, MU2, mean, options, scenario, table
from trackstop.planning.simulators import plan, simulate
from trackstop.simulation.traffic import Traffic

DELTAS = (1e-1, 1e-3, 1e-10, 1e-30, 1e-100)
THRESHOLDS = ("mixture", "informational")


def cells(means, delta: float, threshold: str, args) -> list[str]:
    case = scenario(means, delta=delta, stopping={"threshold": threshold})
    optimum, traffic = plan(case), Traffic(growth=args.growth)
    counts = simulate(case.design, case, args.runs, args.seed, traffic).counts
    lengths = counts.sum(axis=1)
    distance = np.abs(counts / lengths[:, None] - optimum.weights).max(axis=1)
    return [mean(lengths / -np.log(delta) / optimum.characteristic_time, 3), mean(distance, 3)]


def main() -> None:
    args = options(__doc__, runs=300, growth=0.01).parse_args()
    columns = ("E[τ] / (T* log(1/δ))", "largest gap to w*")
    table(
        ["Means", "δ", *(f"`{name}`: {column}" for name in THRESHOLDS for column in columns)],
        (
            [label, f"{delta:g}", *(c for t in THRESHOLDS for c in cells(means, delta, t, args))]
            for label, means in (("μ1", MU1), ("μ2", MU2))
            for delta in DELTAS
        ),
    )


if __name__ == "__main__":
    main()
