"""How simulated trials ended, and the figures that a protocol quotes of them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from trackstop.kinds.trial.dosing.outcomes import Outcomes
from trackstop.kinds.trial.dosing.protocol import NO_ACCEPTABLE_DOSE, NO_SAFE_DOSE, Protocol
from trackstop.simulation.results import QUANTILES, REASONS, Endings
from trackstop.stats.numerics.arrays import Array


@dataclass(frozen=True)
class Trials(Endings):
    """`sums` holds each dose's toxicities."""

    responses: Array
    budgeted: Array
    """The patients who counted toward the budget."""
    days: Array
    weight: Array
    """Each trial's probability if all paths are listed, and otherwise 1."""

    @classmethod
    def of(
        cls,
        protocol: Protocol,
        data: Outcomes,
        ceiling: Array,
        ending: Array,
        days: Array,
        weight: Array,
    ) -> "Trials":
        levels, ceiling = np.arange(protocol.doses), protocol.lowered(ceiling, data)
        ending = np.where(ceiling == 0, NO_SAFE_DOSE, ending)
        chosen = np.where(ending == NO_ACCEPTABLE_DOSE, -1, protocol.select(data, ceiling))
        marks = levels == chosen[:, None], levels >= ceiling[:, None]
        counts = data.patients, data.toxicities
        return cls(*counts, *marks, ending, 0 * ending, data.responses, data.budgeted, days, weight)

    def mean(self, values: Array) -> Any:
        return np.average(values, axis=0, weights=self.weight).tolist()

    def figures(self, protocol: Protocol, toxicity: Array, response: Array) -> dict[str, Any]:
        """Selecting nothing is correct where no dose is right, and otherwise undecided."""
        right, overdoses = protocol.right_doses(toxicity, response)
        none, hit = ~self.answer.any(axis=1), (self.answer & right).any(axis=1)
        mean = self.mean
        return {
            "right_doses": right.tolist(),
            "overdoses": overdoses.tolist(),
            "correct_selection": mean(hit if right.any() else none),
            "error_rate": mean(~none & ~hit),
            "undecided_rate": mean(none & right.any()),
            "overdose_selection": mean((self.answer & overdoses).any(axis=1)),
            "no_selection": mean(none),
            "patients_overdosed": mean(self.counts[:, overdoses].sum(axis=1)),
            "early_stop_rate": mean(self.budgeted < protocol.max_patients),
            "mean_duration_days": mean(self.days),
            "mean_toxicities": mean(self.sums),
            "mean_responses": mean(self.responses) if protocol.weighs_response else None,
        }

    def exact_figures(self) -> dict[str, Any]:
        """In place of those that are otherwise estimated from the runs."""
        sizes, mean = self.counts.sum(axis=1), self.mean
        quantiles = np.quantile(sizes, QUANTILES, weights=self.weight, method="inverted_cdf")
        return {
            "exact": True,
            "mean_observations": mean(sizes),
            "standard_error": 0,
            "quantiles": dict(zip(map(str, QUANTILES), quantiles, strict=True)),
            "selection": mean(self.answer),
            "mean_counts": mean(self.counts),
            "reasons": {r: mean(self.ended(r)) for r in REASONS if r and self.ended(r).any()},
        }
