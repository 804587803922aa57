"""Finding a caption within 0.1 of the funniest, with a contest's votes as the population."""

import csv
import time
from pathlib import Path

import numpy as np

from benchmarks.measure import mean, options, table
from benchmarks.population import Population
from trackstop.design.model import Design
from trackstop.planning.simulators import simulate
from trackstop.simulation.traffic import Traffic

RATINGS = {"unfunny": 1.0, "somewhat_funny": 2.0, "funny": 3.0}


def population(path: Path) -> Population:
    with path.open(newline="") as file:
        votes = [[int(caption[rating]) for rating in RATINGS] for caption in csv.DictReader(file)]
    return Population(np.array(list(RATINGS.values())), np.array(votes))


def rows(args):
    world = population(args.votes)
    means = world.truth.means[0]
    for rule in ("tracking", "top_two", "uniform"):
        design = Design(
            arms=[str(arm) for arm in range(len(means))],
            reward={"family": "bounded", "low": 1, "high": 3},
            goal={"epsilon": 0.1},
            sampling={"rule": rule},
        )
        start = time.process_time()
        outcomes = simulate(design, world, args.runs, args.seed, Traffic(growth=args.growth))
        seconds = (time.process_time() - start) / args.runs
        wrong = design.goal.wrong(design.names, outcomes.answer, means).sum()
        found = mean(outcomes.counts.sum(axis=1))
        yield f"`{rule}`", found, f"{wrong} of {args.runs}", f"{seconds:.1f}"


def main() -> None:
    parser = options(__doc__, runs=5, growth=0.01)
    parser.add_argument("votes", type=Path, help="CSV with funny, somewhat_funny and unfunny")
    table(["Sampling", "Observations", "Wrong", "Seconds a run"], rows(parser.parse_args()))


if __name__ == "__main__":
    main()
