"""Stored API keys."""

from collections.abc import Collection

from sqlalchemy import delete, select

from trackstop.storage import tables
from trackstop.storage.queries import Queries, starts_with
from trackstop.storage.rows import KeyRow
from trackstop.storage.transaction import Transaction

_KEYS = tables.api_keys


def by_digest(queries: Queries, digests: Collection[str]) -> dict[str, KeyRow]:
    query = select(_KEYS).where(_KEYS.c.digest.in_(digests))
    return {row.digest: KeyRow(*row) for row in queries.connection.execute(query)}


def named(queries: Queries, name: str) -> KeyRow | None:
    row = queries.connection.execute(select(_KEYS).filter_by(name=name)).first()
    return None if row is None else KeyRow(*row)


def listed(queries: Queries, skip: int, limit: int) -> list[KeyRow]:
    """Those within the scope, oldest first."""
    query = select(_KEYS).where(starts_with(_KEYS.c.prefix, queries.prefix))
    query = query.order_by(_KEYS.c.created_at, _KEYS.c.name).offset(skip).limit(limit)
    return [KeyRow(*row) for row in queries.connection.execute(query)]


def team_of(queries: Queries, name: str) -> str | None:
    """The widest team that covers an experiment's id or a prefix."""
    beginnings = [name[:length] for length in range(1, len(name) + 1)]
    query = select(_KEYS.c.team).where(_KEYS.c.team.in_(beginnings)).distinct()
    return min(queries.connection.scalars(query), key=len, default=None)


def remove(transaction: Transaction, name: str) -> None:
    transaction.connection.execute(delete(_KEYS).filter_by(name=name))
