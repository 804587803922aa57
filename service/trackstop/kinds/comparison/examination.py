"""One look at a running comparison, with everything that the service takes from it.

It is a pure function of picklable arguments, so that another process can do it for a large table.
"""

from dataclasses import dataclass

import numpy as np

from trackstop.experiments.ledger.progress import Finding
from trackstop.experiments.records.designs import stored_design
from trackstop.kinds.comparison.allocation.open_windows import OpenWindows
from trackstop.kinds.comparison.allocation.rounds import Opening, opening
from trackstop.kinds.comparison.allocation.weights import needs_of
from trackstop.kinds.comparison.look import judges_of, look_with
from trackstop.kinds.comparison.reporting.finding import finding_of
from trackstop.kinds.comparison.review import Support, support_of
from trackstop.kinds.comparison.schedule import next_look
from trackstop.stats.data.table import Table
from trackstop.stats.numerics.arrays import Array, quiet


@dataclass(frozen=True)
class Examination:
    finding: Finding
    confident: bool
    next_look: int
    """The observations at which to look again."""
    active: Array
    """The arms that should get traffic, shaped (arms,)."""
    opening: Opening | None
    """The next round, if one was asked for."""
    support: Support | None
    """If it is confident: the evidence against which later data are measured."""


@quiet
def examine(
    design_text: str,
    table: Table,
    pending: Array,
    round_size: float | None,
    windows: OpenWindows | None = None,
) -> Examination:
    """With a `round_size`, it also works out a round for that many units. Only that round's
    weights may depend on the open `windows`."""
    design = stored_design(design_text)
    judges = judges_of(design, table)
    look = look_with(judges, detailed=True)
    needs, confident = needs_of(design, look), bool(look.confident[0])
    observations = table.measures[0].totals.counts.sum(axis=1)
    return Examination(
        finding_of(judges, look),
        confident,
        int(next_look(design, look, observations)[0]),
        needs.active[0],
        None
        if round_size is None
        else opening(design, table, look, needs, pending, np.array([round_size]), windows),
        support_of(design, table, look.reward.answer, look.harmful) if confident else None,
    )
