"""Finding experiments: by their ids, for a list, or because work is waiting for them."""

from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import ColumnElement, Select, func, select

from trackstop.storage import tables
from trackstop.storage.dialects import names
from trackstop.storage.phases import is_current
from trackstop.storage.queries.tables import TableReads
from trackstop.storage.rows import ExperimentRow, ReplyRow
from trackstop.storage.traffic.tables import inbox

OLDEST_MAIL = "(SELECT min(received_at) FROM inbox WHERE inbox.experiment = key)"
_ID, _STATES = tables.experiments.c.id, tables.states.c
# The experiments that have not been deleted.
_IDS = select(_ID).join(tables.states)


class Head(NamedTuple):
    key: int
    revision: int
    decision: str
    stale: bool
    mail_since: int | None
    """When the oldest row of its inbox was received, if there is any."""


class Listed(NamedTuple):
    key: int
    id: str
    name: str | None
    description: str | None
    created_at: int
    decision: str
    progress: str


class ExperimentReads(TableReads):
    def heads(self, ids: Collection[str]) -> dict[str, Head]:
        """The experiments that exist among these ids."""
        source = self.dialect.with_states(lock=False)
        sql = f"SELECT id, key, revision, decision, stale, {OLDEST_MAIL} FROM {source}"
        rows = self._with_json(sql, list(ids))
        return {row[0]: Head(*row[1:]) for row in rows}

    def experiment(self, key: int) -> ExperimentRow:
        table = tables.experiments
        return ExperimentRow(*self._run(select(table).where(table.c.key == key))[0])

    def experiments(
        self,
        *,
        state: str | None,
        search: str | None,
        before: int | None,
        limit: int | None,
        every_phase: bool = False,
    ) -> list[Listed]:
        """The newest first."""
        listed, states = tables.experiments.c, tables.states.c
        query = select(
            *(listed[name] for name in Listed._fields[:-2]), states.decision, states.progress
        )
        query = query.join_from(tables.experiments, tables.states)
        if not every_phase:
            query = query.where(is_current())
        if self.prefix:
            query = query.where(starts_with(listed.id, self.prefix))
        if state:
            query = query.where(states.state == state)
        if search:
            query = query.where(listed.search.contains(search, autoescape=True))
        if before is not None:
            query = query.where(listed.key < before)
        return [Listed(*row) for row in self._run(query.order_by(listed.key.desc()).limit(limit))]

    def due(self, now: int, limit: int) -> list[str]:
        """The experiments in which a window has closed, an assignment has expired, a look is due
        or the inbox has mail."""
        timed = self._ids(_IDS.where(_STATES.due_at <= now).order_by(_STATES.due_at).limit(limit))
        return list(dict.fromkeys([*timed, *self._with_mail("")[:limit]]))

    def stale(self) -> list[str]:
        """The experiments within the scope that have mail, or outcomes which no look has seen."""
        # Every stale experiment has a due time, and that column has an index.
        unseen = _IDS.where(
            _STATES.due_at.is_not(None), _STATES.stale, starts_with(_ID, self.prefix)
        )
        return list(dict.fromkeys([*self._ids(unseen), *self._with_mail(self.prefix)]))

    def saved_after(self, moment: int) -> list[str]:
        """The experiments that were last written when the clock showed a later time than this."""
        return self._ids(_IDS.where(_STATES.saved_at > moment))

    def unbuilt(self) -> list[int]:
        """The experiments whose totals a migration has left to be rebuilt from their records."""
        query = select(_STATES.experiment).where(_STATES.saved_at.is_(None))
        return [key for (key,) in self._run(query)]

    def deletion_is_waiting(self) -> bool:
        return bool(self._run(select(tables.deletions).limit(1)))

    def replies(self, keys: Collection[str], now: int) -> dict[str, ReplyRow]:
        """The answers that are kept under these idempotency keys.

        A deleted experiment's remain for a while, and must not answer for a new one with its id.
        """
        sql = (
            f"SELECT {names(tables.replies)} FROM replies WHERE key {self.dialect.among} AND"
            " (SELECT 1 FROM states WHERE states.experiment = replies.experiment) IS NOT NULL"
        )
        found = (ReplyRow(*row) for row in self._with_json(sql, list(keys)))
        return {row.key: row for row in found if row.expires_at > now}

    def _with_mail(self, prefix: str) -> list[str]:
        """The one that has waited longest comes first."""
        query = select(_ID).join(inbox).join(tables.states).where(starts_with(_ID, prefix))
        return self._ids(query.group_by(_ID).order_by(func.min(inbox.c.received_at)))

    def _ids(self, query: Select[str]) -> list[str]:
        return [name for (name,) in self._run(query)]


def starts_with(column: ColumnElement[str], prefix: str) -> ColumnElement[bool]:
    """LIKE would ignore case on SQLite."""
    return func.substr(column, 1, len(prefix)) == prefix
