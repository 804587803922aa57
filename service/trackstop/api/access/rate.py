"""The rate limit on `site` keys. Such a key is public, so each address has its own allowance."""

import ipaddress
import logging
import math
import time
from collections.abc import Callable
from functools import lru_cache

from cachetools import LRUCache

from trackstop.api.problems import ProblemError

log = logging.getLogger(__name__)

# An address that has been quiet may spend this many seconds' worth at once.
BURST_SECONDS = 10
MOST_ADDRESSES = 100_000
SECONDS_BETWEEN_WARNINGS = 60


class RateLimit:
    """Each process counts for itself. A rate of 0 is no limit."""

    def __init__(self, per_second: float, clock: Callable[[], float] = time.monotonic) -> None:
        self._rate, self._clock, self._warned_at = per_second, clock, -math.inf
        self._rested_at: LRUCache[tuple[str, str], float] = LRUCache(MOST_ADDRESSES)
        """When each caller will have its whole allowance back."""

    def admit(self, key: str, address: str) -> None:
        """Count one request, or refuse it."""
        if not self._rate:
            return
        now = self._clock()
        wait = self._rested_at.get((key, _network(address)), now) - now - BURST_SECONDS
        if wait < 0:
            self.charge(key, address, 1)
            return
        if now - self._warned_at >= SECONDS_BETWEEN_WARNINGS:
            self._warned_at = now
            log.warning(
                "an address is over the rate limit of the site key %s; if a proxy hides your "
                "visitors' addresses, list it in TRACKSTOP_TRUSTED_PROXIES",
                key,
            )
        detail = (
            f"A site key may send {self._rate:g} requests or messages a second from one address. "
            "Retry shortly. A backend should use a write key, which has no limit."
        )
        raise ProblemError(429, "rate_limited", detail, headers={"Retry-After": f"{int(wait) + 1}"})

    def charge(self, key: str, address: str, amount: int) -> None:
        """Count more for a request that was admitted. It is the next request that waits, so no
        batch is too large ever to pass."""
        if self._rate:
            caller, now = (key, _network(address)), self._clock()
            busy_until = max(self._rested_at.get(caller, now), now)
            self._rested_at[caller] = busy_until + amount / self._rate


@lru_cache(maxsize=4096)
def _network(address: str) -> str:
    """One IPv6 subscriber has a whole /64 to choose addresses from."""
    try:
        parsed = ipaddress.IPv6Address(address)
    except ValueError:
        return address
    return str(parsed.ipv4_mapped or int(parsed) >> 64)
