"""Game trees: playouts beside LUCB-MCTS, error rates, and the cost of a request. δ = 0.1."""

import numpy as np

from benchmarks.measure import error, mean, options, table
from benchmarks.trees import cost, lucb
from benchmarks.trees.shapes import PUBLISHED, case, game, inherited, uneven
from trackstop.planning.simulators import simulate
from trackstop.simulation.traffic import Traffic

PARTS = ("published", "random", "shapes", "errors", "cost")
LEVELS = (lucb.smaller_level, lucb.larger_level)
COLUMNS = ["Tree", "ε", "Runs", "trackstop", "LUCB-MCTS, smaller level", "Larger level", "Wrong"]
SHAPES = {
    "5 × 8, means from 0.35 to 0.65": (0.02, lambda random: 0.35 + 0.3 * random.random((5, 8))),
    "4 × 4 × 4 × 4, uniform": (0.02, lambda random: random.random((4,) * 4)),
    "2 moves at 8 levels, uniform": (0.02, lambda random: random.random((2,) * 8)),
    "7 × 7 × 7, inherited": (0.02, lambda random: inherited(random, (7, 7, 7))),
    "Uneven, to depth 5": (0.02, lambda random: uneven(random, 5, 5)),
}


def run(scenario, runs: int, seed: int, traffic: Traffic | None = None):
    """Each run's playouts, whether it ended confident, was then wrong, and was ever doubted."""
    design = scenario.design
    endings = simulate(design, scenario, runs, seed, traffic)
    ended = endings.ended("confident")
    wrong = design.goal.wrong(design.names, endings.answer, np.array(scenario.means))
    return endings.counts.sum(axis=1), ended, ended & wrong, endings.doubts > 0


def compare(label: str, trees: list, epsilon: float, runs: int, seed: int, batch: int | None):
    """`runs` runs of each method on each tree. A ratio is of the means, with its standard error."""
    ours, wrong, theirs, random = [], 0, [[], []], np.random.default_rng(seed)
    for number, means in enumerate(trees):
        sizes, ended, errors, _ = run(case(means, epsilon), runs, seed + number, Traffic(batch))
        assert ended.all(), "a run has stalled"
        ours, wrong = np.append(ours, sizes), wrong + errors.sum()
        for found, level in zip(theirs, LEVELS, strict=True):
            found += [
                lucb.search(*game(means), epsilon, 0.1, level, random)[0] for _ in range(runs)
            ]
    cells = []
    for found in map(np.array, theirs):
        times = found.mean() / ours.mean()
        spread = error(found - times * ours) / ours.mean()
        cells.append(f"{mean(found)} ({times:.2f} ± {spread:.2f}×)")
    return label, epsilon, f"{len(ours):,}", mean(ours), *cells, wrong


def hard_cases():
    hidden = np.full((3, 20), 0.5)
    hidden[1], hidden[1, 13], hidden[2] = 0.8, 0.449, 0.3
    deep = np.full((3, 3, 3), 0.449)
    deep[2] = 0.5
    past = [[0.449, 0.6, 0.7], [0.449, 0.6, 0.7], [0.5, 0.6, 0.7]]
    yield "Three tied moves, ε = 0.05", case([[0.5, 0.6, 0.7]] * 3, 0.05)
    yield (
        "Two moves tied, a third 0.01 behind, ε = 0",
        case([[0.49, 0.7], [0.5, 0.7], [0.5, 0.7]], max_observations=20_000),
    )
    yield "Two moves just past ε = 0.05", case(past, 0.05)
    yield "The same at depth 3, with every reply tied", case(deep, 0.05)
    yield "One refutation among 20 replies, just past ε", case(hidden, 0.05)
    yield "Just past ε, uneven", case([[[0.449] * 4], 0.449, [0.5, [0.5, 0.2], 0.6]], 0.05)
    yield "Just past ε, minimize", case(1 - np.array(past), 0.05, "minimize")
    for label, reward in (
        ("gaussian with sd", {"family": "gaussian", "sd": 0.5}),
        ("gaussian", {"family": "gaussian"}),
        ("poisson", {"family": "poisson"}),
        ("exponential", {"family": "exponential"}),
        ("bounded", {"family": "bounded", "low": 0, "high": 1}),
        ("numeric", {"family": "numeric"}),
    ):
        yield f"Just past ε, {label}", case(past, 0.05, reward=reward)


def error_rows(runs: int, seed: int):
    for label, scenario in hard_cases():
        sizes, *events = run(scenario, runs, seed, Traffic(growth=0.03, horizon=10**7))
        yield label, *(f"{each.mean():.1%}" for each in events), mean(sizes), f"{sizes.max():,.0f}"


def main() -> None:
    parser = options(__doc__, runs=1000, growth=None)
    parser.add_argument("parts", nargs="*", default=PARTS, help=f"of {', '.join(PARTS)}")
    parser.add_argument("--trees", type=int, default=100, help="random trees; of other shapes, 2/5")
    parser.add_argument("--batch-size", type=int, help="playouts between two looks")
    args = parser.parse_args()

    def on_random_trees(label: str, epsilon: float, make, count: int):
        random = np.random.default_rng([args.seed, 1])
        trees = [make(random) for _ in range(count)]
        return compare(label, trees, epsilon, 1, args.seed, args.batch_size)

    def comparisons():
        if "published" in args.parts:
            yield compare("Published 3 × 3", [PUBLISHED], 0, args.runs, args.seed, args.batch_size)
        if "random" in args.parts:
            label = "10 × 10 × 10, uniform"
            yield on_random_trees(label, 0.01, lambda random: random.random((10,) * 3), args.trees)
        if "shapes" in args.parts:
            for label, (epsilon, make) in SHAPES.items():
                yield on_random_trees(label, epsilon, make, 2 * args.trees // 5)

    if set(PARTS[:3]) & set(args.parts):
        table(COLUMNS, comparisons())
    if "errors" in args.parts:
        header = ["Case", "Confident", "Wrong", "Warned", "Playouts", "Longest run"]
        table(header, error_rows(args.runs, args.seed))
    if "cost" in args.parts:
        table(["Tree", "Leaves", "Ask, ms", "Reward, ms"], cost.rows())


if __name__ == "__main__":
    main()
