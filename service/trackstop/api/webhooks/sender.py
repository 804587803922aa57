"""One attempt at a delivery, signed as the Standard Webhooks specification says."""

import asyncio
import base64
import hmac
import ssl
import time
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import httpx

from trackstop.api.webhooks.addresses import Address, Destinations, resolve
from trackstop.experiments.schemas.errors import InvalidError
from trackstop.storage.rows import DeliveryRow, WebhookRow
from trackstop.teams.deliveries import ATTEMPT_SECONDS, Attempt
from trackstop.teams.webhooks import MOST_WEBHOOKS, SECRET_PREFIX

# Short of a whole attempt, so that a host's next address gets its turn.
CONNECT_SECONDS = 4


class Sender:
    def __init__(self, destinations: Destinations) -> None:
        self._destinations = destinations
        # Threads are started as they are needed, so a slow name server holds up only its own hook.
        self._threads = ThreadPoolExecutor(MOST_WEBHOOKS, "resolve")

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)

    async def send(self, webhook: WebhookRow, delivery: DeliveryRow) -> Attempt:
        try:
            async with asyncio.timeout(ATTEMPT_SECONDS):
                response = await self._post(webhook, delivery)
        except InvalidError as error:
            return Attempt(error=f"{error.detail}.")
        except (TimeoutError, httpx.TimeoutException):
            return Attempt(error="The receiver did not answer in time.")
        except (OSError, ValueError, httpx.InvalidURL, httpx.ConnectError) as error:
            return Attempt(error=f"The receiver cannot be reached: {error}"[:300])
        except httpx.HTTPError:
            # Its text can quote whatever the other end has sent.
            return Attempt(error="The receiver gave no valid HTTP answer.")
        status, wait = response.status_code, response.headers.get("retry-after", "")
        if response.is_success:
            return Attempt(status)
        note = " Redirects are not followed." if 300 <= status < 400 else ""
        seconds = int(wait[:9]) if wait.isdecimal() else 0
        return Attempt(status, f"The receiver answered {status}.{note}", seconds)

    async def _post(self, webhook: WebhookRow, delivery: DeliveryRow) -> httpx.Response:
        """It connects to the very address that was checked, so no second lookup can differ."""
        url, loop = httpx.URL(webhook.url), asyncio.get_running_loop()
        host = url.raw_host.decode()
        found = await loop.run_in_executor(self._threads, resolve, host)
        *others, last = self._destinations.permitted(host, found)
        trust = await loop.run_in_executor(self._threads, _trust)
        headers = _signed(webhook.secret, delivery) | {"Host": url.netloc.decode()}

        async def post_to(address: Address) -> httpx.Response:
            options = {"sni_hostname": host, "timeout": {"connect": CONNECT_SECONDS}}
            request = httpx.Request(
                "POST",
                url.copy_with(host=str(address)),
                headers=headers,
                content=delivery.body,
                extensions=options,
            )
            # A bare transport follows no redirect and uses no proxy. The body is never read.
            async with httpx.AsyncHTTPTransport(verify=trust) as transport:
                response = await transport.handle_async_request(request)
                await response.aclose()
                return response

        for address in others:
            try:
                return await post_to(address)
            except (httpx.ConnectError, httpx.ConnectTimeout):
                continue
        return await post_to(last)


def _signed(secret: str, delivery: DeliveryRow) -> dict[str, str]:
    key, now = base64.b64decode(secret.removeprefix(SECRET_PREFIX)), int(time.time())
    signature = hmac.digest(key, f"{delivery.id}.{now}.{delivery.body}".encode(), "sha256")
    return {
        "Content-Type": "application/json",
        "User-Agent": "trackstop",
        "webhook-id": delivery.id,
        "webhook-timestamp": str(now),
        "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
    }


@cache
def _trust() -> ssl.SSLContext:
    """The usual authorities, or those in SSL_CERT_FILE or SSL_CERT_DIR."""
    return httpx.create_ssl_context()
