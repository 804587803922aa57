"""How far GrowthBook's hash acts like a random draw, and how many buckets a new round moves.

python -m benchmarks.buckets
"""

from itertools import combinations

import numpy as np
from scipy import stats

from trackstop.targeting.hash import BUCKETS, bucket, seed_for
from trackstop.targeting.ranges import shared_out, spans, weights_of

UNITS, SEEDS, ROUNDS = 100_000, 12, 100


def independence(first, second):
    """The p-value of a table of tenths against tenths."""
    table = np.bincount(first // 1000 * 10 + second // 1000, minlength=100).reshape(10, 10)
    return stats.chi2_contingency(table).pvalue


def hashing():
    """Ids that count up are the hardest case for FNV, as they differ only in their last digits."""
    seeds = [seed_for("arms", 1, "checkout", key) for key in range(SEEDS)]
    found = {"even over the buckets": [], "two experiments": [], "consecutive ids": []}
    for pattern in ("{}", "user-{:08d}"):
        units = [pattern.format(number) for number in range(UNITS)]
        drawn = [np.array([bucket(seed, unit) for unit in units]) for seed in seeds]
        found["two experiments"] += [independence(*pair) for pair in combinations(drawn, 2)]
        for each in drawn:
            found["even over the buckets"].append(
                stats.chisquare(np.bincount(each, minlength=BUCKETS)).pvalue
            )
            found["consecutive ids"].append(independence(each[::2], each[1::2]))
    print(f"{'Chi-squared test':<24}{'Tests':>6}{'Below 0.05':>12}{'Least p':>10}")
    for name, values in found.items():
        print(f"{name:<24}{len(values):>6}{sum(p < 0.05 for p in values):>12}{min(values):>10.2g}")


def owners(ranges):
    starts, ends, arms = np.array(spans(ranges)).T
    return np.repeat(arms, ends - starts)


def moving():
    """Each arm's log weight takes a random step in every round."""
    print(f"\n{'Arms':>4}{'Moved / least':>15}{'In one row / least':>20}{'Most ranges':>13}")
    for arms in (2, 3, 6, 20, 100):
        steps = np.random.default_rng(arms).normal(0, 0.2, (ROUNDS, arms))
        before = in_a_row = shared_out([1] * arms)
        least = moved = plain = most = 0
        for weights in np.exp(steps.cumsum(axis=0)):
            floored = (0.8 * weights / weights.sum() + 0.2 / arms).tolist()
            after, afresh = shared_out(floored, before), shared_out(floored)
            least += (
                np.abs(np.subtract(weights_of(after, arms), weights_of(before, arms))).sum() / 2
            )
            moved += (owners(after) != owners(before)).mean()
            plain += (owners(afresh) != owners(in_a_row)).mean()
            before, in_a_row, most = after, afresh, max(most, len(after))
        print(f"{arms:>4}{moved / least:>15.2f}{plain / least:>20.2f}{most:>13}")


if __name__ == "__main__":
    hashing()
    moving()
