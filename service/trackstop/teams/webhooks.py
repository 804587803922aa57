"""Making, listing and deleting webhooks."""

import base64
import re
import secrets
from dataclasses import dataclass
from typing import Any, cast

from pydantic_core import from_json, to_json

from trackstop.experiments.commands.base import Idempotency, Job, Reply
from trackstop.experiments.commands.idempotency import KEPT_FOR, key_reused
from trackstop.experiments.queries.paging import Paging, page_of
from trackstop.experiments.records.store import Store
from trackstop.experiments.schemas.clock import as_datetime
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
from trackstop.teams.principal import Principal

MOST_WEBHOOKS = 500
# So that one team cannot take every place.
MOST_IN_A_PREFIX = 25
SECRET_PREFIX = "whsec_"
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
            return _created(earlier)._replace(replayed=True)
        most = MOST_IN_A_PREFIX if caller.prefix else MOST_WEBHOOKS
        own = sum(caller.covers(row.prefix) for row in existing.values())
        if own >= most or len(existing) >= MOST_WEBHOOKS:
            detail = f"A server takes {MOST_WEBHOOKS} webhooks, and a prefix {MOST_IN_A_PREFIX}."
            raise ConflictError("too_many_webhooks", detail)
        if earlier or not identifier:
            identifier = f"wh_{secrets.token_hex(8)}"
        secret = SECRET_PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()
        row = WebhookRow(identifier, *wanted, secret, store.now, caller.name)
        store.transaction.add(row)
        return _created(row)


@dataclass
class DeleteWebhook(Job):
    id: str
    caller: Principal

    def run(self, store: Store) -> Reply:
        webhooks.remove(store.transaction, _found(store.queries, self.id, self.caller.prefix).id)
        return Reply("")


def list_webhooks(store: Store, paging: Paging) -> Page[Webhook]:
    rows = webhooks.listed(store.queries, store.queries.prefix)
    return page_of(paging, lambda skip, most: [Webhook(**_shown(r)) for r in rows[skip:][:most]])


def list_deliveries(store: Store, identifier: str, paging: Paging) -> Page[Delivery]:
    queries = store.queries
    webhook = _found(queries, identifier, queries.prefix)

    def fetch(skip: int, most: int) -> list[Delivery]:
        return [_delivery(row) for row in webhooks.deliveries(queries, webhook, skip, most)]

    return page_of(paging, fetch)


def _found(queries: Queries, identifier: str, prefix: str) -> WebhookRow:
    rows = webhooks.listed(queries, prefix, id=identifier) if _ID.fullmatch(identifier) else []
    if not rows:
        raise NotFoundError("unknown_webhook", f"There is no webhook {identifier[:128]!r}.")
    return rows[0]


def _created(row: WebhookRow) -> Reply:
    return Reply.of(CreatedWebhook(**_shown(row), secret=row.secret), created=True)


def _shown(row: WebhookRow) -> dict[str, Any]:
    return {
        "id": row.id,
        "url": row.url,
        "events": from_json(row.events),
        "prefix": row.prefix or None,
        "created_at": as_datetime(row.created_at),
        "author": row.author,
        "disabled": row.disabled,
    }


def _delivery(row: DeliveryRow) -> Delivery:
    return Delivery(
        id=row.id,
        event=row.event,
        experiment=row.experiment_id,
        created_at=as_datetime(row.at),
        state=cast(DeliveryState, row.state),
        attempts=row.attempts,
        next_attempt_at=None if row.due_at is None else as_datetime(row.due_at),
        status=row.status,
        error=row.error,
    )
