"""The links between ids, and the ids that are excluded."""

from collections.abc import Collection, Sequence

from sqlalchemy import delete, select

from trackstop.storage.dialects import Insert, names
from trackstop.storage.queries import Queries, starts_with
from trackstop.storage.traffic.tables import ExclusionRow, LinkRow, exclusions, links
from trackstop.storage.transaction import Transaction

_KEEP_THE_EARLIEST = (
    "ON CONFLICT (unit, other, scope) DO UPDATE SET at = excluded.at WHERE excluded.at < links.at"
)


def add_links(transaction: Transaction, rows: Sequence[LinkRow]) -> None:
    """No two of the rows may have the same key."""
    if rows:
        insert = Insert(links, sorted(rows), conflict=_KEEP_THE_EARLIEST)
        transaction.dialect.insert(transaction.connection, insert)


def links_of(queries: Queries, units: Collection[str], most: int) -> list[LinkRow]:
    """The links of those ids that have no more than so many."""
    beyond = f"SELECT 1 FROM links WHERE unit = wanted.value LIMIT 1 OFFSET {most:d}"
    ids = f"SELECT value FROM {queries.dialect.each} wanted WHERE ({beyond}) IS NULL"
    sql = f"SELECT {names(links)} FROM links WHERE unit {queries.dialect.within(ids)}"
    return [LinkRow._make(row) for row in queries.sql(sql, units)] if units else []


def unlink(transaction: Transaction, unit: str, prefix: str) -> None:
    """Delete an id's links within a scope."""
    own, execute = links.c, transaction.connection.execute
    in_scope = starts_with(own.scope, prefix)
    others = select(own.other).where(own.unit == unit, in_scope)
    execute(delete(links).where(own.unit.in_(others), own.other == unit, in_scope))
    execute(delete(links).where(own.unit == unit, in_scope))


def exclude(transaction: Transaction, rows: Sequence[ExclusionRow]) -> None:
    insert = Insert(exclusions, sorted(rows), conflict="ON CONFLICT DO NOTHING")
    transaction.dialect.insert(transaction.connection, insert)


def readmit(transaction: Transaction, unit: str, prefix: str) -> bool:
    """Delete an id's exclusions within a scope, and say whether it had any."""
    chosen = exclusions.c.unit == unit, starts_with(exclusions.c.scope, prefix)
    return transaction.connection.execute(delete(exclusions).where(*chosen)).rowcount > 0


def excluded(queries: Queries, units: Collection[str]) -> Sequence[tuple[str, str]]:
    """Those of these ids that are excluded, each with the scope of its exclusion."""
    sql = f"SELECT unit, scope FROM exclusions WHERE unit {queries.dialect.among}"
    return queries.sql(sql, units) if units else ()


def exclusions_after(queries: Queries, skip: int, limit: int) -> list[ExclusionRow]:
    """A page of those within the caller's scope."""
    query = select(exclusions).where(starts_with(exclusions.c.scope, queries.prefix))
    page = query.order_by(*exclusions.primary_key).offset(skip).limit(limit)
    return [ExclusionRow._make(row) for row in queries.connection.execute(page)]
