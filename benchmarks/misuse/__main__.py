"""Honest mistakes and sound uses, through a real server: wrong winners, and false alarms."""

import tempfile
from collections import Counter

import numpy as np

from benchmarks.measure import MU1, MU2, options, scenario, table
from benchmarks.misuse.mistakes import MISTAKES
from benchmarks.misuse.sound import SOUND
from tests.support.servers import Threaded
from trackstop.planning.simulators import simulate
from trackstop.simulation.traffic import Traffic
from trackstop.stats.data.doubts import Doubt

LONG_RUNS = {
    "μ1": (scenario(MU1), {}),
    "μ2, outcomes 500 visitors late": (scenario(MU2), {"delays": [500] * 5}),
    "Four equal arms at 0.2%, to 10⁷": (scenario([0.002] * 4, max_observations=10**7), {}),
    "Ten equal `poisson` arms, to 10⁶": (
        scenario([0.5] * 10, reward={"family": "poisson"}, max_observations=10**6),
        {},
    ),
}


def mistake_rows(api, args):
    for name, run in MISTAKES.items():
        if args.only in name:
            shares = []
            for method in (1, 2):
                random = np.random.default_rng(args.seed)
                wrong = (run(api, random, method=method) for _ in range(args.runs))
                refused = method == 1 and "`numeric`" in name
                shares.append("" if refused else f"{100 * sum(wrong) / args.runs:.1f}%")
            yield name, *shares


def alarms(raised, runs):
    return ", ".join(f"`{code}` {100 * n / runs:.1f}%" for code, n in raised.items()) or "none"


def sound_rows(api, args):
    for name, run in SOUND.items():
        if args.only in name:
            random, raised = np.random.default_rng(args.seed), Counter()
            for _ in range(args.runs):
                codes = [each["code"] for seen in run(api, random) for each in seen["warnings"]]
                raised.update(Doubt.named(codes).codes)
            yield name, args.runs, alarms(raised, args.runs)
    for name, (case, more) in LONG_RUNS.items():
        if args.only in name:
            runs = 10 * args.runs
            endings = simulate(case.design, case, runs, args.seed, Traffic(growth=0.05, **more))
            raised = Counter(code for each in endings.doubts.tolist() for code in Doubt(each).codes)
            yield f"{name} (simulator)", runs, alarms(raised, runs)


def main() -> None:
    parser = options(__doc__, runs=60, growth=None)
    parser.add_argument("--only", default="", help="the scenarios with this in their name")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Threaded(f"{folder}/misuse.db") as server:
        table(["Mistake", "Wrong, method 1", "Wrong, method 2"], mistake_rows(server.api, args))
        table(["Sound use", "Runs", "Runs with an alarm"], sound_rows(server.api, args))


if __name__ == "__main__":
    main()
