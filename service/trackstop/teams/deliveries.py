"""The life of a delivery: claimed, attempted outside any transaction, and then settled.

A claim only moves the time at which the delivery is due. If its process dies, that time comes and
any other process takes it, so each is delivered at least once.
"""

import random
from dataclasses import dataclass
from typing import NamedTuple

from trackstop.experiments.commands.base import Job, Reply
from trackstop.experiments.records.store import Store
from trackstop.experiments.schemas.clock import SECOND
from trackstop.storage.rows import DeliveryRow, WebhookRow
from trackstop.storage.teams import webhooks
from trackstop.teams.webhook_health import Attempt, after_attempt, is_paused
from trackstop.teams.webhook_secrets import signing_secrets

ATTEMPT_SECONDS = 15
CLAIM_SECONDS = 20
HOUR = 3600
# The seconds before each further attempt: about three days in all.
BACKOFF = (1, 4, 15, 60, 300, 1800, 2 * HOUR, 5 * HOUR, 10 * HOUR, 14 * HOUR, 20 * HOUR, 24 * HOUR)
# The event of a message that an admin has asked for. It gets one attempt.
TEST_EVENT = "webhook.test"
GIVEN_UP = "The webhook was disabled before this could be delivered."


class Message(NamedTuple):
    """All that an attempt needs, as it stood when the delivery was claimed."""

    delivery: DeliveryRow
    url: str
    secrets: list[str]


def webhooks_with_work(store: Store) -> list[WebhookRow]:
    return webhooks.with_work(store.queries, store.now)


@dataclass
class Claim(Job):
    webhook: str
    claimed: Message | None = None
    """Once it has run: the next message, if one is due and the receiver may be called."""

    def run(self, store: Store) -> Reply:
        self.claimed, found = None, webhooks.listed(store.queries, id=self.webhook)
        if not found or is_paused(webhook := found[0], store.now):
            return Reply("")
        if webhook.disabled:
            # Another process queued these while the webhook was being disabled.
            webhooks.fail_pending(store.transaction, webhook, GIVEN_UP)
        elif row := webhooks.next_due(store.transaction, webhook, store.now):
            attempts, until = row.attempts + 1, store.now + CLAIM_SECONDS * SECOND
            webhooks.change(store.transaction, row, attempts=attempts, due_at=until)
            secrets = signing_secrets(webhook, store.now)
            self.claimed = Message(row._replace(attempts=attempts), webhook.url, secrets)
        return Reply("")


@dataclass
class Settle(Job):
    delivery: DeliveryRow
    attempt: Attempt
    disabled_for: str | None = None
    """Once it has run: the reason, if the webhook is now disabled."""
    failures: int = 0
    """Once it has run: how many attempts in a row the webhook has failed."""

    def run(self, store: Store) -> Reply:
        row, attempt, transaction = self.delivery, self.attempt, store.transaction
        if (before := webhooks.locked(transaction, row.webhook)) is None:
            return Reply("")
        webhooks.save(transaction, webhook := after_attempt(before, attempt, store.now))
        self.disabled_for, self.failures = webhook.disabled_reason, webhook.failures
        state, due_at = "failed" if attempt.error else "delivered", None
        is_last = webhook.disabled or row.event == TEST_EVENT or row.attempts > len(BACKOFF)
        if attempt.error and not is_last:
            # Jitter keeps deliveries that failed together from returning together.
            wait = max(BACKOFF[row.attempts - 1] * random.uniform(1, 1.2), attempt.granted_wait)
            state, due_at = "pending", store.now + round(wait * SECOND)
        webhooks.change(
            transaction, row, state=state, due_at=due_at, status=attempt.status, error=attempt.error
        )
        if webhook.disabled:
            webhooks.fail_pending(transaction, webhook, GIVEN_UP)
        return Reply("")
