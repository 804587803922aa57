"""Writes, gathered so that they go to the database together."""

from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import Connection, delete, insert, select, update

from trackstop.storage import tables
from trackstop.storage.dialects import Dialect, Insert
from trackstop.storage.errors import LockedError
from trackstop.storage.queries import Queries
from trackstop.storage.queries.experiments import OLDEST_MAIL
from trackstop.storage.rows import REPLACED, TABLES, ExperimentRow, Row, StateRow

# The last two fields of `Locked`.
_FLAGS = f"{OLDEST_MAIL} IS NOT NULL, (SELECT min(unit) FROM exclusions) IS NOT NULL"
# The largest first, so that most steps of a deletion take one or two statements.
_OWNED = sorted(
    (each for each in TABLES.values() if "experiment" in each.c and each is not tables.deletions),
    key=lambda table: table not in tables.PER_VISITOR,
)


class Locked(NamedTuple):
    key: int
    revision: int
    has_mail: bool
    has_exclusions: bool
    """Whether the server has any. It is read with the lock, which spares a query for each ask."""


def held_elsewhere(experiment_id: str) -> LockedError:
    return LockedError(f"another process holds the lock of the experiment {experiment_id}")


class Transaction(Queries):
    def __init__(
        self, connection: Connection, dialect: Dialect, *, is_cramped: bool = False
    ) -> None:
        super().__init__(connection, dialect)
        self.is_cramped = is_cramped
        """Whether the disk is full, so that it should write as little as it can."""
        self._buffer: defaultdict[type[Row], list[Row]] = defaultdict(list)

    def add(self, row: Row) -> None:
        """Add a record, or replace a derived row. A key may be given once between flushes."""
        self._buffer[type(row)].append(row)

    def remove(self, kind: type[Row], experiment: int, /, **equal: object) -> None:
        """Delete derived rows. Records are never removed."""
        self.flush()
        self.connection.execute(delete(REPLACED[kind]).filter_by(experiment=experiment, **equal))

    def flush(self) -> None:
        buffer, self._buffer = self._buffer, defaultdict(list)
        # A fixed order of tables keeps down the number of statements to prepare.
        inserts = [
            Insert(TABLES[kind], buffer[kind], kind in REPLACED)
            for kind in sorted(buffer, key=lambda kind: kind.__name__)
        ]
        if inserts:
            self.dialect.insert(self.connection, *inserts)

    def lock_name(self, name: str) -> None:
        """Keep others from making the same thing, which has no row to lock yet."""
        if not self.dialect.try_lock(self.connection, name):
            raise LockedError(f"another process is making the same {name}")

    def lock_each(self, ids: Collection[str]) -> dict[str, Locked | None]:
        """The experiments that exist among these ids; None for one that another process holds."""
        sql = f"SELECT id, key, revision, {_FLAGS} FROM {self.dialect.with_states(lock=True)}"
        rows = self._with_json(sql, list(ids))
        return {
            name: None if revision is None else Locked(key, revision, bool(mail), bool(excluded))
            for name, key, revision, mail, excluded in rows
        }

    def lock(self, experiment_id: str) -> Locked | None:
        """None if there is no such experiment."""
        found = self.lock_each([experiment_id])
        if not found:
            return None
        # The id may have passed to a new phase between its reading and the taking of the lock.
        locked, head = found[experiment_id], self.heads([experiment_id]).get(experiment_id)
        if locked is None or head is None or head.key != locked.key:
            raise held_elsewhere(experiment_id)
        return locked

    def create(self, row: ExperimentRow) -> ExperimentRow:
        """Insert an experiment, and return it with the key that it was given."""
        values = {name: value for name, value in row._asdict().items() if name != "key"}
        created = self.connection.execute(insert(tables.experiments).values(values))
        assert created.inserted_primary_key is not None
        return row._replace(key=created.inserted_primary_key[0])

    def relabel(self, row: ExperimentRow) -> None:
        labels = {name: getattr(row, name) for name in ("id", "name", "description", "search")}
        self.connection.execute(update(tables.experiments).filter_by(key=row.key).values(labels))

    def hide(self, key: int) -> None:
        """Delete a locked experiment as far as anyone can tell. `purge` removes its rows.

        Every read and write starts from the state, and no id can hold a space.
        """
        execute = self.connection.execute
        for table in (tables.states, tables.features, tables.layers):
            execute(delete(table).filter_by(experiment=key))
        execute(update(tables.experiments).filter_by(key=key).values(id=f"deleted {key}"))
        self.purge_later(key)

    def purge_later(self, key: int) -> None:
        """For a locked experiment that is deleted or archived, or is deleted after that."""
        self.connection.execute(delete(tables.deletions).filter_by(experiment=key))
        self.connection.execute(insert(tables.deletions).values(experiment=key))

    def purge(self, most: int, key: int | None = None) -> bool:
        """Remove some rows of this or any deleted or archived experiment. False if none waits."""
        if key is None:
            first = select(tables.deletions).limit(1).with_for_update(skip_locked=True)
            if (key := self.connection.scalar(first)) is None:
                return False
        is_archived = bool(self.rows(StateRow, key))
        for table in tables.ABOUT_UNITS if is_archived else _OWNED:
            most -= self.dialect.delete_some(self.connection, table, key, most)
            if not most:
                return True
        if is_archived:
            self.connection.execute(delete(tables.deletions).filter_by(experiment=key))
        else:
            self.connection.execute(delete(tables.experiments).filter_by(key=key))
        return True

    def forget_replies(self, now: int, limit: int) -> int:
        """Delete some expired answers, and say how many."""
        replies = tables.replies.c
        expired = replies.expires_at <= now
        some = select(replies.key).where(expired).limit(limit).with_for_update(skip_locked=True)
        query = delete(tables.replies).where(replies.key.in_(some), expired)
        return self.connection.execute(query).rowcount
