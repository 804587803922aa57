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

ATTEMPT_SECONDS = 10
CLAIM_SECONDS = 15
HOUR = 3600
# The seconds before each further attempt: about three days in all.
BACKOFF = (1, 4, 15, 60, 300, 1800, 2 * HOUR, 5 * HOUR, 10 * HOUR, 14 * HOUR, 20 * HOUR, 24 * HOUR)
GONE = 410


class Attempt(NamedTuple):
    status: int | None = None
    error: str | None = None
    """None if it was delivered."""
    retry_after: int = 0


def webhooks_with_work(store: Store) -> list[WebhookRow]:
    return webhooks.with_work(store.queries, store.now)


@dataclass
class Claim(Job):
    webhook: str
    claimed: DeliveryRow | None = None
    """Once it has run: the next delivery, if one is due."""

    def run(self, store: Store) -> Reply:
        self.claimed, found = None, webhooks.listed(store.queries, id=self.webhook)
        if found and (row := webhooks.next_due(store.transaction, found[0], store.now)):
            self.claimed = row._replace(attempts=row.attempts + 1)
            until = store.now + CLAIM_SECONDS * SECOND
            webhooks.change(store.transaction, row, attempts=row.attempts + 1, due_at=until)
        return Reply("")


@dataclass
class Settle(Job):
    delivery: DeliveryRow
    attempt: Attempt

    def run(self, store: Store) -> Reply:
        row, (status, error, retry_after) = self.delivery, self.attempt
        state, due_at = "failed" if error else "delivered", None
        if status == GONE:
            webhooks.disable(store.transaction, row.webhook)
        elif error and row.attempts <= len(BACKOFF):
            # Jitter keeps deliveries that failed together from returning together.
            wait = BACKOFF[row.attempts - 1] * random.uniform(1, 1.2)
            wait = max(wait, min(retry_after, BACKOFF[-1]))
            state, due_at = "pending", store.now + round(wait * SECOND)
        webhooks.change(
            store.transaction, row, state=state, due_at=due_at, status=status, error=error
        )
        return Reply("")
