"""Finds the price that earns most from each visitor, on a simulated shop's live traffic."""

import argparse
import math
import random
import sys
from collections.abc import Sequence

from trackstop.client import Client

TODAYS_PRICE = 15


def chance_of_sale(price: float) -> float:
    """What the shop does not know. A price of 22 earns most."""
    return 0.5 / (1 + math.exp((price - 28) / 5))


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--url", help="the server (default: TRACKSTOP_URL, else port 8000)")
    parser.add_argument("--visitors", type=int, default=1000, help="visitors at a time")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args(arguments)
    shop, seen = random.Random(options.seed), 0
    with Client(options.url) as client:
        experiment = client.create(
            space={"price": {"low": 5, "high": 50, "step": 0.5}},
            reward={"family": "bounded", "low": 0, "high": 50},
            goal={"epsilon": 0.5},
            fallback_arm=f"price={TODAYS_PRICE}",
            seed=options.seed,
        )
        decision = experiment.decision()
        while not decision.stop:
            units = [f"visitor-{seen + n}" for n in range(options.visitors)]
            seen += len(units)
            outcomes = []
            for visit in experiment.assign_batch(units=units):
                price = visit.point["price"]
                paid = price if shop.random() < chance_of_sale(price) else 0
                outcomes.append({"assignment_id": visit.id, "reward": paid})
            decision = experiment.observe_batch(outcomes).decision
    print(decision.summary)
    return 0


if __name__ == "__main__":
    sys.exit(main())
