"""Dose trials through a real server: agreement with the simulator, and the cost of a long trial."""

import random
import statistics
import tempfile
import time
from itertools import product

from benchmarks.measure import options, table
from tests.support.doses import RULES, design_for
from tests.support.lockstep import CUTS, DESIGNS, compare
from tests.support.servers import Threaded, ok
from trackstop.kinds.trial.dosing.base import (
    MOST_DOSES,
    MOST_PATIENTS,
    MOST_TIMED_PATIENTS,
)

RATES = ((0.05, 0.1, 0.15, 0.2, 0.3), (0.05, 0.15, 0.3, 0.45, 0.6), (0.3, 0.42, 0.52, 0.62, 0.7))
TIMED_PAIRS = 9


def agreement_rows(server, args):
    """`compare` raises at the first patient whose dose differs, or at a different end."""
    for name, (rule, settings) in DESIGNS.items():
        patients = [
            compare(
                server, rule, settings | {"cut": cut}, RATES[run % len(RATES)], 30, args.seed + run
            )
            for cut, run in product(CUTS, range(args.runs))
        ]
        yield name, len(patients), sum(patients)


def cost(server, rule, doses, patients):
    """The median CPU seconds, of server and client together, of an ask and of an outcome, after
    this many patients in cohorts of one."""
    limit = MOST_TIMED_PATIENTS if rule.startswith("tite") else MOST_PATIENTS
    settings = {"doses": doses, "cohort_size": 1}
    if "crm" in rule:
        settings["skeleton"] = [0.05 + 0.6 * level / doses for level in range(doses)]
    if rule.startswith("tite"):
        settings["window_days"] = 1e-9
    trial = server.api.create(**design_for(rule, settings, limit))
    chance = random.Random(1)
    rows = (
        f"P{n},{1 + n % 3},{int(n > 30 and chance.random() < 0.2)},{n % 2},{n}"
        for n in range(patients or limit - 10)
    )
    log = "\n".join(["unit,arm,reward,response,cohort", *rows])
    ok(server.api.post(f"{trial.path}/imports", content=log))
    asks, outcomes = [], []
    for number in range(TIMED_PAIRS):
        began = time.process_time()
        assignment = trial.ask(f"N{number}")
        asks.append((asked := time.process_time()) - began)
        trial.tell(assignment, int(number % 4 == 3), response=1)
        outcomes.append(time.process_time() - asked)
    first = ok(trial.get("assignments", unit="P0"))["items"][0]
    began = time.process_time()
    trial.correct(assignment_id=first["id"], response=1)
    return statistics.median(asks), statistics.median(outcomes), time.process_time() - began


def cost_rows(server):
    """3+3 is left out: it ends by itself after six patients a dose."""
    for rule in (each for each in RULES if each != "three_plus_three"):
        ordinary, longest = cost(server, rule, 5, 15), cost(server, rule, MOST_DOSES, None)
        times = (f"{1000 * each:.1f}" for each in (*ordinary[:2], *longest))
        ratio = max(longest[0] / ordinary[0], longest[1] / ordinary[1])
        yield rule, *times, f"{ratio:.1f}"


def main() -> None:
    args = options(__doc__, runs=12, growth=None).parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        Threaded(f"sqlite:///{folder}/trials.db") as server,
    ):
        headers = [
            "Ordinary ask, ms",
            "Outcome",
            "Ask at the limits",
            "Outcome",
            "Correction of the first patient",
            "Worst ratio of an ask or outcome",
        ]
        table(["Rule", *headers], cost_rows(server))
        table(["Design", "Trials with no difference", "Patients"], agreement_rows(server, args))


if __name__ == "__main__":
    main()
