"""Sends a request until it is answered. One idempotency key makes all its attempts count once."""

import json
import random
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import datetime
from decimal import Decimal
from itertools import count
from typing import Any, TypeVar
from urllib.parse import quote
from uuid import UUID

import httpx

from trackstop.client import attempts
from trackstop.client.answers import Json, Tagged
from trackstop.client.errors import ApiError, ClientError, UnreachableError
from trackstop.retry_after import seconds_to_wait

Item = TypeVar("Item")

RETRIED_STATUSES = frozenset({429, 502, 503, 504})
FIRST_DELAY, LONGEST_DELAY = 0.25, 8.0
# A longer wait is the caller's to decide on, so the error is raised instead.
LONGEST_RETRY_AFTER = 60.0
# For calls whose answer comes only after long work, such as reading a large file.
SLOW_SECONDS = 900.0


class Transport:
    def __init__(self, http: httpx.Client, retries: int, if_match: str | None = None) -> None:
        self.http, self._retries, self._if_match = http, retries, if_match
        self.sleep: Callable[[float], None] | None = None
        """How to wait before a retry, if not by blocking."""

    def requiring(self, etag: str | None) -> "Transport":
        """The same connections, with every write made conditional on this ETag, or on none."""
        other = Transport(self.http, self._retries, etag)
        other.sleep = self.sleep
        return other

    def send(
        self,
        method: str,
        path: str,
        body: Mapping[str, Any] | None = None,
        *,
        query: Mapping[str, Any] | None = None,
        idempotency_key: str | None = None,
        upload: Callable[[], bytes | Iterable[bytes]] | None = None,
        headers: Mapping[str, str] | None = None,
        read: Callable[[httpx.Response], object] = httpx.Response.read,
        slow: bool = False,
        retry: bool = True,
    ) -> httpx.Response:
        """The successful response, after `read` has taken its body.

        In place of a `body`, `upload` makes the content afresh for each attempt.
        """
        sent, timeout = httpx.Headers(headers, encoding="utf-8"), self.http.timeout
        if method == "POST":
            idempotency_key = idempotency_key or str(uuid.uuid4())
            sent["Idempotency-Key"] = attempts.idempotency_header(idempotency_key)
        if method != "GET" and self._if_match is not None:
            sent["If-Match"] = self._if_match
        content = None if body is None else encoded(body)
        if content:
            sent["Content-Type"] = "application/json"
        if slow and timeout.read is not None:
            timeout = httpx.Timeout(**timeout.as_dict() | {"read": max(timeout.read, SLOW_SECONDS)})
        maybe_applied = False
        for attempt in count():
            error: ClientError
            try:
                with self.http.stream(
                    method,
                    path,
                    content=upload() if upload else content,
                    params=given(**query or {}),
                    headers=sent,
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
                error = _refusal(response, idempotency_key)
                wait = seconds_to_wait(response.headers.get("retry-after"))
                if maybe_applied and method == "DELETE" and attempts.says_absent(error):
                    # An earlier attempt deleted it, and its answer was lost.
                    return response
                # A POST that had been applied would have been replayed under its key.
                if maybe_applied and method != "POST" and error.status == 412:
                    raise attempts.overtaken() from error
                if error.status not in RETRIED_STATUSES:
                    break
            maybe_applied = maybe_applied or attempts.may_have_been_applied(error)
            if not retry or attempt >= self._retries or wait > LONGEST_RETRY_AFTER:
                break
            # Jitter keeps callers who failed together from returning together.
            backoff = min(FIRST_DELAY * 2 ** min(attempt, 10), LONGEST_DELAY)
            (self.sleep or time.sleep)(wait + backoff * _JITTER.uniform(0.5, 1))
        raise error

    def json(
        self, method: str, path: str, body: Mapping[str, Any] | None = None, **options: Any
    ) -> Json:
        response = self.send(method, path, body, **options)
        if (answer := _as_object(response)) is None:
            raise _not_ours(method, path)
        tagged = Tagged(answer)
        # A proxy that compresses the answer marks its tag as weak, and If-Match takes no such tag.
        tagged.etag = response.headers.get("etag", "").removeprefix("W/") or None
        return tagged

    def delete(self, path: str, **query: Any) -> None:
        """Only the server's own 204 is a success. A proxy's page with status 200 is not."""
        response = self.send("DELETE", path, query=query)
        if response.is_success and response.status_code != 204:
            raise _not_ours("DELETE", path)

    def pages(self, path: str, **query: Any) -> Iterator[Json]:
        cursor = None
        while True:
            page = self.json("GET", path, query={"limit": 1000} | query | {"cursor": cursor})
            yield from page["items"]
            if (cursor := page["next_cursor"]) is None:
                return


# Its own generator, so that a retry draws nothing from a caller's seeded one.
_JITTER = random.Random()


def given(**fields: Any) -> Json:
    return {name: value for name, value in fields.items() if value is not None}


def several(values: Iterable[Item]) -> list[Item]:
    """A text is refused, since it would be taken for a list of its letters."""
    if isinstance(values, str):
        raise TypeError(f"give a list, such as [{values!r}]")
    return list(values)


def encoded(body: Mapping[str, Any]) -> bytes:
    return json.dumps(body, default=_plain).encode()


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


def _not_ours(method: str, path: str) -> ClientError:
    return ClientError(f"the answer to {method} {path} is not trackstop's: check the URL")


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
        problem.get("question"),
    )
