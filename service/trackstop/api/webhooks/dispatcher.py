"""Each webhook that has deliveries due gets a task of its own, so a slow one delays no other.

An attempt costs the writer two commits, and the event loop a request. So attempts begin at a steady
pace, with the teams taking turns, and no backlog can crowd out the server's own callers.
"""

import asyncio
import logging

from trackstop.api.webhooks.addresses import Destinations
from trackstop.api.webhooks.sender import Sender
from trackstop.experiments.runtime.chores import repeat, report
from trackstop.experiments.runtime.service import Service
from trackstop.experiments.scheduling.shares import TEAM, Places
from trackstop.storage.rows import WebhookRow
from trackstop.teams.deliveries import Claim, Message, Settle, webhooks_with_work

log = logging.getLogger(__name__)

POLL_SECONDS = 0.5
# The least time between the beginnings of two attempts in one process.
PACE_SECONDS = 0.02
# The seconds between a webhook's attempts, by its failures in a row, however many messages are due.
RESTS = (0, 0, 0, 0, 0.25, 0.5, 1, 2, 5)
_TROUBLE = "webhooks cannot be delivered"


class Dispatcher:
    def __init__(self, service: Service, destinations: Destinations) -> None:
        self._service, self._sender = service, Sender(destinations)
        self._turns = Places(1)
        self._tasks: dict[str, asyncio.Task[None]] = {}

    def start(self) -> None:
        self._tasks[""] = asyncio.create_task(repeat(self._look, POLL_SECONDS, _TROUBLE))

    async def close(self) -> None:
        """An attempt that is cut short is made again when its claim has run out."""
        for task in (tasks := list(self._tasks.values())):
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        self._sender.close()

    async def _look(self) -> None:
        for webhook in await self._service.read(webhooks_with_work):
            if webhook.id not in self._tasks:
                self._tasks[webhook.id] = asyncio.create_task(self._deliver(webhook))

    async def _deliver(self, webhook: WebhookRow) -> None:
        try:
            TEAM.set(await self._service.team_of(webhook.prefix) or webhook.prefix)
            while message := await self._next_message(webhook):
                delivery, attempt = message.delivery, await self._sender.send(message)
                await self._service.write(settle := Settle(delivery, attempt))
                if attempt.error:
                    log.warning("%s did not reach %s: %s", delivery.id, webhook.id, attempt.error)
                if settle.disabled_for:
                    log.error("the webhook %s is disabled: %s", webhook.id, settle.disabled_for)
                await asyncio.sleep(RESTS[min(settle.failures, len(RESTS) - 1)])
        except Exception as error:
            report(_TROUBLE, error)
        finally:
            del self._tasks[webhook.id]

    async def _next_message(self, webhook: WebhookRow) -> Message | None:
        async with self._turns.turn():
            await asyncio.sleep(PACE_SECONDS)
            await self._service.write(claim := Claim(webhook.id))
        return claim.claimed
