"""Trials that await each cohort's outcomes, or each patient's: drawn, or every path listed."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import comb

from trackstop.kinds.trial.dosing.outcomes import Outcomes
from trackstop.kinds.trial.dosing.protocol import Protocol
from trackstop.kinds.trial.simulation.clinic import Clinic
from trackstop.kinds.trial.simulation.trials import Trials
from trackstop.simulation.scenario import World
from trackstop.stats.numerics.arrays import Array, Bundle, stacked

# Beyond this many, paths take longer to list than trials to draw.
MOST_PATHS = 200_000


@dataclass(frozen=True)
class Runs(Bundle):
    data: Outcomes
    dose: Array
    ceiling: Array
    ending: Array
    cohorts: Array
    """How many cohorts have ended."""
    room: Array
    """The places left in the cohort."""
    latest: Array
    """The cohort's patients so far, and their toxicities."""
    weight: Array

    @classmethod
    def starting(cls, protocol: Protocol, runs: int) -> "Runs":
        dose, ceiling, zero = (np.full(runs, n) for n in (protocol.start, protocol.doses, 0))
        data = Outcomes.none(runs, protocol.doses)
        room = _places(protocol, data, dose)
        return cls(data, dose, ceiling, zero, zero, room, np.zeros((runs, 2)), np.ones(runs))

    def sizes(self, clinic: Clinic) -> Array:
        """How many are treated together."""
        return np.minimum(self.room, 1) if clinic.cut_cohorts else self.room

    def after(self, protocol: Protocol, sizes: Array, toxic: Array, responded: Array) -> "Runs":
        """`responded` counts those with no toxicity, and then those with one."""
        treated = np.column_stack([sizes - toxic, toxic])
        data = self.data.plus(self.dose, np.stack([treated - responded, responded], axis=2))
        latest = self.latest + np.column_stack([sizes, toxic])
        share, room = latest[:, 1] / latest[:, 0], self.room - sizes
        fills = room > 0
        if fills.any():
            cohort = self.dose[fills], self.ceiling[fills], share[fills], room[fills]
            fills[room > 0] = ~protocol.cuts(data[fills], *cohort)
        data = data.cut_at(self.dose, room * ~fills * (protocol.cut != "eager"))
        step = protocol.step(data, self.dose, self.ceiling, share)
        return Runs(
            data,
            np.where(fills, self.dose, step.dose),
            np.where(fills, self.ceiling, step.ceiling),
            np.where(fills, 0, step.ending),
            self.cohorts + ~fills,
            np.where(fills, room, _places(protocol, data, step.dose)),
            latest * fills[:, None],
            self.weight,
        )

    def ended(self, protocol: Protocol, clinic: Clinic) -> Trials:
        days = clinic.expected_days(protocol, self.data.patients, self.cohorts)
        return Trials.of(protocol, self.data, self.ceiling, self.ending, days, self.weight)


def _places(protocol: Protocol, data: Outcomes, dose: Array) -> Array:
    left = protocol.max_patients - data.patients.sum(axis=1).astype(int)
    return np.minimum(protocol.size(data.patients, dose), left)


def drawn(
    protocol: Protocol, world: World, clinic: Clinic, runs: int, random: np.random.Generator
) -> Trials:
    live, done = Runs.starting(protocol, runs), []
    while len(live.dose):
        sizes = live.sizes(clinic)
        toxic = world.draw(random, live.dose, sizes, 0.0)[0].astype(int)
        responded: Array = np.zeros((len(sizes), 2))
        if clinic.responses:
            rates = np.array(clinic.responses)[live.dose, None]
            responded = random.binomial(np.column_stack([sizes - toxic, toxic]), rates)
        live = live.after(protocol, sizes, toxic, responded)
        done.append(live[live.ending > 0])
        live = live[live.ending == 0]
    return stacked(done).ended(protocol, clinic)


def listed(protocol: Protocol, rates: Array, clinic: Clinic) -> Trials | None:
    """Every path with its probability, or None if there are too many."""
    live, done, paths = Runs.starting(protocol, 1), [], 0
    while len(live.dose):
        sizes = live.sizes(clinic)
        if (paths + (sizes + 1).sum()) * max(protocol.doses / 8, 1) > MOST_PATHS:
            return None
        parent, toxic = np.nonzero(np.arange(sizes.max() + 1) <= sizes[:, None])
        live, sizes = live[parent], sizes[parent]
        rate = rates[live.dose]
        chance = comb(sizes, toxic) * rate**toxic * (1 - rate) ** (sizes - toxic)
        live = live.after(protocol, sizes, toxic, np.zeros((len(sizes), 2)))
        live = replace(live, weight=live.weight * chance)[chance > 0]
        done.append(live[live.ending > 0])
        live, paths = live[live.ending == 0], paths + len(done[-1].dose)
    return stacked(done).ended(protocol, clinic)
