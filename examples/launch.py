"""A launch that ramps from 10%, loses a broken arm, rejects the best converter for its refunds,
and ships the runner-up.

    python examples/launch.py
"""

import argparse
import itertools
import random

from trackstop.client import Client, Experiment

# Each arm's chance of a purchase, and of a refund.
TRUTH = {"current": (0.10, 0.02), "pushy": (0.18, 0.07), "clear": (0.14, 0.02), "broken": (0, 0)}
VISITORS_A_DAY = 2000


def one_day(experiment: Experiment, chance: random.Random, day: int) -> None:
    visits = experiment.assign_batch(units=[f"{day}-{n}" for n in range(VISITORS_A_DAY)])
    # Those outside the ramp see "current", and their outcomes count for nothing.
    experiment.observe_batch(
        {
            "unit": visit.unit,
            "reward": chance.random() < TRUTH[visit.arm][0],
            "metrics": {"refund": chance.random() < TRUTH[visit.arm][1]},
        }
        for visit in visits
    )


def run(client: Client, name: str | None = None) -> Experiment:
    chance = random.Random(1)
    experiment = client.create(
        list(TRUTH),
        id=name,
        metrics=[{"name": "refund", "direction": "minimize", "margin": 0.015}],
        coverage=0.1,
        seed=1,
    )
    one_day(experiment, chance, 0)
    experiment.update(disabled=["broken"], note="Its page throws an error.")
    experiment.update(coverage=1, note="The others work.")
    for day in itertools.count(1):
        print(f"Day {day}: {(decision := experiment.decision()).summary}")
        if decision.stop:
            break
        one_day(experiment, chance, day)
    print(f"Everyone now gets “{experiment.assign('someone').arm}”.")
    return experiment


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--url", help="the server (default: TRACKSTOP_URL, or port 8000 here)")
    with Client(parser.parse_args().url) as connected:
        run(connected)
