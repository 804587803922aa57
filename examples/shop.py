"""A shop whose buyers order again and send things back, with each event posted as it happens.

"bargain" wins on first orders. "service" wins on what is left after repeat orders and refunds.

    python examples/shop.py
"""

import argparse
import random
import time
from collections.abc import Callable, Iterator

from trackstop.client import Client, Decision

# The chances of a first order, of one more after each, and of a refund of each.
HABITS = {"bargain": (0.14, 0.0, 0.5), "service": (0.10, 0.35, 0.03)}
WINDOW_SECONDS = 10
VISITORS_A_DAY = 2000


def amounts(chance: random.Random, arm: str) -> Iterator[float]:
    buys, returns_for_more, sends_back = HABITS[arm]
    while chance.random() < buys:
        price = round(chance.uniform(20, 50), 2)
        yield price
        if chance.random() < sends_back:
            yield -price
        buys = returns_for_more


def run(
    client: Client,
    wait: Callable[[float], None] = time.sleep,
    seconds: float = WINDOW_SECONDS,
    name: str | None = None,
) -> Decision:
    chance = random.Random(1)
    experiment = client.create(
        list(HABITS),
        id=name,
        reward={"family": "bounded", "low": 0, "high": 200},
        window={"seconds": seconds, "aggregate": "sum"},
        seed=1,
    )
    visitors = 0
    while not (decision := experiment.decision()).stop:
        today = range(visitors, visitors := visitors + VISITORS_A_DAY)
        for visit in experiment.assign_batch(units=list(today)):
            for number, amount in enumerate(amounts(chance, visit.arm)):
                experiment.observe(amount, unit=visit.unit, id=f"{visit.unit}-{number}")
        wait(1.2 * seconds)
    return decision


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--url", help="the server (default: TRACKSTOP_URL, or port 8000 here)")
    with Client(parser.parse_args().url) as connected:
        print(run(connected).summary)
