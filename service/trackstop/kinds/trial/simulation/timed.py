"""Trials that enrol while outcomes are pending, an arrival at a time."""

import numpy as np

from trackstop.kinds.trial.dosing.outcomes import Outcomes
from trackstop.kinds.trial.dosing.protocol import BUDGET, Protocol
from trackstop.kinds.trial.simulation.clinic import Clinic
from trackstop.kinds.trial.simulation.trials import Trials
from trackstop.stats.numerics.arrays import Array


class TimedTrials:
    def __init__(
        self,
        protocol: Protocol,
        rates: Array,
        clinic: Clinic,
        runs: int,
        random: np.random.Generator,
    ) -> None:
        self.protocol, self.rates, self.clinic, self.random = protocol, rates, clinic, random
        self.window, places = clinic.window(protocol), (runs, protocol.max_patients)
        self.given = np.full(places, -1)
        self.started, self.toxic_at = np.full((2, *places), np.inf)
        self.now, self.opened = np.zeros((2, runs))
        self.enrolled, self.ending = np.zeros((2, runs), dtype=int)
        self.dose, self.ceiling = np.full(runs, protocol.start), np.full(runs, protocol.doses)
        self.room = protocol.size(np.zeros((runs, protocol.doses)), self.dose)

    def run(self) -> Trials:
        protocol, runs = self.protocol, len(self.now)
        self._enrol(np.arange(runs))
        while len(live := np.flatnonzero(self.ending == 0)):
            self.now[live] += self.clinic.gaps(protocol, self.random, len(live))
            self._enrol(self._admitted(live))
        days = self.started[np.arange(runs), self.enrolled - 1] + self.window
        treated = self.given >= 0
        data = Outcomes.at(protocol.doses, self.given, self.toxic_at < np.inf, treated, 0 * treated)
        return Trials.of(protocol, data, self.ceiling, self.ending, days, np.ones(runs))

    def _admitted(self, live: Array) -> Array:
        """The runs in which the patient who has just arrived is enrolled."""
        protocol, used = self.protocol, slice(self.enrolled[live].max())
        now, opened, dose = self.now[live, None], self.opened[live, None], self.dose[live]
        started, toxic_at = self.started[live, used], self.toxic_at[live, used]
        toxic, followed = toxic_at <= now, (now - started) / self.window
        known = toxic | (followed >= 1 - 1e-9)
        data = Outcomes.at(protocol.doses, self.given[live, used], toxic, known, followed)
        step = protocol.step(data, dose, self.ceiling[live], np.zeros(len(live)))
        news = (toxic & (toxic_at > opened)) | (known & (started >= opened))
        cut = self.clinic.cut_cohorts & news.any(axis=1) & step.leaves(dose)
        fills = (self.room[live] > 0) & ~cut
        self.ceiling[live] = np.where(fills, self.ceiling[live], step.ceiling)
        self.ending[live] = np.where(fills, 0, step.ending)
        opens = ~fills & (step.ending == 0) & (step.waits == 0)
        fresh = live[opens]
        self.dose[fresh], self.opened[fresh] = step.dose[opens], self.now[fresh]
        self.room[fresh] = protocol.size(data.enrolled[opens], step.dose[opens])
        return live[fills | opens]

    def _enrol(self, runs: Array) -> None:
        place, dose = (runs, self.enrolled[runs]), self.dose[runs]
        onsets = self.clinic.onsets(self.random, self.rates[dose])
        self.given[place], self.started[place] = dose, self.now[runs]
        self.toxic_at[place] = self.now[runs] + self.window * onsets
        self.enrolled[runs] += 1
        self.room[runs] -= 1
        self.ending[runs] = BUDGET * (self.enrolled[runs] >= self.protocol.max_patients)
