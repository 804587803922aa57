"""Every dose design's operating characteristics against the R packages', and the time taken."""

import time
from itertools import product

from benchmarks.measure import options, table
from tests.support.doses import design_for, distances, scenarios, simulation_for
from trackstop.planning.characteristics import Simulation, characteristics

CUT_RULES = ("boin", "tite_boin", "crm")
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
    """What it costs to cut cohorts short, as a trial that enrols one patient at a time does."""
    for rule, rates in product(CUT_RULES, CUT_RATES):
        request = {"design": design_for(rule, budget=30), "means": rates}
        both = [
            characteristics(Simulation(**request, cut_cohorts=cut, runs=args.runs, seed=args.seed))
            for cut in (False, True)
        ]
        yield (
            Simulation(**request).design.protocol.title,
            rates,
            *(f"{100 * each.correct_selection:.1f}" for each in both),
            *(f"{100 * each.no_selection:.1f}" for each in both),
            *(f"{each.patients_overdosed:.1f}" for each in both),
        )


def main() -> None:
    args = options(__doc__, runs=10_000, growth=None).parse_args()
    headers = ["Design", "Toxicity rates", "Likeliest selection %, reference", "Measured"]
    headers += ["Worst selection, in errors", "Worst patients", "Days, reference", "Measured"]
    table([*headers, "CPU seconds"], rows(args))
    headers = ["Correct %, full", "Cut", "No dose %, full", "Cut", "Overdosed, full", "Cut"]
    table(["Design", "Toxicity rates", *headers], cut_rows(args))


if __name__ == "__main__":
    main()
