"""What a space costs over HTTP, as ratios within one run. `--optuna` needs torch."""

import argparse
import tempfile
import threading
import time
from collections.abc import Callable

import numpy as np

from benchmarks.measure import table
from benchmarks.spaces import functions
from benchmarks.spaces.runs import box
from tests.support.servers import Process
from trackstop.client import Client, Experiment

RANDOM = np.random.default_rng(0)


def timed(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return 1000 * (time.perf_counter() - start)


def value(function: Callable, point: dict, sd: float) -> float:
    return function(np.array([list(point.values())]))[0] + sd * RANDOM.normal()


def cycle(experiment: Experiment, function: Callable, sd: float) -> None:
    asked = experiment.assign()
    experiment.observe(value(function, asked.point, sd), assignment_id=asked.id)


def grow(experiment: Experiment, function: Callable, sd: float, size: int) -> None:
    while (decision := experiment.decision()).observations < size:
        assert not decision.stop, "a space that has stopped cannot grow"
        seen = decision.observations
        asked = experiment.assign_batch(min(max(seen // 3, 8), size - seen, 10_000))
        experiment.observe_batch(
            {"assignment_id": each.id, "reward": value(function, each.point, sd)} for each in asked
        )


def in_turn(actions: list[Callable[[], object]], times: int) -> np.ndarray:
    """Milliseconds, a column for each action. Taking turns shares out the machine's other load."""
    return np.array([[timed(action) for action in actions] for _ in range(times)])


def row(name: str, ours: float, other: float) -> list[str]:
    return [name, f"{ours:.1f}", f"{other:.1f}", f"{ours / other:.2f}"]


def by_history(client: Client) -> list[str]:
    """The 2,000 cycles hold one whole growth of 2%, and so one fit at least."""
    design = {"space": box(1, 0.01), "reward": {"family": "gaussian"}, "goal": {"epsilon": 1e-4}}
    short, long = (client.create(**design, seed=1) for _ in range(2))
    grow(short, functions.hump, 0.5, 1000)
    grow(long, functions.hump, 0.5, 100_000)
    early, late = [], []
    for _ in range(200):
        early.append(timed(lambda: cycle(short, functions.hump, 0.5)))
        late += [timed(lambda: cycle(long, functions.hump, 0.5)) for _ in range(10)]
    return row("Mean cycle at 100,000 observations, and at 1,000", np.mean(late), np.mean(early))


def beside_a_fit(client: Client) -> list[str]:
    """Each correction calls for a fit of 600 points, and waits for it."""
    arms, design = client.create(["a", "b"]), {"reward": {"family": "gaussian"}}
    space = client.create(space=box(6), max_observations=10**6, **design)
    points = [dict(zip(box(6), each, strict=True)) for each in RANDOM.random((600, 6))]
    space.observe_batch(
        {"point": point, "reward": value(functions.hartmann, point, 0.1), "id": f"run-{n}"}
        for n, point in enumerate(points)
    )
    idle, busy = [], []
    for _ in range(10):
        idle += [timed(arms.assign) for _ in range(100)]
        change = {"observation_id": "run-0", "reward": RANDOM.random()}
        fitting = threading.Thread(target=space.correct, args=["measured again"], kwargs=change)
        fitting.start()
        while fitting.is_alive():
            busy.append(timed(arms.assign))
    name = "Median ask in another experiment during a fit, and idle"
    return row(name, np.median(busy), np.median(idle))


def beside_optuna(client: Client, name: str) -> list[list[str]]:
    import optuna

    from benchmarks.spaces import rivals

    problem, design = functions.PROBLEMS[name], {"reward": {"family": "gaussian"}}
    space = client.create(space=box(problem.dimensions), max_observations=1000, seed=1, **design)
    # Spread out, so that both models have 200 distinct points.
    points = [dict(zip(box(6), x, strict=False)) for x in RANDOM.random((200, problem.dimensions))]
    past = [{"point": each, "reward": value(problem.function, each, problem.sd)} for each in points]
    space.observe_batch(past)
    study = rivals.new_study("GP", 0)
    ranges = dict.fromkeys(points[0], optuna.distributions.FloatDistribution(0, 1))
    study.add_trials(
        optuna.create_trial(params=each["point"], distributions=ranges, value=each["reward"])
        for each in past
    )
    rivals.cycle(study, problem, RANDOM)
    times = in_turn(
        [
            lambda: cycle(space, problem.function, problem.sd),
            lambda: rivals.cycle(study, problem, RANDOM),
        ],
        24,
    )
    ours, theirs = times.mean(axis=0)
    return [
        row(f"Mean cycle at 200 points on {name}, and Optuna GP's", ours, theirs),
        row("The same for the slowest quarter", np.sort(times[:, 0])[-6:].mean(), theirs),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--optuna", action="store_true", help="also time Optuna's GP sampler")
    args = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        Process(f"{folder}/speed.db") as server,
        Client(server.url) as client,
    ):
        rows = [by_history(client), beside_a_fit(client)]
        for name in functions.PROBLEMS if args.optuna else ():
            rows += beside_optuna(client, name)
    table(["Measure", "First, ms", "Second, ms", "Ratio"], rows)


if __name__ == "__main__":
    main()
