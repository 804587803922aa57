"""What the experiment has cost so far, in rewards that its units did not earn."""

from dataclasses import replace

import numpy as np

from trackstop.design.model import Design
from trackstop.experiments.schemas.estimates import Cost
from trackstop.kinds.comparison.evidence.judge import Judge
from trackstop.kinds.comparison.reporting.adjusted import adjusted
from trackstop.stats.data.table import Table
from trackstop.stats.goals.base import Comparison
from trackstop.stats.numerics.arrays import Array, quiet


@quiet
def cost_of(design: Design, table: Table, out: Array) -> Cost | None:
    """From each arm's adjusted difference from the leader. The arms that are `out` cannot lead."""
    goal, counts = design.goal, table.measures[0].totals.counts[0]
    seen = counts > 0
    if not isinstance(goal, Comparison) or seen.sum() < 2 or not (seen & ~out[0]).any():
        return None
    # The units of a disabled arm are no evidence, but they were served all the same.
    judge = Judge(design, replace(table, disabled=np.zeros_like(out)), table.measures[0])
    leader = int(goal.scores(judge.scales.estimates, out).argmax())
    shortfalls = -goal.sign * adjusted(judge, leader).difference[seen]
    return Cost(
        leader=design.names[leader],
        against_leader=counts[seen] @ shortfalls + 0.0,
        against_equal_split=(counts[seen] - counts[seen].mean()) @ shortfalls + 0.0,
    )
