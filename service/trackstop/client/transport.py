"""Sends a request until it is answered. One idempotency key makes all its attempts count once."""

import json
import random
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import UTC, datetime
from decimal import Decimal
from email.utils import parsedate_to_datetime
from itertools import count
from typing import Any
from urllib.parse import quote
from uuid import UUID

import httpx

from trackstop.client.answers import Json
from trackstop.client.errors import ApiError, ClientError, UnreachableError

RETRIED_STATUSES = frozenset({429, 502, 503, 504})
FIRST_DELAY, LONGEST_DELAY = 0.25, 8.0
# A longer wait is the caller's to decide on, so the error is raised instead.
LONGEST_RETRY_AFTER = 60.0
# For calls whose answer comes only after long work, such as reading a large file.
SLOW_SECONDS = 900.0


class Transport:
    def __init__(self, http: httpx.Client, retries: int) -> None:
        self.http, self._retries = http, retries

    def send(
        self,
        method: str,
        path: str,
        body: Mapping[str, Any] | None = None,
        *,
        query: Mapping[str, Any] | None = None,
        idempotency_key: str | None = None,
        upload: Callable[[], Iterable[bytes]] | None = None,
        headers: Mapping[str, str] | None = None,
        read: Callable[[httpx.Response], object] = httpx.Response.read,
        slow: bool = False,
        retry: bool = True,
    ) -> httpx.Response:
        """The successful response, after `read` has taken its body."""
        headers, timeout = dict(headers or {}), self.http.timeout
        if method == "POST":
            headers["Idempotency-Key"] = idempotency_key = idempotency_key or str(uuid.uuid4())
        content = None if body is None else json.dumps(body, default=_plain).encode()
        if content:
            headers["Content-Type"] = "application/json"
        if slow and timeout.read is not None:
            timeout = httpx.Timeout(**timeout.as_dict() | {"read": max(timeout.read, SLOW_SECONDS)})
        for attempt in count():
            error: ClientError
            try:
                with self.http.stream(
                    method,
                    path,
                    content=upload() if upload else content,
                    params=given(**query or {}),
                    headers=headers,
                    timeout=timeout,
                ) as response:
                    if response.is_success:
                        read(response)
                        return response
                    response.read()
            except (httpx.UnsupportedProtocol, httpx.LocalProtocolError) as cause:
                # Its text is left out, since it can quote a malformed key.
                problem = f"check the URL and the key ({type(cause).__name__})"
                raise ClientError(f"the request cannot be sent: {problem}") from None
            except httpx.RequestError as cause:
                message = f"no whole answer from {self.http.base_url.netloc.decode()}"
                error, wait = UnreachableError(f"{message}: {cause}", idempotency_key), 0.0
                error.__cause__ = cause
            else:
                # An earlier attempt deleted it, and its answer was lost.
                if attempt and method == "DELETE" and response.status_code == 404:
                    return response
                error, wait = _refusal(response, idempotency_key), _retry_after(response)
                if response.status_code not in RETRIED_STATUSES:
                    break
            if not retry or attempt >= self._retries or wait > LONGEST_RETRY_AFTER:
                break
            # Jitter keeps callers who failed together from returning together.
            backoff = min(FIRST_DELAY * 2 ** min(attempt, 10), LONGEST_DELAY)
            time.sleep(wait + backoff * _JITTER.uniform(0.5, 1))
        raise error

    def json(
        self, method: str, path: str, body: Mapping[str, Any] | None = None, **options: Any
    ) -> Json:
        response = self.send(method, path, body, **options)
        if (answer := _as_object(response)) is None:
            raise ClientError(f"the answer to {method} {path} is not trackstop's: check the URL")
        return answer

    def pages(self, path: str, **query: Any) -> Iterator[Json]:
        cursor = None
        while True:
            page = self.json("GET", path, query=query | {"cursor": cursor, "limit": 1000})
            yield from page["items"]
            if (cursor := page["next_cursor"]) is None:
                return


# Its own generator, so that a retry draws nothing from a caller's seeded one.
_JITTER = random.Random()


def given(**fields: Any) -> Json:
    return {name: value for name, value in fields.items() if value is not None}


def segment(text: str) -> str:
    """One part of a path. Dots are escaped, or `..` would name another route."""
    return quote(text, safe="").replace(".", "%2E")


def _plain(value: Any) -> Any:
    if isinstance(value, datetime):
        return value.isoformat()
    if isinstance(value, UUID):
        return str(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Decimal):
        return float(value)
    if hasattr(value, "tolist"):  # numpy's numbers and arrays
        return value.tolist()
    raise TypeError(f"a {type(value).__name__} cannot be sent as JSON")


def _as_object(response: httpx.Response) -> Json | None:
    try:
        answer = response.json()
    except ValueError:
        return None
    return answer if isinstance(answer, dict) else None


def _refusal(response: httpx.Response, idempotency_key: str | None) -> ApiError:
    """From a problem, from OpenFeature's own form of one, or from a proxy's page."""
    problem = _as_object(response) or {}
    return ApiError(
        response.status_code,
        str(problem.get("code") or problem.get("errorCode") or "http_error"),
        str(problem.get("detail") or problem.get("errorDetails") or response.reason_phrase),
        problem.get("errors") or (),
        idempotency_key,
    )


def _retry_after(response: httpx.Response) -> float:
    value = response.headers.get("retry-after", "0")
    try:
        return max(0.0, float(value))
    except ValueError:
        try:
            return max(0.0, (parsedate_to_datetime(value) - datetime.now(UTC)).total_seconds())
        except (TypeError, ValueError):
            return 0.0
