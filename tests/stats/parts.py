"""Every family, goal and stopping rule, read from the unions, and evidence to show them."""

from dataclasses import replace
from itertools import product
from typing import Literal, get_args, get_origin

import numpy as np
from trackstop.kinds.comparison.evidence.look import take_look
from trackstop.kinds.comparison.evidence.memory import Memory

from trackstop.design.model import Design
from trackstop.design.parts import AnyGoal, AnyStopping
from trackstop.stats.data.dataset import Dataset, Pilot, Rounds, Scale
from trackstop.stats.data.totals import Totals
from trackstop.stats.families import AnyFamily
from trackstop.stats.stopping.base import StoppingRule


def variants(union):
    """Each member of a union, with each combination of its fields' choices and examples."""
    for member in get_args(get_args(union)[0]):
        choices = {name: _choices(field) for name, field in member.model_fields.items()}
        for values in product(*choices.values()):
            yield member(**dict(zip(choices, values, strict=True)))


def _choices(field):
    if get_origin(field.annotation) is Literal:
        return get_args(field.annotation)
    assert field.examples or not field.is_required(), "a required field needs an example"
    return [*([] if field.is_required() else [field.default]), *(field.examples or [])]


FAMILIES = list(variants(AnyFamily))
# A tree has a look of its own, and its tests are in tree_search/.
GOALS = [goal for goal in variants(AnyGoal) if goal.method is None]
RULES = [rule for rule in variants(AnyStopping) if isinstance(rule, StoppingRule)]


def label(part):
    return "-".join(str(value) for value in part.model_dump().values() if value is not None)


def design_of(arms, **fields):
    names = ["blue", *(f"arm {number}" for number in range(1, arms))]
    return Design(**{"arms": names, "sampling": {}, "seed": 0, **fields})


def designs(arms, family, goals=GOALS, rules=RULES, **fields):
    """A design for each of these goals and rules that covers the family."""
    for goal, rule in product(goals, rules):
        try:
            goal.check(design_of(arms).names, family)
            rule.check(design_of(arms).sampling, arms, family, goal)
        except ValueError:
            continue
        yield design_of(arms, reward=family, goal=goal, stopping=rule, **fields)


def totals_of(counts, means, variances=0.0):
    arrays = np.broadcast_arrays(*map(np.atleast_2d, (counts, means, variances)))
    return Totals(*(each.astype(float) for each in arrays))


def drawn(family, random, counts, means):
    """The totals of simulated rewards."""
    counts, means = np.broadcast_arrays(np.asarray(counts, dtype=np.int64), means)
    sums, deviations = family.draw(random, counts, means, None)
    return totals_of(counts, sums / counts, deviations / counts)


def data_of(design, totals, *, unit=(0.4, 0.8)):
    """The totals as one blind round, and as the data after a pilot that gave this unit."""
    runs, pilot, rounds = len(totals.counts), None, None
    if design.reward.needs_pilot and unit:
        pilot = Pilot(Scale(*(np.full(runs, float(each)) for each in unit)), totals)
    if design.stopping.method == "randomized":
        weights = (totals.counts + 1) / (totals.counts + 1).sum(axis=1, keepdims=True)
        cells = replace(totals, variances=design.reward.variance(totals.means, totals.variances))
        rounds = Rounds(weights[:, None], np.full((runs, 1), np.nan), cells[:, None])
    return Dataset(totals, pilot, rounds)


def first_look(design, totals, *, unit=(0.4, 0.8), **options):
    memory = Memory.blank(design, len(totals.counts))
    return take_look(design, data_of(design, totals, unit=unit), memory, **options)
