"""The headers that make a write safe to repeat, and what an answer means after a lost one."""

import re

import httpx

from trackstop.client.errors import ApiError, ClientError, UnreachableError

# The server's own ways to say that the thing to delete does not exist. A proxy's 404 has none.
_ABSENT = frozenset({"unknown_exclusion", "unknown_experiment", "unknown_key", "unknown_webhook"})
_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)
_UNSENDABLE = re.compile(r"[\x00-\x1f\x7f\ud800-\udfff]")


def idempotency_header(key: str) -> str:
    """The key, in quotes if the server would otherwise strip its spaces or quotes."""
    if _UNSENDABLE.search(key):
        raise ClientError("an idempotency_key must be valid Unicode with no control characters")
    if key.startswith(('"', " ")) or key.endswith(" "):
        key = '"' + re.sub(r'(["\\])', r"\\\1", key) + '"'
    return key


def may_have_been_applied(error: ClientError) -> bool:
    """Whether the attempt that failed in this way could have been committed all the same."""
    if isinstance(error, ApiError):
        return error.status != 429 and error.code != "queue_full"
    return not isinstance(error.__cause__, _NEVER_SENT)


def says_absent(refusal: ApiError) -> bool:
    return refusal.status == 404 and refusal.code in _ABSENT


def overtaken() -> UnreachableError:
    """For a conditional write whose retry was refused, perhaps because of its own first attempt."""
    return UnreachableError(
        "the answer to an attempt was lost, and the retry no longer met its condition: read the "
        "experiment to see whether the write was made"
    )
