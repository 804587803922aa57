"""A dose rule's tables, and its trials under supposed rates."""

from typing import Any

import numpy as np

from trackstop.kinds.trial.dosing.conduct import all_rules
from trackstop.kinds.trial.simulation import awaited
from trackstop.kinds.trial.simulation.clinic import Clinic
from trackstop.kinds.trial.simulation.timed import TimedTrials, most_patients
from trackstop.kinds.trial.simulation.trials import Trials
from trackstop.simulation.base import Listener, Simulator
from trackstop.simulation.results import Endings, Plan
from trackstop.simulation.scenario import Scenario, World
from trackstop.simulation.traffic import Traffic
from trackstop.stats.numerics.arrays import Array, stacked

PLANNING_RUNS, FEWEST_PLANNING_RUNS = 1000, 20
PLANNING_WORK = 5_000_000
# A plan is given no response rates.
PLANNING_RESPONSE = 0.5
PLACES_AT_ONCE = 500_000


class EscalationSimulator(Simulator):
    def check(self, traffic: Traffic) -> None:
        if traffic.drift or any(traffic.delays) or traffic.batch_size:
            raise ValueError("a trial is simulated in cohorts, with no drift, delay or batch")

    def rules(self) -> Plan:
        protocol = self.design.protocol
        return Plan(
            guarantee=self.design.guarantee,
            rules=all_rules(protocol, self.design.names),
            boundaries=protocol.boundaries(),
            decision_table=protocol.table(),
            pending_table=protocol.pending_table(),
            desirability_table=protocol.desirability_table(),
        )

    def plan(self, scenario: Scenario) -> Plan:
        affordable = PLANNING_WORK / self.likely_work(scenario, 1, Traffic())
        runs = int(np.clip(affordable, FEWEST_PLANNING_RUNS, PLANNING_RUNS))
        treated = self.run(scenario, runs, self.design.seed).counts.sum(axis=1)
        return self.rules().model_copy(update={"expected_observations": treated.mean()})

    def likely_work(self, scenario: Scenario, runs: int, traffic: Traffic) -> float:
        protocol, clinic = self.design.protocol, self._clinic(scenario)
        work = float(runs * protocol.max_patients * (protocol.doses + protocol.fitting_work))
        if not (protocol.is_timed or protocol.backfill):
            return work * (protocol.cohort_size if clinic.cut_cohorts else 1)
        # Arrivals are turned away while a window passes, and each is weighed against every patient.
        arrivals = 1 + clinic.window(protocol) * clinic.rate(protocol)
        return work * arrivals * (1 + most_patients(protocol) / 100)

    def decided(self, endings: Endings) -> Array:
        return endings.answer.any(axis=1)

    def further_figures(self, endings: Endings, world: World) -> dict[str, Any]:
        assert isinstance(endings, Trials)
        protocol, clinic, rates = self.design.protocol, self._clinic(world), world.truth.means[0]
        exact = awaited.listed(protocol, rates, clinic) if protocol.is_enumerable else None
        return {
            **(exact or endings).figures(protocol, rates, np.array(clinic.responses)),
            **(exact.exact_figures() if exact else {"exact": False}),
            "accrual_rate": clinic.rate(protocol),
            "window_days": clinic.window(protocol),
        }

    def run(
        self,
        world: World,
        runs: int,
        seed: int,
        traffic: Traffic | None = None,
        progress: Listener | None = None,
    ) -> Trials:
        protocol, clinic = self.design.protocol, self._clinic(world)
        random, rates = np.random.default_rng(seed), world.truth.means[0]
        if not (protocol.is_timed or protocol.backfill):
            return awaited.drawn(protocol, world, clinic, runs, random)
        at_once, done = PLACES_AT_ONCE // most_patients(protocol), []
        for first in range(0, runs, at_once):
            some = min(at_once, runs - first)
            done.append(TimedTrials(protocol, rates, clinic, some, random).run())
        return stacked(done)

    def _clinic(self, world: World) -> Clinic:
        if isinstance(world, Clinic):
            return world
        protocol = self.design.protocol
        supposed = (PLANNING_RESPONSE,) * protocol.doses
        return Clinic(responses=supposed if protocol.weighs_response or protocol.backfill else None)
