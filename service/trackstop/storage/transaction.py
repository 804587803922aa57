"""Writes, gathered so that they go to the database together."""

from collections import defaultdict

from sqlalchemy import Connection, delete, insert, select, update

from trackstop.storage import tables
from trackstop.storage.dialects import Dialect, Insert
from trackstop.storage.queries import Head, Queries
from trackstop.storage.rows import REPLACED, TABLES, ExperimentRow, Row


class Transaction(Queries):
    def __init__(self, connection: Connection, dialect: Dialect) -> None:
        super().__init__(connection, dialect)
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

    def lock_everything(self) -> None:
        self.dialect.lock_everything(self.connection)

    def lock_name(self, name: str) -> None:
        """Keep others from making the same thing, which has no row to lock yet."""
        self.lock_everything()

    def lock(self, experiment_id: str) -> Head | None:
        return self.heads([experiment_id], lock=True).get(experiment_id)

    def create(self, row: ExperimentRow) -> ExperimentRow:
        """Insert an experiment, and return it with the key that it was given."""
        values = {name: value for name, value in row._asdict().items() if name != "key"}
        created = self.connection.execute(insert(tables.experiments).values(values))
        assert created.inserted_primary_key is not None
        return row._replace(key=created.inserted_primary_key[0])

    def relabel(self, row: ExperimentRow) -> None:
        labels = {"name": row.name, "description": row.description, "search": row.search}
        self.connection.execute(update(tables.experiments).filter_by(key=row.key).values(labels))

    def delete(self, key: int) -> None:
        """Delete an experiment, whose state must be locked, with all that belongs to it."""
        for table in tables.PER_VISITOR:
            self.connection.execute(delete(table).filter_by(experiment=key))
        self.connection.execute(delete(tables.experiments).filter_by(key=key))

    def forget_replies(self, now: int, limit: int) -> int:
        """Delete some expired answers, and say how many."""
        replies = tables.replies.c
        expired = replies.expires_at <= now
        some = select(replies.key).where(expired).limit(limit).with_for_update(skip_locked=True)
        query = delete(tables.replies).where(replies.key.in_(some), expired)
        return self.connection.execute(query).rowcount
