"""Checks a comparison's stored decision by taking its look again."""

import math
from collections.abc import Iterator

from trackstop.experiments.experiment.experiment import Experiment
from trackstop.experiments.records.designs import answered
from trackstop.experiments.schemas.replies import Decision
from trackstop.kinds.comparison import snapshot
from trackstop.kinds.comparison.examination import examine
from trackstop.kinds.comparison.table import table_for_look
from trackstop.storage.rows import MemoryRow, StateRow

_FIELDS: tuple[str, ...] = "recommendation", "selected", "harmful", "statistic", "guarantee", "held"
# Another processor or version of numpy may round differently.
TOLERANCE = 1e-6


def differences(experiment: Experiment, state: StateRow) -> Iterator[str]:
    """For a comparison whose table agrees with its records."""
    ledger, progress, stop = experiment.ledger, experiment.progress, experiment.progress.stop
    stored = Decision.model_validate_json(state.decision).model_dump()
    for name, value in experiment.decision.model_dump().items():
        if stored[name] != value:
            yield f"the decision's {name} is stored as {stored[name]!r}, but should be {value!r}"
    table, text, fields = table_for_look(ledger), experiment.design_text, _FIELDS
    if stop is not None:
        rows = experiment.store.queries.rows(MemoryRow, experiment.key, name=snapshot.NAME)
        if stop.reason == "manual" or not rows:
            # No look made this stop, or the release that made it kept no table.
            return
        table, answers = snapshot.from_text(rows[0].value)
        # A review may since have restated the figures and the label, but never the answer.
        text, fields = answered(experiment.row.design, answers), _FIELDS[:3]
    elif progress.looks.stale:
        return
    again = examine(text, table, ledger.pending_by_arm(), None)
    if again.confident != (stop is not None and stop.reason == "confident"):
        yield "the stored decision and its table differ on whether the stop is confident"
    for name in fields:
        was, now = getattr(progress.finding, name), getattr(again.finding, name)
        close = (
            isinstance(was, float)
            and isinstance(now, float)
            and math.isclose(was, now, rel_tol=TOLERANCE, abs_tol=TOLERANCE)
        )
        if was != now and not close:
            yield f"the finding's {name} is stored as {was!r}, but its table gives {now!r}"
