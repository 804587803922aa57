"""How often a stop by the rule is wrong: on functions from the model, and at the norm bound."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize
from scipy.spatial.distance import cdist

from benchmarks.measure import mean, options, table
from benchmarks.spaces import functions
from benchmarks.spaces.runs import box, finish, start
from trackstop.kinds.space.surrogate.process.kernels import length_prior
from trackstop.kinds.space.surrogate.space.space import Space

EPSILON, WAVES = 0.1, 2000
MODEL = {"length_scale": 0.3, "amplitude": 1, "norm_bound": 2}


def from_the_model(dimensions: int, seed: int, growth: float) -> tuple:
    """Real parameters, lengths from the prior, an amplitude of 5ε to 15ε, and an unknown noise of
    ε/2 to 3ε. The function and its maximum share no code with the service's paths."""
    random, space = np.random.default_rng([seed, dimensions]), box(dimensions)
    lengths = np.exp(random.multivariate_normal(*length_prior(Space(space))))
    amplitude, sd = EPSILON * np.exp(random.uniform(np.log([5, 0.5]), np.log([15, 3])))
    frequencies = random.normal(size=(dimensions, WAVES)) / lengths[:, None]
    frequencies *= np.sqrt(5 / random.chisquare(5, WAVES))
    phases = random.uniform(0, 2 * np.pi, WAVES)
    heights = amplitude * np.sqrt(2 / WAVES) * random.normal(size=WAVES)

    def function(x: np.ndarray) -> np.ndarray:
        return np.cos(x @ frequencies + phases) @ heights

    def downhill(x: np.ndarray) -> tuple[float, np.ndarray]:
        return -function(x), frequencies @ (np.sin(x @ frequencies + phases) * heights)

    design = {"reward": {"family": "gaussian"}, "goal": {"epsilon": EPSILON}}
    run = start(function, sd, seed, space=space, **design)
    size, stopped, _, points = finish(run, -np.inf, function, growth=growth)
    pool = np.clip(random.uniform(-0.1, 1.1, (500 * dimensions, dimensions)), 0, 1)
    pool = np.unique(np.vstack([pool, run.rows]), axis=0)
    starts, bounds = pool[np.argsort(-function(pool))[: 15 * dimensions]], [(0, 1)] * dimensions
    best = -min(minimize(downhill, each, jac=True, bounds=bounds).fun for each in starts)
    return size, stopped, stopped and best - function(run.leader)[0] > EPSILON, points


def at_the_bound(seed: int) -> Callable:
    """Kernel bumps at random places with random heights, scaled to a norm of exactly the bound."""
    random = np.random.default_rng(seed)
    centres = random.random((random.integers(2, 12), 1))

    def kernel(x: np.ndarray) -> np.ndarray:
        gaps = np.sqrt(5) * cdist(x, centres) / MODEL["length_scale"]
        return (1 + gaps + gaps**2 / 3) * np.exp(-gaps)

    # Whitened, so that the norm goes to narrow features as much as to broad ones.
    root = np.linalg.cholesky(kernel(centres) + 1e-9 * np.eye(len(centres)))
    weights = np.linalg.solve(root.T, random.normal(size=len(centres)))
    weights *= MODEL["norm_bound"] / np.sqrt(weights @ kernel(centres) @ weights)
    offset = 100 * random.normal()
    return lambda x: kernel(x) @ weights + offset


def proven(function: Callable, seed: int, growth: float) -> tuple:
    design = {"reward": {"family": "gaussian", "sd": 0.5}, "goal": {"epsilon": EPSILON}}
    run = start(function, 0.5, seed, space=box(1, 0.01), model=MODEL, **design)
    return finish(run, function(run.problem.space.grid()).max(), function, growth=growth)


CASES = {
    "1": ("`model`, 1 dimension", lambda seed, growth: from_the_model(1, seed, growth)),
    "2": ("`model`, 2 dimensions", lambda seed, growth: from_the_model(2, seed, growth)),
    "4": ("`model`, 4 dimensions", lambda seed, growth: from_the_model(4, seed, growth)),
    "bound": ("`proven`, at the bound", lambda seed, g: proven(at_the_bound(seed), seed, g)),
    "hump": ("`proven`, one hump", lambda seed, growth: proven(functions.hump, seed, growth)),
}


def row(case: str, args) -> list[object]:
    name, run = CASES[case]
    ends = [run(args.seed + number, args.growth) for number in range(args.runs)]
    sizes, stopped, wrong, points = np.array(ends).T
    return [name, args.runs, stopped.sum(), wrong.sum(), mean(sizes), f"{points.mean():.0f}"]


def main() -> None:
    parser = options(__doc__, runs=100, growth=0.1)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    args = parser.parse_args()
    header = ["Functions", "Runs", "Stopped", "Wrong", "Observations", "Points"]
    table(header, (row(case, args) for case in args.cases))


if __name__ == "__main__":
    main()
