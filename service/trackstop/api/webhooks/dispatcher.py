"""Each webhook that has deliveries due gets a task of its own, so a slow one delays no other."""

import asyncio
import logging

from trackstop.api.webhooks.addresses import Destinations
from trackstop.api.webhooks.sender import Sender
from trackstop.experiments.runtime.chores import repeat, report
from trackstop.experiments.runtime.service import Service
from trackstop.storage.rows import WebhookRow
from trackstop.teams.deliveries import Claim, Settle, webhooks_with_work

log = logging.getLogger(__name__)

POLL_SECONDS = 0.5
_TROUBLE = "webhooks cannot be delivered"


class Dispatcher:
    def __init__(self, service: Service, destinations: Destinations) -> None:
        self._service, self._sender = service, Sender(destinations)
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
            while True:
                await self._service.write(claim := Claim(webhook.id))
                if (message := claim.claimed) is None:
                    return
                delivery, attempt = message.delivery, await self._sender.send(message)
                await self._service.write(settle := Settle(delivery, attempt))
                if attempt.error:
                    log.warning("%s did not reach %s: %s", delivery.id, webhook.id, attempt.error)
                if settle.disabled_for:
                    log.error("the webhook %s is disabled: %s", webhook.id, settle.disabled_for)
        except Exception as error:
            report(_TROUBLE, error)
        finally:
            del self._tasks[webhook.id]
