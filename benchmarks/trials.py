"""Every dose design's operating characteristics against the R packages', and the time taken."""

import time
from itertools import product

from benchmarks.measure import options, table
from tests.support.doses import (
    BF_BOIN,
    RULES,
    backfill_simulation,
    design_for,
    distances,
    scenarios,
    simulation_for,
)
from tests.support.lockstep import CUTS
from trackstop.planning.characteristics import Simulation, characteristics

CUT_RATES = (
    (0.05, 0.1, 0.15, 0.2, 0.3),
    (0.05, 0.15, 0.3, 0.45, 0.6),
    (0.3, 0.42, 0.52, 0.62, 0.7),
)


def rows(args):
    for section, known in scenarios():
        simulation = Simulation(**simulation_for(section, known), runs=args.runs, seed=args.seed)
        began = time.process_time()
        found = characteristics(simulation)
        seconds = time.process_time() - began
        errors, patients = distances(known, found)
        best = max(range(len(found.selection)), key=known["selected_pct"].__getitem__)
        yield (
            simulation.design.protocol.title,
            tuple(known["true_tox"]),
            f"{known['selected_pct'][best]:.1f}",
            f"{100 * found.selection[best]:.1f}",
            f"{errors:.1f}",
            f"{patients:.2f}",
            f"{known['duration_days']:.0f}" if "duration_days" in known else "-",
            f"{found.mean_duration_days:.0f}",
            f"{seconds:.1f}",
        )


def cut_rows(args):
    """What each `cut` costs a trial that enrols one patient at a time. The first is full
    cohorts."""
    for rule, rates in product(RULES, CUT_RATES):
        request = {"means": rates, "runs": args.runs, "seed": args.seed}
        if rule == "boin12":
            request["responses"] = (0.2, 0.3, 0.4, 0.5, 0.6)
        designs = [design_for(rule, {"cut": cut, "cohort_size": 3}, 30) for cut in CUTS]
        simulations = [Simulation(design=designs[0], cut_cohorts=False, **request)]
        simulations += [Simulation(design=design, **request) for design in designs]
        found = list(map(characteristics, simulations))
        yield (
            simulations[0].design.protocol.title,
            rates,
            " / ".join(f"{100 * each.correct_selection:.1f}" for each in found),
            " / ".join(f"{each.patients_overdosed:.1f}" for each in found),
        )


def backfill_rows(args):
    for known in BF_BOIN["scenarios"]:
        request = backfill_simulation(known) | {"runs": args.runs, "seed": args.seed}
        found = characteristics(Simulation(**request))
        pairs = (
            (known["correct_pct"], 100 * found.correct_selection),
            (known["overdose_pct"], 100 * found.overdose_selection),
            (known["patients"], found.mean_observations),
            (known["patients_overdosed"], found.patients_overdosed),
            (known["months"], found.mean_duration_days / 30),
        )
        yield tuple(known["true_tox"]), *(f"{theirs:.1f} / {ours:.1f}" for theirs, ours in pairs)


def main() -> None:
    args = options(__doc__, runs=10_000, growth=None).parse_args()
    headers = ["Design", "Toxicity rates", "Likeliest selection %, reference", "Measured"]
    headers += ["Worst selection, in errors", "Worst patients", "Days, reference", "Measured"]
    table([*headers, "CPU seconds"], rows(args))
    ways = " / ".join(["full", *CUTS])
    table(["Design", "Toxicity rates", f"Correct %: {ways}", "Overdosed"], cut_rows(args))
    headers = ["Correct %: bfboin / here", "Overdose selected %", "Patients", "Overdosed", "Months"]
    table(["Toxicity rates", *headers], backfill_rows(args))


if __name__ == "__main__":
    main()
