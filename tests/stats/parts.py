"""Every family, goal and stopping rule, read from the unions, and evidence to show them."""

from dataclasses import replace
from itertools import product
from typing import Literal, get_args, get_origin

import numpy as np

from trackstop.design.model import Design
from trackstop.design.parts import AnyGoal, AnyStopping
from trackstop.kinds.comparison.look import judges_of, look_with, take_look
from trackstop.kinds.comparison.reporting.finding import finding_of
from trackstop.stats.data.dataset import Dataset, Draws, Pilot, Scale
from trackstop.stats.data.table import Measure, Source, Table
from trackstop.stats.data.totals import Totals
from trackstop.stats.families import AnyFamily
from trackstop.stats.families.source import EventSource
from trackstop.stats.numerics.arrays import quiet
from trackstop.stats.stopping.base import StoppingRule


def variants(union):
    """Each member of a union, with each combination of its fields' choices and examples."""
    for member in get_args(get_args(union)[0]):
        # Where a family's values come from changes none of its statistics.
        fields = member.model_fields.items()
        choices = {name: _choices(f) for name, f in fields if name not in EventSource.model_fields}
        for values in product(*choices.values()):
            yield member(**dict(zip(choices, values, strict=True)))


def _choices(field):
    if get_origin(field.annotation) is Literal:
        return get_args(field.annotation)
    assert field.examples or not field.is_required(), "a required field needs an example"
    return [*([] if field.is_required() else [field.default]), *(field.examples or [])]


FAMILIES = list(variants(AnyFamily))
# A tree has a look of its own, and its tests are in tests/kinds/tree.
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
    runs, pilot, draws = len(totals.counts), None, None
    if design.reward.needs_pilot and unit:
        pilot = Pilot(Scale(*(np.full(runs, float(each)) for each in unit)), totals)
    if design.stopper.allows_drift:
        cells = _with_variances(design, totals)[:, None]
        draws = Draws(_shares(totals)[:, None], np.full((runs, 1), np.nan), cells)
    return Dataset(totals, pilot, draws)


def table_of(design, *rounds, pilot=None):
    """Each round's totals, as if its arms had been drawn in proportion to their counts."""
    rounds = [_with_variances(design, each) for each in (pilot, *rounds) if each is not None]
    runs, arms = rounds[0].counts.shape
    table = Table.empty(runs, len(rounds), arms, 1, paired=False)
    parts = zip(*((each.counts, each.means, each.variances) for each in rounds), strict=True)
    cells = Totals(*(np.stack(each, axis=1) for each in parts))
    table.rounds.units[:], table.rounds.weights[:] = cells.counts, _shares(cells)
    if pilot is not None:
        table.rounds.source[:, 0], table.rounds.weights[:, 0] = Source.PILOT, 0
    totals = rounds[0] if len(rounds) == 1 else cells.over_rounds()
    return replace(
        table,
        rounds=replace(table.rounds, times=np.zeros((runs, len(rounds), 2))),
        measures=(Measure(cells, totals, np.full((runs, 2), np.nan)),),
        pilot_done=None if pilot is None else np.ones(runs, dtype=bool),
    )


def first_look(design, totals, *, detailed=True):
    return take_look(design, table_of(design, totals), detailed=detailed)


@quiet
def finding_for(design, table, answer=None):
    """What the decision would show of a table of one run."""
    judges = judges_of(design, table)
    return finding_of(judges, look_with(judges, detailed=True, answer=answer))


def _shares(totals):
    return (totals.counts + 1) / (totals.counts + 1).sum(axis=-1, keepdims=True)


def _with_variances(design, totals):
    """Where none are given, the family's own stand in."""
    if totals.variances.any():
        return totals
    spread = design.reward.variance(totals.means, totals.variances) * (totals.counts > 1)
    return replace(totals, variances=spread)
