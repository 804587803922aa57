"""What skipping looks costs a caller who posts one reward at a time.

Each run is played twice on the same rewards: once with the looks that the schedule asks for, and
once with a look at every reward.
"""

import numpy as np

from benchmarks.measure import MU2, error, mean, options, scenario, table
from trackstop.kinds.comparison.simulation.runs import Runs
from trackstop.kinds.comparison.simulation.sums import Batch
from trackstop.stats.numerics.arrays import mark, quiet

CASES = ((0.3, 0.2), (0.5, 0.4, 0.35), MU2)
BUDGET = 6000


class Replayed(Runs):
    """Runs whose draws come from `lots`, which has a uniform number for each run and visitor."""

    lots: np.ndarray

    def _draw(self, counts, random):
        lots = self.lots[self.ids, self.enrolled[self.ids], None]
        edges = self.weights[self.ids].cumsum(axis=1)
        return 1 * mark((edges < lots * edges[:, -1:]).sum(axis=1), edges.shape[1])


@quiet
def lengths(means, args, *, every_reward):
    random, design = np.random.default_rng(args.seed), scenario(means, delta=0.1).design
    runs = Replayed(design, args.runs, 0.0)
    runs.lots = random.random((args.runs, BUDGET))
    rewards = random.random((args.runs, len(means), BUDGET)) < np.array(means)[:, None]
    while len(ids := runs.ids):
        ones = np.ones(len(ids), dtype=int)
        arms = runs.assign(ones, random).argmax(axis=1)
        earlier = runs.table.measures[0].totals.counts[ids, arms].astype(int)
        sums = 1.0 * rewards[ids, arms, earlier]
        runs.observe(Batch(ids, arms, runs.round[ids], ones, sums, 0 * sums))
        if every_reward:
            runs.look_at[ids] = 0
        runs.advance(runs.enrolled[ids] >= BUDGET)
    return runs.endings.counts.sum(axis=1)


def row(means, args):
    every, scheduled = (lengths(means, args, every_reward=each) for each in (True, False))
    later = 100 * (scheduled - every) / every.mean()
    return [means, mean(every), mean(scheduled), f"{later.mean():.1f} ± {error(later):.1f}%"]


def main() -> None:
    args = options(__doc__, runs=1000, growth=None).parse_args()
    header = ["Means", "A look at every reward", "Scheduled looks", "Later by"]
    table(header, (row(means, args) for means in CASES))


if __name__ == "__main__":
    main()
