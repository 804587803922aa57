"""Choose the page whose worst device converts best, on simulated visitors.

`bold` has the best average, but fails on phones. A visitor's device is not ours to choose, so each
day's traffic is split by the published weights within each device, and sent back as totals.

    python examples/worst_segment.py
"""

import argparse
import random
import sys
from collections import Counter

from trackstop.client import Client, ClientError, Experiment

TRUE_RATES = {
    "plain": {"phone": 0.08, "tablet": 0.10, "desktop": 0.11},
    "bold": {"phone": 0.06, "tablet": 0.16, "desktop": 0.18},
    "short": {"phone": 0.11, "tablet": 0.11, "desktop": 0.12},
}
DAILY_VISITORS = {"phone": 1500, "tablet": 500, "desktop": 1000}
TREE = {page: {device: f"{page}/{device}" for device in DAILY_VISITORS} for page in TRUE_RATES}


def one_day(experiment: Experiment, chance: random.Random) -> list[dict]:
    weights = experiment.open_round().weights
    visits, sales = Counter[str](), Counter[str]()
    for device, visitors in DAILY_VISITORS.items():
        shares = [weights[TREE[page][device]] for page in TREE]
        for page in chance.choices(list(TREE), shares, k=visitors):
            visits[TREE[page][device]] += 1
            sales[TREE[page][device]] += chance.random() < TRUE_RATES[page][device]
    return [{"arm": arm, "count": count, "sum": sales[arm]} for arm, count in visits.items()]


def choose(client: Client, chance: random.Random) -> None:
    experiment = client.create(
        [arm for devices in TREE.values() for arm in devices.values()],
        name="The page with the best worst device",
        goal={"kind": "move", "tree": TREE, "epsilon": 0.005},
        rounds="manual",
    )
    decision, day = experiment.decision(), 0
    while not decision.stop:
        day += 1
        # No round is named: the totals follow the devices' traffic, not the weights alone.
        decision = experiment.put_summary(f"day-{day}", one_day(experiment, chance))
    for move in experiment.status().moves or ():
        bounds = f"{move.low:.1%} to {move.high:.1%}"
        print(f"{move.name:<6} worst on {move.line[1]:<8} {move.value:>5.1%} ({bounds})")
    print(f"Day {day}. {decision.summary}")


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--url", help="the server (default: TRACKSTOP_URL, else this machine)")
    options = parser.parse_args(arguments)
    try:
        with Client(options.url) as client:
            choose(client, random.Random(options.seed))
    except ClientError as error:
        print(error, file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
