"""Trials that enrol while outcomes are pending, simulated an arrival at a time."""

from dataclasses import replace

import numpy as np

from trackstop.kinds.trial.dosing.outcomes import Outcomes
from trackstop.kinds.trial.dosing.protocol import BUDGET, Protocol
from trackstop.kinds.trial.dosing.replay import INSTANT
from trackstop.kinds.trial.simulation.clinic import Clinic
from trackstop.kinds.trial.simulation.trials import Trials
from trackstop.stats.numerics.arrays import Array


def most_patients(protocol: Protocol) -> int:
    backfills = protocol.backfill.cap * (protocol.doses - 1) if protocol.backfill else 0
    return protocol.max_patients + backfills


class TimedTrials:
    """A response becomes known at the end of its patient's window."""

    def __init__(
        self,
        protocol: Protocol,
        rates: Array,
        clinic: Clinic,
        runs: int,
        random: np.random.Generator,
    ) -> None:
        self.protocol, self.rates, self.clinic, self.random = protocol, rates, clinic, random
        self.window, places = clinic.window(protocol), (runs, most_patients(protocol))
        self.given = np.full(places, -1)
        self.started, self.toxic_at = np.full((2, *places), np.inf)
        self.is_backfill, self.responds = np.zeros((2, *places), dtype=bool)
        self.first_start, self.first_response = np.full((2, runs, protocol.doses), np.inf)
        self.unfilled = np.zeros((runs, protocol.doses))
        self.now, self.opened = np.zeros((2, runs))
        self.enrolled, self.extra, self.ending = np.zeros((3, runs), dtype=int)
        self.dose, self.ceiling = np.full(runs, protocol.start), np.full(runs, protocol.doses)
        self.room = np.minimum(protocol.size(self.unfilled, self.dose), protocol.max_patients)

    def run(self) -> Trials:
        protocol, runs = self.protocol, len(self.now)
        self._join_cohort(np.arange(runs))
        while len(live := np.flatnonzero(self.ending == 0)):
            self.now[live] += self.clinic.gaps(protocol, self.random, len(live))
            self._arrive(live)
        days = self.started[np.arange(runs), self.enrolled - 1] + self.window
        treated = self.given >= 0
        data = Outcomes.at(protocol.doses, self.given, self.toxic_at < np.inf, treated, 0 * treated)
        data = replace(data, unfilled=self.unfilled, extra=self.extra)
        return Trials.of(protocol, data, self.ceiling, self.ending, days, np.ones(runs))

    def _arrive(self, live: Array) -> None:
        """In each run, a patient joins the cohort, opens one, backfills or is turned away."""
        protocol, used = self.protocol, slice(self.enrolled[live].max())
        now, opened = self.now[live, None], self.opened[live, None]
        dose, ceiling, room = self.dose[live], self.ceiling[live], self.room[live]
        given, started = self.given[live, used], self.started[live, used]
        toxic_at = self.toxic_at[live, used]
        toxic, followed = toxic_at <= now, (now - started) / self.window
        known = toxic | (followed >= 1 - INSTANT)
        data = Outcomes.at(protocol.doses, given, toxic, known, followed)
        data = replace(data, unfilled=self.unfilled[live], extra=self.extra[live])

        cut = (room > 0) & self.clinic.cut_cohorts
        if protocol.cut == "eager":
            cut &= ((toxic & (toxic_at > opened)) | (known & (started >= opened))).any(axis=1)
        if len(some := np.flatnonzero(cut)):
            cut[some] = protocol.cuts(data[some], dose[some], ceiling[some], 0 * some, room[some])
        data = data.cut_at(dose, room * cut * (protocol.cut != "eager"))
        self.unfilled[live] = data.unfilled

        step, fills = protocol.step(data, dose, ceiling, np.zeros(len(live))), (room > 0) & ~cut
        awaits = (~known & (given >= 0) & ~self.is_backfill[live, used]).any(axis=1)
        decides = ~fills & (protocol.is_timed | ~awaits)
        self.ceiling[live] = np.where(fills, ceiling, step.ceiling)
        self.ending[live] = np.where(decides, step.ending, 0)
        opens = decides & (step.ending == 0) & (step.waits == 0) & self._is_free(live, step.dose)
        fresh, left = live[opens], protocol.max_patients - data.budgeted[opens]
        self.dose[fresh], self.opened[fresh] = step.dose[opens], self.now[fresh]
        self.room[fresh] = np.minimum(protocol.size(data.enrolled[opens], step.dose[opens]), left)
        joins = opens | (fills & self._is_free(live, dose))
        self._join_cohort(live[joins])
        if protocol.backfill:
            spare = ~joins & (self.ending[live] == 0)
            self._backfill(live[spare], data[spare], np.where(decides, step.dose, dose)[spare])

    def _is_free(self, runs: Array, dose: Array) -> Array:
        """Whether the dose is untried, or the wait after its first patient is over."""
        first, wait = self.first_start[runs, dose], self.protocol.sentinel or 0
        return np.asarray((first == np.inf) | (self.now[runs] >= first + wait - INSTANT))

    def _join_cohort(self, runs: Array) -> None:
        self._treat(runs, self.dose[runs])
        self.room[runs] -= 1
        self.unfilled[runs, self.dose[runs]] = 0
        if self.protocol.is_timed:
            self.ending[runs] = BUDGET * (self.enrolled[runs] >= self.protocol.max_patients)

    def _backfill(self, runs: Array, data: Outcomes, studied: Array) -> None:
        backfill, limits = self.protocol.backfill, self.protocol.boundaries()
        assert backfill is not None
        assert limits is not None
        responses = self.first_response[runs] <= self.now[runs, None] + INSTANT
        lower = self.protocol.open_doses(np.minimum(studied, self.ceiling[runs]))
        dose = backfill.dose(limits, data, responses, lower)
        runs = runs[dose >= 0]
        self.is_backfill[runs, self.enrolled[runs]] = True
        self.extra[runs] += 1
        self._treat(runs, dose[dose >= 0])

    def _treat(self, runs: Array, dose: Array) -> None:
        place, now = (runs, self.enrolled[runs]), self.now[runs]
        self.given[place], self.started[place] = dose, now
        self.toxic_at[place] = now + self.window * self.clinic.onsets(self.random, self.rates[dose])
        self.first_start[runs, dose] = np.minimum(self.first_start[runs, dose], now)
        if rates := self.clinic.responses:
            self.responds[place] = self.random.random(len(runs)) < np.array(rates)[dose]
            seen = np.where(self.responds[place], now + self.window, np.inf)
            self.first_response[runs, dose] = np.minimum(self.first_response[runs, dose], seen)
        self.enrolled[runs] += 1
