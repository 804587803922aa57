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
from trackstop.retry_after import seconds_to_wait
from trackstop.teams.deliveries import ATTEMPT_SECONDS, Message
from trackstop.teams.webhook_health import Attempt
from trackstop.teams.webhook_secrets import SECRET_PREFIX
from trackstop.teams.webhooks import MOST_WEBHOOKS

# This is shorter than a whole attempt, so that a host's next address gets its turn.
CONNECT_SECONDS = 4


class Sender:
    def __init__(self, destinations: Destinations) -> None:
        self._destinations = destinations
        # Threads are started as they are needed, so a slow name server holds up only its own hook.
        self._threads = ThreadPoolExecutor(MOST_WEBHOOKS, "resolve")

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)

    async def send(self, message: Message) -> Attempt:
        try:
            async with asyncio.timeout(ATTEMPT_SECONDS):
                response = await self._post(message)
        except InvalidError as error:
            return Attempt(error=f"{error.detail}.")
        except (TimeoutError, httpx.TimeoutException):
            return Attempt(error="The receiver did not answer in time.")
        except (OSError, ValueError, httpx.InvalidURL, httpx.ConnectError) as error:
            return Attempt(error=f"The receiver cannot be reached: {error}"[:300])
        except httpx.HTTPError:
            # Its text can quote whatever the other end has sent.
            return Attempt(error="The receiver gave no valid HTTP answer.")
        status = response.status_code
        if response.is_success:
            return Attempt(status)
        note = " Redirects are not followed." if 300 <= status < 400 else ""
        seconds = seconds_to_wait(response.headers.get("retry-after"))
        return Attempt(status, f"The receiver answered {status}.{note}", seconds)

    async def _post(self, message: Message) -> httpx.Response:
        """It connects to the very address that was checked, so no second lookup can differ."""
        url, loop = httpx.URL(message.url), asyncio.get_running_loop()
        host = url.raw_host.decode()
        found = await loop.run_in_executor(self._threads, resolve, host)
        *others, last = self._destinations.permitted(host, found)
        trust = await loop.run_in_executor(self._threads, _trust)
        headers = _signed(message) | {"Host": url.netloc.decode()}

        async def post_to(address: Address) -> httpx.Response:
            options = {"sni_hostname": host, "timeout": {"connect": CONNECT_SECONDS}}
            request = httpx.Request(
                "POST",
                url.copy_with(host=str(address)),
                headers=headers,
                content=message.delivery.body,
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


def _signature(secret: str, content: bytes) -> str:
    key = base64.b64decode(secret.removeprefix(SECRET_PREFIX))
    return "v1," + base64.b64encode(hmac.digest(key, content, "sha256")).decode()


def _signed(message: Message) -> dict[str, str]:
    """During a rotation there is a signature for each secret, and a receiver may match any."""
    delivery, now = message.delivery, int(time.time())
    content = f"{delivery.id}.{now}.{delivery.body}".encode()
    return {
        "Content-Type": "application/json",
        "User-Agent": "trackstop",
        "webhook-id": delivery.id,
        "webhook-timestamp": str(now),
        "webhook-signature": " ".join(_signature(secret, content) for secret in message.secrets),
    }


@cache
def _trust() -> ssl.SSLContext:
    """The usual authorities, or those in SSL_CERT_FILE or SSL_CERT_DIR."""
    return httpx.create_ssl_context()
