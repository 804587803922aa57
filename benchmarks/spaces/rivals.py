"""Optuna's samplers on the same problems. Each run adds a line to a file, for `regret` to read.

The GP sampler needs torch, which no extra of this project installs.
"""

import argparse
import json
import time
from pathlib import Path

import numpy as np
import optuna

from benchmarks.spaces.functions import BUDGETS, PROBLEMS, Problem

SAMPLERS = {"GP": optuna.samplers.GPSampler, "TPE": optuna.samplers.TPESampler}


def cycle(study: optuna.Study, problem: Problem, noise: np.random.Generator) -> None:
    trial = study.ask()
    point = [trial.suggest_float(f"x{axis}", 0, 1) for axis in range(problem.dimensions)]
    study.tell(trial, problem.function(np.array([point]))[0] + problem.sd * noise.normal())


def new_study(sampler: str, seed: int) -> optuna.Study:
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    return optuna.create_study(direction="maximize", sampler=SAMPLERS[sampler](seed=seed))


def regrets(sampler: str, problem: Problem, seed: int) -> list[float]:
    """Of the study's best trial, which is what Optuna recommends."""
    study, noise, found = new_study(sampler, seed), np.random.default_rng(seed), []
    for trials in range(1, max(BUDGETS) + 1):
        cycle(study, problem, noise)
        if trials in BUDGETS:
            best = np.array([list(study.best_params.values())])
            found.append(problem.best - float(problem.function(best)[0]))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="the file of JSON lines to add to")
    parser.add_argument("--seeds", type=int, default=20)
    args = parser.parse_args()
    lines = args.results.read_text().splitlines() if args.results.exists() else []
    done = {(run["sampler"], run["problem"], run["seed"]) for run in map(json.loads, lines)}
    for seed in range(args.seeds):
        for name, problem in PROBLEMS.items():
            for sampler in SAMPLERS:
                if (sampler, name, seed) not in done:
                    start, run = time.process_time(), {"sampler": sampler, "problem": name}
                    run |= {"seed": seed, "regrets": regrets(sampler, problem, seed)}
                    with args.results.open("a") as file:
                        print(json.dumps(run | {"cpu": time.process_time() - start}), file=file)


if __name__ == "__main__":
    main()
