"""Observations to stop under the model, beside the same grid taken as separate arms."""

import numpy as np

from benchmarks.measure import lengths, mean, options, scenario, table
from benchmarks.spaces import functions
from benchmarks.spaces.runs import box, finish, start
from trackstop.kinds.space.surrogate.space.space import Space


def known(sd: float) -> dict:
    return {"family": "gaussian", "sd": sd}


# The function, its space, the rewards, their true sd, and ε.
CASES = {
    "One hump": (functions.hump, box(1, 0.01), known(0.5), 0.5, 0.1),
    "Two humps": (functions.two_humps, box(1, 0.01), known(0.5), 0.5, 0.1),
    "Branin": (functions.branin, box(2, 0.05), known(0.1), 0.1, 0.05),
    "One hump × 1,000 + 10⁶, sd unknown": (
        lambda x: 1000 * functions.hump(x) + 1e6,
        *(box(1, 0.01), {"family": "gaussian"}, 500, 100),
    ),
    "Conversions, 2% + 4% × one hump": (
        lambda x: 0.02 + 0.04 * functions.hump(x),
        *(box(1, 0.01), {"family": "bernoulli"}, None, 0.005),
    ),
    "A hump and a higher spike": (functions.spike, box(1, 0.01), known(0.5), 0.5, 0.1),
}


def row(name: str, args) -> list[object]:
    function, space, reward, sd, epsilon = CASES[name]
    means, design = function(Space(space).grid()), {"reward": reward, "goal": {"epsilon": epsilon}}
    runs = (start(function, sd, args.seed + n, space=space, **design) for n in range(args.runs))
    sizes, stopped, wrong, points = np.array([finish(r, means.max(), function) for r in runs]).T
    sds = [sd] * len(means) if reward == {"family": "gaussian"} else None
    arms = lengths(scenario(means.tolist(), sds, **design), args)
    saving, errors = f"{arms.mean() / sizes.mean():.0f}", f"{wrong.sum()} of {stopped.sum()}"
    return [name, mean(arms), mean(sizes), saving, errors, f"{points.mean():.0f}"]


def main() -> None:
    parser = options(__doc__, runs=40, growth=0.02)
    parser.add_argument("--cases", nargs="+", type=int, default=range(len(CASES)))
    args = parser.parse_args()
    header = ["Function", "As arms", "As a space", "Times fewer", "Wrong", "Points"]
    table(header, (row(list(CASES)[case], args) for case in args.cases))


if __name__ == "__main__":
    main()
