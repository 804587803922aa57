"""The assignments whose windows close next, and which of them need a closer look."""

from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import update

from trackstop.storage import tables
from trackstop.storage.queries import Queries
from trackstop.storage.rows import AssignmentRow
from trackstop.storage.transaction import Transaction

_AFTER = "experiment = ? AND (at, sequence) > (CAST(? AS BIGINT), CAST(? AS BIGINT))"
_IN_ORDER = "ORDER BY experiment, at, sequence"


def due(
    queries: Queries,
    experiment: int,
    marks: tuple[tuple[int, int], tuple[int, int]],
    limit: int,
    records: Collection[str],
    events: Collection[str],
) -> Sequence[Any]:
    """The assignments after one mark and up to another, in order of time.

    Each row has the time, the sequence number and whether the unit may have anything of its own:
    a row in one of the tables named in `records`, one of these `events`, or a link. Then come the
    columns that units must share to be counted together.
    """
    about = "WHERE experiment = found.experiment AND subject = found.sequence"
    sources = [f"{table} {about}" for table in records]
    if events:
        sources.append(f"messages WHERE unit = found.unit AND name {queries.dialect.among}")
        sources.append("links WHERE unit = found.unit")
    has_own = " OR ".join(f"(SELECT 1 FROM {source} LIMIT 1) IS NOT NULL" for source in sources)
    sql = (
        f"SELECT at, sequence, {has_own}, arm, round, covariate, segments FROM assignments found"
        f" WHERE {_AFTER} AND (at, sequence) <= (CAST(? AS BIGINT), CAST(? AS BIGINT))"
        f" {_IN_ORDER} LIMIT ?"
    )
    return queries.sql(sql, *([events] if events else []), experiment, *marks[0], *marks[1], limit)


def next_time(queries: Queries, experiment: int, mark: tuple[int, int]) -> int | None:
    """When the first assignment after a mark was made."""
    sql = f"SELECT at FROM assignments WHERE {_AFTER} {_IN_ORDER} LIMIT 1"
    return next((int(row[0]) for row in queries.sql(sql, experiment, *mark)), None)


def restate(transaction: Transaction, old: AssignmentRow, new: AssignmentRow) -> None:
    """Change an assignment, of which nothing has counted yet, to what the stream now shows."""
    transaction.flush()
    execute, own = transaction.connection.execute, {"experiment": old.experiment}
    changes = {name: value for name, value in new._asdict().items() if value != getattr(old, name)}
    execute(update(tables.assignments).filter_by(sequence=old.sequence, **own).values(changes))
    for posts in (tables.observations, tables.events) if "arm" in changes else ():
        execute(update(posts).filter_by(subject=old.sequence, **own).values(arm=new.arm))
