"""Planning and simulating dose trials."""

from typing import Any

import numpy as np

from trackstop.core.numerics.arrays import Array
from trackstop.core.simulation.base import Listener, Simulator
from trackstop.core.simulation.results import Endings, Plan
from trackstop.core.simulation.scenario import Scenario, World
from trackstop.core.simulation.traffic import Traffic

PLANNING_RUNS = 1000


class EscalationSimulator(Simulator):
    def check(self, traffic: Traffic) -> None:
        if traffic.drift or any(traffic.delays) or traffic.batch_size:
            raise ValueError("a boin trial is simulated in cohorts, with no drift, delay or batch")

    def rules(self) -> Plan:
        protocol = self.design.protocol
        return Plan(
            guarantee=self.design.guarantee,
            boundaries=protocol.boundaries(),
            decision_table=protocol.table(),
        )

    def plan(self, scenario: Scenario) -> Plan:
        treated = self.run(scenario, PLANNING_RUNS, self.design.seed).counts.sum(axis=1)
        return self.rules().model_copy(update={"expected_observations": treated.mean()})

    def likely_work(self, scenario: Scenario, runs: int, traffic: Traffic) -> float:
        return runs * len(self.design.arms) * self.design.protocol.max_patients

    def decided(self, endings: Endings) -> Array:
        return endings.answer.any(axis=1)

    def further_figures(self, endings: Endings) -> dict[str, Any]:
        early = endings.counts.sum(axis=1) < self.design.protocol.max_patients
        return {
            "mean_toxicities": endings.sums.mean(axis=0).tolist(),
            "early_stop_rate": float(early.mean()),
        }

    def run(
        self,
        world: World,
        runs: int,
        seed: int,
        traffic: Traffic | None = None,
        progress: Listener | None = None,
    ) -> Endings:
        """A cohort at a time. `sums` holds each dose's toxicities."""
        protocol, random = self.design.protocol, np.random.default_rng(seed)
        endings = Endings.blank(runs, protocol.doses)
        patients, toxicities = endings.counts, endings.sums
        dose, ceiling = np.full(runs, protocol.start), np.full(runs, protocol.doses)
        for treated in range(0, protocol.max_patients, protocol.cohort_size):
            live = np.flatnonzero(endings.reason == 0)
            if not len(live):
                break
            size = np.full(len(live), min(protocol.cohort_size, protocol.max_patients - treated))
            patients[live, dose[live]] += size
            toxicities[live, dose[live]] += world.draw(random, dose[live], size, 0.0)[0]
            dose[live], ceiling[live], endings.reason[live] = protocol.step(
                patients[live], toxicities[live], dose[live], ceiling[live]
            )
        endings.eliminated[:] = np.arange(protocol.doses) >= ceiling[:, None]
        # Many trials end with the same table, and the isotonic choice takes one at a time.
        tables = np.column_stack([patients, toxicities, ceiling])
        _, examples, kinds = np.unique(tables, axis=0, return_index=True, return_inverse=True)
        chosen = [protocol.select(patients[run], toxicities[run], ceiling[run]) for run in examples]
        selected = np.array([-1 if choice is None else choice for choice in chosen])
        endings.answer[:] = selected[kinds.reshape(-1, 1)] == np.arange(protocol.doses)
        return endings
