"""Where a trial's own events name a patient: those that record a mended id."""

from collections.abc import Collection

from pydantic_core import to_json

from trackstop.kinds.trial.running.events import detail_of
from trackstop.storage.queries import Queries
from trackstop.storage.rows import TrialEventRow
from trackstop.storage.teams.erasure import holding


def renamings(queries: Queries, experiments: Collection[int], unit: str) -> list[TrialEventRow]:
    """The events that name this id, and all others that renamed the patient who has it now."""
    found = holding(queries, TrialEventRow, experiments, "detail", to_json(unit).decode())
    named = {row for row in found if row.event == "unit" and unit in detail_of(row).values()}
    for row in [row for row in named if detail_of(row)["unit"] == unit]:
        others = queries.rows(TrialEventRow, row.experiment, event="unit", subject=row.subject)
        if others[-1] == row:
            named.update(each for each in others if each.detail)
    return sorted(named, key=lambda row: row.sequence)
