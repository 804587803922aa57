"""BOIN's operating characteristics against published ones and the BOIN R package."""

import json
from pathlib import Path

import numpy as np

from benchmarks.measure import mean, options, scenario, table
from trackstop.planning.characteristics import Simulation
from trackstop.planning.simulators import simulate


def trials(settings: dict, rates: list[float], args):
    case = scenario(
        rates,
        goal={"kind": "dose", "target": settings["target"]},
        sampling={
            "rule": "boin",
            "cohort_size": settings["cohort_size"],
            "max_per_dose": settings.get("max_per_dose"),
        },
        max_observations=settings["max_observations"],
    )
    # The published simulations fill every cohort.
    whole = Simulation(design=case.design, means=rates, cut_cohorts=False)
    return simulate(case.design, whole, args.runs, args.seed)


def published_rows(settings: dict, args):
    for known in settings["scenarios"]:
        outcomes = trials(settings, known["rates"], args)
        correct = outcomes.answer[:, np.abs(np.array(known["rates"]) - settings["target"]).argmin()]
        yield (
            tuple(known["rates"]),
            *(known["correct_percent"], mean(100.0 * correct, 1)),
            *(known["mean_patients"], mean(outcomes.counts.sum(axis=1), 2)),
        )


def package_rows(known: dict, args):
    outcomes = trials(known, known["rates"], args)
    for dose, rate in enumerate(known["rates"]):
        yield (
            rate,
            *(known["selection_percent"][dose], mean(100.0 * outcomes.answer[:, dose], 1)),
            *(known["mean_patients"][dose], mean(outcomes.counts[:, dose], 2)),
        )


def main() -> None:
    parser = options(__doc__, runs=10_000, growth=None)
    parser.add_argument("reference", type=Path, help="such as tests/reference/boin.json")
    args = parser.parse_args()
    reference = json.loads(args.reference.read_text())
    table(
        ["Toxicity rates", "Correct %, published", "Measured", "Patients, published", "Measured"],
        published_rows(reference["published"], args),
    )
    table(
        ["Dose's rate", "Selected %, R package", "Measured", "Patients, R package", "Measured"],
        package_rows(reference["simulated"], args),
    )


if __name__ == "__main__":
    main()
