"""Which experiments a message concerns, and handing it to them."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from sqlalchemy import ColumnElement, func, or_, select

from trackstop.storage import tables
from trackstop.storage.dialects import names
from trackstop.storage.queries import Queries, starts_with
from trackstop.storage.traffic.tables import InboxRow, inbox, listeners
from trackstop.storage.transaction import Transaction

LISTENS_AFTER_THE_STOP = 30 * 86_400 * 10**6
"""Late events can withdraw a stop, so its experiment listens this long after its last change."""


class Listener(NamedTuple):
    key: int
    id: str
    event: str
    grace: int


def keys_of(queries: Queries, ids: Collection[str]) -> dict[str, int]:
    """The experiments that exist among these ids."""
    sql = f"SELECT id, key FROM {queries.dialect.with_states(lock=False)}"
    return dict(map(tuple, queries.sql(sql, ids))) if ids else {}


def listening(
    queries: Queries, prefix: str, now: int, *, shorter_grace_than: int = 2**62
) -> list[Listener]:
    own, experiments = listeners.c, tables.experiments.c
    query = (
        select(own.experiment, experiments.id, own.event, own.grace)
        .join_from(listeners, tables.experiments)
        .join(tables.states)
        .where(own.grace < shorter_grace_than, starts_with(experiments.id, prefix))
        .where(_is_listening(now))
    )
    return [Listener(*row) for row in queries.connection.execute(query)]


def designs_within(queries: Queries, prefix: str) -> Iterator[tuple[int, str]]:
    """The key and the design of every experiment in a scope."""
    own = tables.experiments.c
    query = select(own.key, own.design).join(tables.states).where(starts_with(own.id, prefix))
    return ((key, design) for key, design in queries.connection.execute(query).all())


def needed_since(queries: Queries, now: int) -> int:
    """The earliest time at which a message may have come that some open window still needs."""
    due_at = tables.states.c.due_at
    query = select(func.max(listeners.c.reach), func.min(due_at)).join_from(
        listeners, tables.states, listeners.c.experiment == tables.states.c.experiment
    )
    reach, due = queries.connection.execute(query.where(_is_listening(now))).one()
    oldest_mail = queries.connection.scalar(select(func.min(inbox.c.received_at)))
    return int(min(now, due or now, oldest_mail or now) - (reach or 0))


def _is_listening(now: int) -> ColumnElement[bool]:
    state = tables.states.c
    is_recent = state.saved_at > now - LISTENS_AFTER_THE_STOP
    return or_(state.state != "stopped", state.due_at.is_not(None), is_recent)


def take(transaction: Transaction, experiment: int, items: int) -> list[InboxRow]:
    """Remove and give the oldest rows of an experiment that this transaction has locked, until
    they hold so many items."""
    oldest = "SELECT received_at, token, size FROM inbox WHERE experiment = ? ORDER BY 1, 2 LIMIT ?"
    earlier = "sum(size) OVER (ORDER BY received_at, token) - size AS earlier"
    counted = f"SELECT received_at, token, {earlier} FROM ({oldest}) oldest"
    enough = f"SELECT received_at, token FROM ({counted}) counted WHERE earlier < ?"
    sql = (
        f"DELETE FROM inbox WHERE experiment = ? AND (received_at, token) IN ({enough})"
        f" RETURNING {names(inbox)}"
    )
    return sorted(map(InboxRow._make, transaction.sql(sql, experiment, experiment, items, items)))
