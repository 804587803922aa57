"""The planner's size, range and undecided rate against the simulator, on random designs."""

import time
from collections import defaultdict

import numpy as np

from benchmarks.measure import lengths, mean, options, scenario, table
from trackstop.planning.simulators import plan
from trackstop.simulation.results import Need
from trackstop.simulation.scenario import Scenario

FAMILIES = {
    "bernoulli": {"family": "bernoulli"},
    "gaussian with sd": {"family": "gaussian", "sd": 0.4},
    "gaussian": {"family": "gaussian"},
    "poisson": {"family": "poisson"},
    "exponential": {"family": "exponential"},
    "bounded": {"family": "bounded", "low": 0, "high": 1},
}
GOALS = ("best", "best with epsilon", "top", "control", "dose")
RULES = {
    "tracking": ("tracking", {}),
    "top_two": ("top_two", {}),
    "greedy": ("greedy", {}),
    "lucb": ("lucb", {}),
    "racing": ("racing", {}),
    "uniform": ("uniform", {}),
    "heuristic threshold": ("tracking", {"threshold": "heuristic"}),
    "informational threshold": ("tracking", {"threshold": "informational"}),
    "intervals": ("lucb", {"rule": "intervals"}),
    "betting": ("tracking", {"rule": "betting"}),
}


def random_design(random: np.random.Generator, rule: str) -> tuple[str, str, Scenario]:
    bets = rule == "betting"
    family = str(random.choice(["bernoulli", "bounded"] if bets else list(FAMILIES)))
    kind = str(random.choice(GOALS[:-1] if bets else GOALS))
    arms, gap = int(random.integers(2, 8)), random.uniform(0.015, 0.06)
    means = random.uniform(0.05, 0.3) + gap * random.uniform(0.5, 1.5, arms).cumsum()
    goal = {
        "best": {},
        "best with epsilon": {"epsilon": gap * random.uniform(0.5, 2)},
        "top": {"kind": "top", "count": int(random.integers(1, arms))},
        "control": {"kind": "control", "control": str(arms // 2), "epsilon": gap / 2},
        "dose": {"kind": "dose", "target": means[arms // 2] + gap / 10},
    }[kind]
    sds = (0.2 * random.uniform(0.7, 1.3, arms)).tolist()
    case = scenario(
        means.tolist(),
        sds if family in ("gaussian", "bounded") else None,
        reward=FAMILIES[family],
        goal=goal,
        delta=float(random.choice([0.1, 0.05, 0.01])),
        sampling={"rule": RULES[rule][0]},
        stopping=RULES[rule][1],
    )
    return family, kind, case


def spread(case: Scenario, needed: Need, sizes: np.ndarray) -> list[float]:
    """In percent: the runs below the range and above it, and the error of the undecided rate."""
    budget = round(0.7 * needed.mean)
    design = case.design.model_copy(update={"max_observations": budget})
    undecided = plan(case.model_copy(update={"design": design})).undecided_rate
    shares = sizes < needed.low, sizes > needed.high, undecided - (sizes > budget)
    return [100 * share.mean() for share in shares]


def seconds(case: Scenario) -> str:
    times = []
    for _ in range(5):
        start = time.process_time()
        plan(case)
        times.append(time.process_time() - start)
    return mean(np.array(times), 3)


def main() -> None:
    parser = options(__doc__, runs=200, growth=0.01)
    parser.add_argument("--designs", type=int, default=5, help="designs for each rule")
    args = parser.parse_args()
    random, groups, tails = np.random.default_rng(args.seed), defaultdict(list), []
    for rule in list(RULES) * args.designs:
        family, kind, case = random_design(random, rule)
        planned, sizes = plan(case), lengths(case, args)
        found = planned.expected_observations / sizes.mean()
        tails.append(spread(case, planned.needed, sizes))
        for group in ("all", rule, family, kind):
            groups[group].append(found)
    table(
        ["Designs", "Count", "Planned / simulated", "Lowest", "Highest"],
        (
            [name, len(found), mean(np.array(found), 2), f"{min(found):.2f}", f"{max(found):.2f}"]
            for name in ("all", *RULES, *FAMILIES, *GOALS)
            if len(found := groups[name]) > 1
        ),
    )
    rows = ("Runs below needed.low", "Runs above needed.high", "Undecided, planned - simulated")
    table(
        ["Percent", "Mean", "Lowest", "Highest"],
        (
            [name, mean(found, 1), f"{found.min():.1f}", f"{found.max():.1f}"]
            for name, found in zip(rows, np.array(tails).T, strict=True)
        ),
    )
    table(
        ["Arms", *(f"Seconds, {family}" for family in ("bernoulli", "gaussian"))],
        (
            [
                f"{arms:,}",
                *(
                    seconds(scenario(np.linspace(0.1, 0.5, arms).tolist(), reward=FAMILIES[family]))
                    for family in ("bernoulli", "gaussian")
                ),
            ]
            for arms in (5, 10_000)
        ),
    )


if __name__ == "__main__":
    main()
