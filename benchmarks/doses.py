"""The dose goal under Track-and-Stop: what increasing means save, and its error at a tie."""

from benchmarks.measure import lengths, mean, options, percent, ratio, scenario, table
from trackstop.planning.simulators import plan, simulate
from trackstop.simulation.scenario import Scenario
from trackstop.simulation.traffic import Traffic

GAUSSIAN, BERNOULLI = {"family": "gaussian", "sd": 1}, {"family": "bernoulli"}
INSTANCES = (
    ((0.5, 1.1, 1.2, 1.3, 1.4, 5), 1),
    ((0.2, 0.6, 1, 1.4, 1.8), 1.1),
    ((1, 2, 2.5), 1.55),
)
# The second and third doses are equally far from the target.
TIES = ((GAUSSIAN, (0, 0.8, 1.2, 2), 1), (BERNOULLI, (0.1, 0.25, 0.35, 0.5), 0.3))
BUDGET = 100_000


def increasing(reward: dict, means, target: float, **design) -> Scenario:
    goal = {"kind": "dose", "target": target}
    return scenario(means, reward=reward, goal=goal, sampling={"rule": "tracking"}, **design)


def unordered(means, target: float) -> Scenario:
    """The closest dose with no order assumed, as the least of the distances from the target.

    For Gaussian rewards both problems have the same T*. Folding the means tells the method which
    side of the target each dose is on, so the saving is, if anything, understated.
    """
    distances = [abs(value - target) for value in means]
    return scenario(distances, reward=GAUSSIAN, goal={"direction": "minimize"})


def saving_rows(args):
    for means, target in INSTANCES:
        cases = increasing(GAUSSIAN, means, target), unordered(means, target)
        times = [f"{plan(case).characteristic_time:,.1f}" for case in cases]
        ordered, free = (lengths(case, args) for case in cases)
        yield means, target, *times, mean(ordered), mean(free), ratio([free], [ordered])


def tie_rows(args):
    for reward, means, target in TIES:
        case = increasing(reward, means, target, max_observations=BUDGET)
        outcomes = simulate(case.design, case, args.runs, args.seed, Traffic(growth=args.growth))
        named = outcomes.answer & outcomes.ended("confident")[:, None]
        others = named[:, 0] | named[:, 3]
        yield reward["family"], means, target, *map(percent, (named[:, 1], named[:, 2], others))


def main() -> None:
    args = options(__doc__, runs=2000, growth=0.01).parse_args()
    columns = ["T*, increasing", "T*, any order", "Observations, increasing", "Any order", "Ratio"]
    table(["Means", "Target", *columns], saving_rows(args))
    table(["Family", "Means", "Target", "Names dose 2", "Dose 3", "Another"], tie_rows(args))


if __name__ == "__main__":
    main()
