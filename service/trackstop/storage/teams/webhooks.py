"""Webhooks, and the deliveries that wait for them."""

from typing import Any

from sqlalchemy import ColumnElement, and_, delete, exists, func, select, tuple_, update

from trackstop.storage import tables
from trackstop.storage.queries import Queries, starts_with
from trackstop.storage.rows import DeliveryRow, WebhookRow
from trackstop.storage.transaction import Transaction

_HOOKS, _DELIVERIES = tables.webhooks, tables.deliveries


def listed(queries: Queries, prefix: str = "", **equal: object) -> list[WebhookRow]:
    """Those whose own prefix starts with this one, oldest first."""
    query = select(_HOOKS).filter_by(**equal).where(starts_with(_HOOKS.c.prefix, prefix))
    rows = queries.connection.execute(query.order_by(_HOOKS.c.created_at, _HOOKS.c.id))
    return [WebhookRow(*row) for row in rows]


def locked(transaction: Transaction, webhook: str) -> WebhookRow | None:
    """The webhook, which no other process can change until the commit."""
    query = select(_HOOKS).filter_by(id=webhook).with_for_update()
    row = transaction.connection.execute(query).first()
    return None if row is None else WebhookRow(*row)


def save(transaction: Transaction, row: WebhookRow) -> None:
    """Replace a webhook that this transaction has locked."""
    transaction.connection.execute(update(_HOOKS).filter_by(id=row.id).values(row._asdict()))


def remove(transaction: Transaction, webhook: str) -> None:
    """Its deliveries can no longer be found, and go when they are old."""
    transaction.connection.execute(delete(_HOOKS).filter_by(id=webhook))


def deliveries(queries: Queries, webhook: WebhookRow, skip: int, limit: int) -> list[DeliveryRow]:
    """The newest first."""
    query = select(_DELIVERIES).where(_belongs_to(webhook)).offset(skip).limit(limit)
    backwards = (column.desc() for column in _DELIVERIES.primary_key)
    return [DeliveryRow(*row) for row in queries.connection.execute(query.order_by(*backwards))]


def with_work(queries: Queries, now: int) -> list[WebhookRow]:
    due = exists().where(_belongs_to(_HOOKS.c), _DELIVERIES.c.due_at <= now)
    free = _HOOKS.c.disabled | (func.coalesce(_HOOKS.c.paused_until, 0) <= now)
    return [WebhookRow(*row) for row in queries.connection.execute(select(_HOOKS).where(free, due))]


def pending(queries: Queries, webhook: WebhookRow, event: str) -> DeliveryRow | None:
    """A delivery of this event that still waits, if there is one."""
    query = select(_DELIVERIES).filter_by(event=event).where(_waits_for(webhook)).limit(1)
    row = queries.connection.execute(query).first()
    return None if row is None else DeliveryRow(*row)


def fail_pending(transaction: Transaction, webhook: WebhookRow, error: str) -> None:
    query = update(_DELIVERIES).where(_waits_for(webhook))
    transaction.connection.execute(query.values(state="failed", due_at=None, error=error))


def next_due(transaction: Transaction, webhook: WebhookRow, now: int) -> DeliveryRow | None:
    """Locked, so that no other process takes the same one."""
    query = select(_DELIVERIES).where(_belongs_to(webhook), _DELIVERIES.c.due_at <= now)
    query = query.order_by(_DELIVERIES.c.due_at).limit(1).with_for_update(skip_locked=True)
    row = transaction.connection.execute(query).first()
    return None if row is None else DeliveryRow(*row)


def change(transaction: Transaction, row: DeliveryRow, **values: object) -> None:
    """Nothing changes if another attempt has begun since the row was read."""
    same = {"webhook": row.webhook, "at": row.at, "id": row.id, "attempts": row.attempts}
    transaction.connection.execute(update(_DELIVERIES).filter_by(**same).values(values))


def forget(transaction: Transaction, before: int, limit: int) -> int:
    """Delete some old deliveries that nothing waits for, and say how many."""
    key, wanted = _DELIVERIES.primary_key, exists().where(_belongs_to(_HOOKS.c))
    some = select(*key).where(_DELIVERIES.c.at < before, _DELIVERIES.c.due_at.is_(None) | ~wanted)
    some = some.limit(limit).with_for_update(skip_locked=True, of=_DELIVERIES)
    return transaction.connection.execute(
        delete(_DELIVERIES).where(tuple_(*key).in_(some))
    ).rowcount


def _waits_for(webhook: WebhookRow) -> ColumnElement[bool]:
    return and_(_belongs_to(webhook), _DELIVERIES.c.due_at.is_not(None))


def _belongs_to(webhook: Any) -> ColumnElement[bool]:
    """An idempotency key can bring a deleted webhook's id back, but not its deliveries."""
    own = _DELIVERIES.c
    return and_(own.webhook == webhook.id, own.at >= webhook.created_at)
