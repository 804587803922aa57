"""From an experiment's evidence to the sample that its model is given."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from trackstop.kinds.space.surrogate.failures import Failures
from trackstop.kinds.space.surrogate.fit import GROWTH, SHORTEST_PLAN, Evidence
from trackstop.kinds.space.surrogate.process import levels
from trackstop.kinds.space.surrogate.process.sample import Problem, Sample, tamed
from trackstop.kinds.space.surrogate.stops import copies, doubts
from trackstop.stats.numerics.arrays import Array

# From here on a whole plan is handed out between two fits, so each period has several points to
# compare, and a level for each costs little.
CROWD = SHORTEST_PLAN / GROWTH


class Prepared(NamedTuple):
    sample: Sample
    moved: bool = False
    """Whether the data have refuted a fixed level."""


def prepared(problem: Problem, evidence: Evidence, rows: Array) -> Prepared:
    """Under the model, an unworkable point counts as one reward as bad as the worst mean. Such
    points come last in the sample."""
    sample, moved = _of_outcomes(problem, evidence, rows)
    failing = rows[Failures(problem.space, evidence, rows).failing]
    if problem.model is None and (more := len(failing)):
        sample = replace(
            sample,
            rows=np.vstack([sample.rows, failing]),
            counts=np.append(sample.counts, np.ones(more)),
            values=np.append(sample.values, np.full(more, sample.values.min())),
            ratios=np.append(sample.ratios, np.ones(more)),
            shared=None if sample.shared is None else np.pad(sample.shared, ((0, more), (0, 0))),
        )
    return Prepared(sample, moved)


def _of_outcomes(problem: Problem, evidence: Evidence, rows: Array) -> Prepared:
    """Points are compared within periods once the level is seen to move. Under the model, those
    that a crowd was assigned are compared so in any case, since a slow drift can pass unseen."""
    seen, table = evidence.totals.counts > 0, evidence.table
    totals = whole = evidence.totals[seen]
    if problem.model is None:
        # While no repeats differ, those that may be copies are left out of the noise's estimate.
        estimated = problem.family.estimates_variance and not evidence.trusts_repeats
        if estimated and not copies.show_noise(totals, problem.epsilon) and np.ptp(totals.means):
            counts = totals.counts - copies.spare(totals, evidence.assigned[seen])
            totals = replace(totals, counts=counts)
        totals = tamed(totals, problem.sign)
    sample = Sample.of(problem, rows[seen], totals)
    variances = levels.noise_variances(sample)
    if table is None or variances is None or doubts.too_few_events(whole):
        return Prepared(sample)
    offsets = table.cells.means - evidence.totals.means[table.point]
    intact = (totals.counts == whole.counts) & (totals.means == whole.means)
    counts, excess = (
        table.dense(each)[:, seen] * intact
        for each in (table.cells.counts, table.cells.counts * offsets)
    )
    contrasts, assigned = levels.Contrasts.of(counts, excess), table.periods.assigned
    if len(contrasts.counts) < 2:
        return Prepared(sample)
    is_crowd = problem.model is None and counts[assigned].sum() >= CROWD
    needs_test = not is_crowd or counts[~assigned].any()
    moved = needs_test and levels.has_moved(contrasts, variances)
    if not (moved or is_crowd):
        return Prepared(sample)
    if not moved:
        # Whoever chose their own points may have run one at a time, so those share one level.
        pooled = (np.vstack([e[~assigned].sum(axis=0), e[assigned]]) for e in (counts, excess))
        contrasts = levels.Contrasts.of(*pooled)
    return Prepared(levels.levelled(problem, sample, totals, contrasts), moved)
