"""What an admin can do with webhooks: make, list, test, enable, rotate and delete them."""

import re
import secrets
from dataclasses import dataclass
from typing import Any, cast

from pydantic_core import from_json, to_json

from trackstop.experiments.commands.base import Idempotency, Job, Reply
from trackstop.experiments.commands.idempotency import KEPT_FOR, key_reused
from trackstop.experiments.queries.paging import Paging, page_of
from trackstop.experiments.records.store import Store
from trackstop.experiments.schemas.clock import SECOND, as_datetime, optional_datetime
from trackstop.experiments.schemas.errors import ConflictError, NotFoundError
from trackstop.experiments.schemas.replies import Page
from trackstop.experiments.schemas.teams import (
    CreatedWebhook,
    Delivery,
    DeliveryState,
    NewWebhook,
    Webhook,
)
from trackstop.storage.queries import Queries
from trackstop.storage.rows import DeliveryRow, WebhookRow
from trackstop.storage.teams import webhooks
from trackstop.teams import webhook_secrets
from trackstop.teams.deliveries import TEST_EVENT
from trackstop.teams.principal import Principal
from trackstop.teams.webhook_health import afresh, health_of

MOST_WEBHOOKS = 500
# So that one team cannot take every place.
MOST_OF_A_TEAM = 25
_ID = re.compile(r"wh_[0-9a-f]+")


@dataclass
class CreateWebhook(Job):
    """An idempotency key decides the id, so a retry finds the webhook that it made."""

    new: NewWebhook
    caller: Principal
    idempotency: Idempotency | None

    def run(self, store: Store) -> Reply:
        new, caller = self.new, self.caller
        store.transaction.lock_name("webhooks")
        existing = {row.id: row for row in webhooks.listed(store.queries)}
        wanted = new.url, to_json(sorted(set(new.events))).decode(), new.prefix or caller.prefix
        identifier = self.idempotency and f"wh_{self.idempotency.key[:16]}"
        if (
            earlier := existing.get(identifier or "")
        ) and store.now < earlier.created_at + KEPT_FOR:
            if (earlier.url, earlier.events, earlier.prefix) != wanted:
                raise key_reused()
            return _with_secret(earlier, store.now)._replace(created=True, replayed=True)
        most = MOST_OF_A_TEAM if caller.team else MOST_WEBHOOKS
        own = sum(row.prefix.startswith(caller.team) for row in existing.values())
        if own >= most or len(existing) >= MOST_WEBHOOKS:
            detail = f"A server takes {MOST_WEBHOOKS} webhooks, and a team {MOST_OF_A_TEAM}."
            raise ConflictError("too_many_webhooks", detail)
        if earlier or not identifier:
            identifier = f"wh_{secrets.token_hex(8)}"
        secret = webhook_secrets.new_secret()
        row = WebhookRow(identifier, *wanted, secret, store.now, caller.name)
        store.transaction.add(row)
        return _with_secret(row, store.now)._replace(created=True)


@dataclass
class DeleteWebhook(Job):
    id: str
    caller: Principal
    makes_room = True

    def run(self, store: Store) -> Reply:
        webhooks.remove(store.transaction, _found(store.queries, self.id, self.caller.prefix).id)
        return Reply("")


@dataclass
class EnableWebhook(Job):
    id: str
    caller: Principal

    def run(self, store: Store) -> Reply:
        row = afresh(_locked(store, self.id, self.caller))
        webhooks.save(store.transaction, row)
        return Reply.of(Webhook(**_shown(row, store.now)))


@dataclass
class RotateSecret(Job):
    id: str
    overlap_seconds: int
    caller: Principal
    idempotency: Idempotency | None

    def run(self, store: Store) -> Reply:
        row, now = _locked(store, self.id, self.caller), store.now
        if webhook_secrets.is_retry(row, self.idempotency, now):
            return _with_secret(row, now)._replace(replayed=True)
        row = webhook_secrets.rotated(row, now, self.overlap_seconds * SECOND, self.idempotency)
        webhooks.save(store.transaction, row)
        return _with_secret(row, now)


@dataclass
class SendTest(Job):
    """Queues a test message. Only one waits at a time, so tests cannot build up a backlog."""

    id: str
    caller: Principal

    def run(self, store: Store) -> Reply:
        webhook = _locked(store, self.id, self.caller)
        if webhook.disabled:
            raise ConflictError("webhook_disabled", "This webhook is disabled. Enable it first.")
        if waiting := webhooks.pending(store.queries, webhook, TEST_EVENT):
            return Reply.of(_delivery(waiting, webhook))
        at, identifier = max(store.now, webhook.created_at), f"msg_{secrets.token_hex(12)}"
        event = {"type": TEST_EVENT, "timestamp": as_datetime(at), "data": {"webhook": webhook.id}}
        body = to_json(event).decode()
        # It goes ahead of any backlog, which a failing receiver is sent only slowly.
        first = webhooks.next_due(store.transaction, webhook, at)
        due_at = (first.due_at or at) - 1 if first else at
        row = DeliveryRow(webhook.id, at, identifier, TEST_EVENT, "", body, due_at=due_at)
        store.transaction.add(row)
        return Reply.of(_delivery(row, webhook), created=True)


def read_webhook(store: Store, identifier: str) -> Webhook:
    return Webhook(**_shown(_found(store.queries, identifier, store.queries.prefix), store.now))


def list_webhooks(store: Store, paging: Paging) -> Page[Webhook]:
    rows = webhooks.listed(store.queries, store.queries.prefix)

    def fetch(skip: int, most: int) -> list[Webhook]:
        return [Webhook(**_shown(row, store.now)) for row in rows[skip:][:most]]

    return page_of(paging, fetch)


def list_deliveries(store: Store, identifier: str, paging: Paging) -> Page[Delivery]:
    queries = store.queries
    webhook = _found(queries, identifier, queries.prefix)

    def fetch(skip: int, most: int) -> list[Delivery]:
        return [
            _delivery(row, webhook) for row in webhooks.deliveries(queries, webhook, skip, most)
        ]

    return page_of(paging, fetch)


def _found(queries: Queries, identifier: str, prefix: str) -> WebhookRow:
    rows = webhooks.listed(queries, prefix, id=identifier) if _ID.fullmatch(identifier) else []
    if not rows:
        raise _unknown(identifier)
    return rows[0]


def _locked(store: Store, identifier: str, caller: Principal) -> WebhookRow:
    row = webhooks.locked(store.transaction, _found(store.queries, identifier, caller.prefix).id)
    if row is None:
        raise _unknown(identifier)
    return row


def _unknown(identifier: str) -> NotFoundError:
    return NotFoundError("unknown_webhook", f"There is no webhook {identifier[:128]!r}.")


def _with_secret(row: WebhookRow, now: int) -> Reply:
    return Reply.of(CreatedWebhook(**_shown(row, now), secret=row.secret))


def _shown(row: WebhookRow, now: int) -> dict[str, Any]:
    overlap_end = max(webhook_secrets.old_secrets(row, now).values(), default=None)
    return {
        "id": row.id,
        "url": row.url,
        "events": from_json(row.events),
        "prefix": row.prefix or None,
        "created_at": as_datetime(row.created_at),
        "author": row.author,
        "disabled": row.disabled,
        "health": health_of(row, now),
        "overlap_ends_at": optional_datetime(overlap_end),
    }


def _delivery(row: DeliveryRow, webhook: WebhookRow) -> Delivery:
    due_at = None if row.due_at is None else max(row.due_at, webhook.paused_until or 0)
    return Delivery(
        id=row.id,
        event=row.event,
        experiment=row.experiment_id,
        created_at=as_datetime(row.at),
        state=cast(DeliveryState, row.state),
        attempts=row.attempts,
        next_attempt_at=optional_datetime(due_at),
        status=row.status,
        error=row.error,
    )
