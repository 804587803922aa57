"""Every dose design's operating characteristics against the R packages', and the time taken."""

import time

from benchmarks.measure import options, table
from tests.support.doses import distances, scenarios, simulation_for
from trackstop.core.simulation.characteristics import Simulation, characteristics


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


def main() -> None:
    args = options(__doc__, runs=10_000, growth=None).parse_args()
    headers = ["Design", "Toxicity rates", "Likeliest selection %, reference", "Measured"]
    headers += ["Worst selection, in errors", "Worst patients", "Days, reference", "Measured"]
    table([*headers, "CPU seconds"], rows(args))


if __name__ == "__main__":
    main()
