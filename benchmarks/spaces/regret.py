"""The recommended point's regret on a budget, beside the runs that `rivals` has written."""

import json
from pathlib import Path

import numpy as np

from benchmarks.measure import mean, options, table
from benchmarks.spaces.functions import BUDGETS, PROBLEMS, Problem
from benchmarks.spaces.runs import box, start


def regrets(problem: Problem, seed: int) -> list[float]:
    design = {"reward": {"family": "gaussian"}, "max_observations": max(BUDGETS)}
    run = start(problem.function, problem.sd, seed, space=box(problem.dimensions), **design)
    return [
        problem.best - problem.function(run.leader)[0]
        for fit in run.fits(max(BUDGETS))
        if fit.observations in BUDGETS
    ]


def rows(rivals: list[dict], seeds: range):
    for name, problem in PROBLEMS.items():
        columns = [np.array([regrets(problem, seed) for seed in seeds])]
        for sampler in ("GP", "TPE"):
            runs = [run for run in rivals if (run["problem"], run["sampler"]) == (name, sampler)]
            columns.append(np.array([run["regrets"] for run in runs]))
        for position, budget in enumerate(BUDGETS):
            cells = [column[:, position] for column in columns]
            figures = [f"{mean(each, 3)} ({np.median(each):.3f})" for each in cells]
            yield [name, budget, *figures, "/".join(str(len(each)) for each in cells)]


def main() -> None:
    parser = options(__doc__, runs=20, growth=None)
    parser.add_argument("rivals", type=Path)
    args = parser.parse_args()
    rivals = [json.loads(line) for line in args.rivals.read_text().splitlines()]
    header = ["Function", "Evaluations", "trackstop", "Optuna GP", "Optuna TPE", "Seeds"]
    table(header, rows(rivals, range(args.seed, args.seed + args.runs)))


if __name__ == "__main__":
    main()
