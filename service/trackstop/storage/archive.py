"""What is left of an archived experiment."""

from sqlalchemy import Table, delete, func, select

from trackstop.storage import tables
from trackstop.storage.queries import Queries
from trackstop.storage.traffic.tables import inbox, listeners
from trackstop.storage.transaction import Transaction

# The records that make up the timeline.
_KEPT = (tables.rounds, tables.summaries, tables.corrections, tables.checkpoints)


def stop_listening(transaction: Transaction, key: int) -> None:
    """No event is then kept for its sake."""
    transaction.connection.execute(delete(listeners).filter_by(experiment=key))


def discard_mail(transaction: Transaction, key: int) -> None:
    transaction.connection.execute(delete(inbox).filter_by(experiment=key))


def count_kept_records(queries: Queries, key: int) -> int:
    queries.flush()
    counts = (select(func.count()).select_from(table).filter_by(experiment=key) for table in _KEPT)
    return sum(queries.connection.scalar(count) or 0 for count in counts)


def has_units(queries: Queries, key: int) -> bool:
    """Answers to idempotency keys are left out, since a later ask may add one."""
    return any(_has_row(queries, table, key) for table in (*tables.PER_VISITOR, tables.asides))


def is_being_purged(queries: Queries, key: int) -> bool:
    return _has_row(queries, tables.deletions, key)


def _has_row(queries: Queries, table: Table, key: int) -> bool:
    query = select(table.c.experiment).filter_by(experiment=key).limit(1)
    return queries.connection.scalar(query) is not None
