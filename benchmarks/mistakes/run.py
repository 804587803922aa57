"""One experiment, day by day, in one world and with one way of reporting."""

from typing import NamedTuple

import numpy as np

from benchmarks.mistakes.service import Experiment
from benchmarks.mistakes.ways import Visits
from benchmarks.mistakes.worlds import SecondTest
from trackstop.stats.data.doubts import ABOUT_THE_FIT, Doubt


class Ending(NamedTuple):
    decision: dict
    visitors: int
    asked: Doubt
    """The questions and the holding checks that any day's decision warned of."""


def play(service, world, way, claim, seed, *, rates, days, scale=1, declared=None, answers=None):
    """Until the stop, or for so many days. `declared` are fields of the design, and `answers` are
    the ones that the sender gives only when a warning's `fixes` offer them."""
    random, arms = np.random.default_rng(seed), np.array([*rates])
    design = {"arms": [*rates], "seed": seed, "window": way.window, "reward": world.family}
    experiment = Experiment(service, id=f"test-{seed}", **design, **claim.design, **declared or {})
    other = None
    if isinstance(world, SecondTest):
        other = Experiment(service, id=f"other-{seed}", **design)
    sender, days_so_far, visitors, asked = way(experiment), [], 0, Doubt(0)
    for day in range(days):
        numbers = visitors + np.arange(scale * world.traffic(day, random))
        visitors += len(numbers)
        given = _arms_of(experiment, way, numbers, random)
        chances = np.array([*rates.values()])[np.searchsorted(arms, given)]
        if other is not None:
            others = _arms_of(other, way, numbers, random) == arms[0]
            chances[:, -1] += world.effect * (others - 1 / len(arms))
        values, delays = _outcomes(world, chances, day, given == claim.victim, random)
        days_so_far.append(Visits(numbers, np.full(len(numbers), day), given, values, day + delays))
        sender.report(Visits(*map(np.concatenate, zip(*days_so_far, strict=True))), day)
        decision = experiment.decision()
        asked |= Doubt.named(each["code"] for each in decision["warnings"]) & ~ABOUT_THE_FIT
        offered = [fix["patch"] for each in decision["warnings"] for fix in each["fixes"]]
        for name, value in (answers or {}).items():
            if {name: value} in offered and not decision["stop"]:
                experiment.change(**{name: value})
                decision = experiment.decision()
        if decision["stop"]:
            break
        experiment.wait(days=1)
    return Ending(decision, visitors, asked)


def _arms_of(experiment, way, numbers, random):
    if way.asks is None:
        return random.choice(experiment.design.names, len(numbers))
    units = [str(each) if way.asks == "by unit" else None for each in numbers.tolist()]
    return np.array(experiment.ask(units))


def _outcomes(world, chances, day, victims, random):
    """The world acts on the last column, which is the guardrail if there is one."""
    chances[:, -1] = world.rates(chances[:, -1], day, victims)
    events = random.random(chances.shape) < chances
    values = events.astype(float)
    values[:, 0] *= world.amounts(victims, random)
    return values, world.delays(events[:, -1], victims, random)
