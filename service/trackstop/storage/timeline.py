"""The newest records of what people did to an experiment, from each table that holds some."""

from typing import Any

from sqlalchemy import Select, Table, select

from trackstop.storage import tables
from trackstop.storage.queries import Queries
from trackstop.storage.rows import CheckpointRow, CorrectionRow, SummaryRow, TrialEventRow


class Recent:
    """Each method gives at most `limit` rows with a sequence below `before`, newest first."""

    def __init__(self, queries: Queries, experiment: int, before: int | None, limit: int) -> None:
        self._connection, self._experiment = queries.connection, experiment
        self._before, self._limit = before, limit

    def checkpoints(self, *, other_than: tuple[str, ...]) -> list[CheckpointRow]:
        table = tables.checkpoints
        query = self._newest(table).where(table.c.event.not_in(other_than))
        return [CheckpointRow(*row) for row in self._connection.execute(query)]

    def corrections(self) -> list[CorrectionRow]:
        query = self._newest(tables.corrections)
        return [CorrectionRow(*row) for row in self._connection.execute(query)]

    def summaries(self) -> list[tuple[SummaryRow, str | None]]:
        """Imports and syncs too, but not a sync's single periods. Each comes with the totals that
        its key had before, if any."""
        own, earlier = tables.summaries.c, tables.summaries.alias().c
        replaced = (
            select(earlier.totals)
            .where(*(earlier[name] == own[name] for name in ("experiment", "kind", "key")))
            .where(earlier.sequence < own.sequence)
            .order_by(earlier.sequence.desc())
            .limit(1)
        )
        query = self._newest(tables.summaries).add_columns(replaced.scalar_subquery())
        query = query.where(own.kind != "warehouse")
        return [(SummaryRow(*row[:-1]), row[-1]) for row in self._connection.execute(query)]

    def trial_events(self) -> list[TrialEventRow]:
        """Whole cohorts, closings, and the corrections of a trial's own facts about a patient."""
        own = tables.trial_events.c
        wanted = own.event.in_(("cohort", "backfill", "close", "join")) | (
            own.subject.is_not(None) & own.note.is_not(None)
        )
        query = self._newest(tables.trial_events).where(wanted)
        return [TrialEventRow(*row) for row in self._connection.execute(query)]

    def imports(self, sequences: list[int]) -> dict[int, str]:
        """The ids of those records that are imports."""
        own = tables.summaries.c
        query = select(own.sequence, own.key).where(
            own.experiment == self._experiment, own.kind == "import", own.sequence.in_(sequences)
        )
        return {row.sequence: row.key for row in self._connection.execute(query)}

    def _newest(self, table: Table) -> Select[*tuple[Any, ...]]:
        query = select(table).where(table.c.experiment == self._experiment)
        if self._before is not None:
            query = query.where(table.c.sequence < self._before)
        return query.order_by(table.c.sequence.desc()).limit(self._limit)
