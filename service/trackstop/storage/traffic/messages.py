"""Storing, finding and forgetting the stream's messages."""

from collections.abc import Collection, Sequence

from sqlalchemy import Column, MetaData, Table, delete, func, literal_column, select

from trackstop.storage.dialects import Insert, names
from trackstop.storage.queries import Queries
from trackstop.storage.tables import states
from trackstop.storage.traffic.tables import MessageRow, messages
from trackstop.storage.transaction import Transaction

# The database numbers the messages.
_UNNUMBERED = Table(
    messages.name, MetaData(), *(Column(each.name, each.type) for each in [*messages.c][1:])
)
# Only a query that holds this condition as text can use the index of names.
_IS_TRACKED = messages.c.type == literal_column("'track'")


def add(transaction: Transaction, rows: Sequence[MessageRow]) -> None:
    """A message that is stored already is left as it is."""
    # Replicas that insert in one order cannot deadlock, and the index is written in order too.
    ordered = sorted(rows, key=lambda row: (row.unit, row.name, row.id, row.type, row.scope))
    insert = Insert(_UNNUMBERED, [row[1:] for row in ordered], conflict="ON CONFLICT DO NOTHING")
    transaction.dialect.insert(transaction.connection, insert)


def bearing(
    queries: Queries,
    units: Collection[str],
    logins: Collection[str],
    events: Collection[str],
    period: tuple[int, int],
) -> list[MessageRow]:
    """The events of this period that have one of the `units` as their first id, or one of the
    `logins` as their second."""
    among, found = queries.dialect.among, {}
    for column, ids in (("unit", units), ("login", logins)):
        sql = (
            f"SELECT {names(messages)} FROM messages WHERE {column} {among}"
            f" AND {column} IS NOT NULL AND name {among} AND at BETWEEN ? AND ?"
        )
        for row in queries.sql(sql, ids, events, *period) if ids else ():
            found[row[0]] = MessageRow._make(row)
    return list(found.values())


def tracked_after(queries: Queries, event: str, number: int, limit: int) -> list[MessageRow]:
    own = messages.c
    query = select(messages).where(_IS_TRACKED, own.name == event, own.number > number)
    rows = queries.connection.execute(query.order_by(own.name, own.number).limit(limit))
    return [MessageRow._make(row) for row in rows]


def latest_tracked(queries: Queries, event: str, limit: int) -> list[MessageRow]:
    own = messages.c
    query = select(messages).where(_IS_TRACKED, own.name == event)
    backwards = query.order_by(own.name.desc(), own.number.desc())
    return [MessageRow._make(row) for row in queries.connection.execute(backwards.limit(limit))]


def name_after(queries: Queries, name: str) -> str | None:
    """The next name of an event, in the database's order."""
    query = select(func.min(messages.c.name)).where(_IS_TRACKED, messages.c.name > name)
    found: str | None = queries.connection.scalar(query)
    return found


def last_number(queries: Queries) -> int:
    return queries.connection.scalar(select(func.max(messages.c.number))) or 0


def last_heard(queries: Queries) -> int:
    """When the database last took a message or a change to an experiment."""
    saved = queries.connection.scalar(select(func.max(states.c.saved_at))) or 0
    return max([saved, *(row.received_at for row in latest(queries, 2**62, 1))])


def latest(queries: Queries, before: int, limit: int) -> list[MessageRow]:
    query = select(messages).where(messages.c.number < before)
    rows = queries.connection.execute(query.order_by(messages.c.number.desc()).limit(limit))
    return [MessageRow._make(row) for row in rows]


def of_unit(queries: Queries, unit: str) -> list[MessageRow]:
    own, execute = messages.c, queries.connection.execute
    found = (execute(select(messages).where(column == unit)) for column in (own.unit, own.login))
    return [MessageRow._make(row) for rows in found for row in rows]


def remove(transaction: Transaction, numbers: Sequence[int]) -> None:
    for start in range(0, len(numbers), 1000):
        chosen = messages.c.number.in_(numbers[start : start + 1000])
        transaction.connection.execute(delete(messages).where(chosen))


def forget(transaction: Transaction, before: int, limit: int) -> int:
    """Delete those of the oldest messages that were received before this time, and say how many."""
    own = messages.c
    oldest = select(own.number, own.received_at).order_by(own.number).limit(limit)
    old = [number for number, at in transaction.connection.execute(oldest) if at < before]
    remove(transaction, old)
    return len(old)
