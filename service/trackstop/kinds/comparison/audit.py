"""Checks a comparison's stored decision by taking its look again."""

import math
from collections.abc import Iterable, Iterator

from trackstop.experiments.experiment.experiment import Experiment
from trackstop.experiments.ledger.progress import Finding
from trackstop.experiments.records.designs import answered
from trackstop.experiments.schemas.replies import Decision
from trackstop.kinds.comparison import snapshot
from trackstop.kinds.comparison.examination import examine
from trackstop.kinds.comparison.table import table_for_look
from trackstop.stats.data.table import Table
from trackstop.storage.rows import MemoryRow, StateRow

_ANSWER = "recommendation", "selected", "harmful"
# After the stop, a review may have restated these. It never changes the answer.
_FIGURES = "statistic", "guarantee", "held"
# Another processor or version of numpy may round differently.
TOLERANCE = 1e-6


def differences(experiment: Experiment, state: StateRow) -> Iterator[str]:
    """For a comparison whose table agrees with its records."""
    yield from decision_differences(experiment, state)
    if (seen := last_seen(experiment)) is None:
        return
    stop, again = experiment.progress.stop, examine(*seen, experiment.ledger.pending_by_arm(), None)
    if again.confident != (stop is not None and stop.reason == "confident"):
        yield "the stored decision and its table differ on whether the stop is confident"
    fields = _ANSWER if stop else (*_ANSWER, *_FIGURES)
    yield from finding_differences(experiment.progress.finding, again.finding, fields)


def decision_differences(experiment: Experiment, state: StateRow) -> Iterator[str]:
    """How the decision that readers are given differs from what the stored finding says."""
    stored = Decision.model_validate_json(state.decision).model_dump()
    for name, value in experiment.decision.model_dump().items():
        if stored[name] != value:
            yield f"the decision's {name} is stored as {stored[name]!r}, but should be {value!r}"


def last_seen(experiment: Experiment) -> tuple[str, Table] | None:
    """The design and the table from which the finding was made, or None if they are not known."""
    progress = experiment.progress
    if progress.stop is None:
        table = table_for_look(experiment.ledger)
        return None if progress.looks.stale else (experiment.design_text, table)
    rows = experiment.store.queries.rows(MemoryRow, experiment.key, name=snapshot.NAME)
    if progress.stop.reason == "manual" or not rows:
        # No look made this stop, or the release that made it kept no table.
        return None
    table, answers = snapshot.from_text(rows[0].value)
    return answered(experiment.row.design, answers), table


def finding_differences(stored: Finding, again: Finding, fields: Iterable[str]) -> Iterator[str]:
    for name in fields:
        was, now = getattr(stored, name), getattr(again, name)
        close = (
            isinstance(was, float)
            and isinstance(now, float)
            and math.isclose(was, now, rel_tol=TOLERANCE, abs_tol=TOLERANCE)
        )
        if was != now and not close:
            yield f"the finding's {name} is stored as {was!r}, but its table gives {now!r}"
