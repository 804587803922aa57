"""Tunes a noisy simulation with parallel workers: the stock rule that costs a shop least."""

import argparse
import random
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from trackstop.client import Client, Experiment

SPACE = {
    "reorder_at": {"low": 0, "high": 300, "step": 1},
    "order_size": {"low": 20, "high": 400, "log": True},
    "shipping": {"choices": ["road", "air"]},
}
# The days that an order takes, and its cost.
SHIPPING = {"road": (5, 40), "air": (1, 160)}
DAYS, HOLDING, LOST_SALE = 365, 0.1, 4


def daily_cost(reorder_at: int, order_size: float, shipping: str, seed: str) -> float:
    days, fee = SHIPPING[shipping]
    demand, stock, arrival, cost = random.Random(seed), 100.0, None, 0.0
    for day in range(DAYS):
        if day == arrival:
            stock, arrival = stock + order_size, None
        wanted = demand.expovariate(1 / 10)
        cost += LOST_SALE * max(wanted - stock, 0) + HOLDING * stock
        stock = max(stock - wanted, 0)
        if arrival is None and stock <= reorder_at:
            arrival, cost = day + days, cost + fee
    return cost / DAYS


def work(experiment: Experiment) -> None:
    """An assignment with no id means that nothing is left to do."""
    while (job := experiment.assign()).id is not None:
        experiment.observe(daily_cost(**job.point, seed=job.id), assignment_id=job.id)


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--url", help="the server (default: TRACKSTOP_URL, else port 8000)")
    parser.add_argument("--workers", type=int, default=8)
    parser.add_argument("--budget", type=int, default=80)
    options = parser.parse_args(arguments)
    with Client(options.url) as client, ThreadPoolExecutor(options.workers) as pool:
        experiment = client.create(
            space=SPACE,
            reward={"family": "gaussian"},
            goal={"direction": "minimize"},
            max_observations=options.budget,
        )
        list(pool.map(work, [experiment] * options.workers))
        print(experiment.decision().summary)
    return 0


if __name__ == "__main__":
    sys.exit(main())
