"""Gives each request an id, a log line and its metrics.

It is plain ASGI, because FastAPI's `middleware` decorator costs several times a whole request.
"""

import logging
import random
import re
import time
from functools import cache
from typing import NamedTuple

from prometheus_client import Counter, Histogram
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from structlog.contextvars import bind_contextvars

from trackstop import logs
from trackstop.api.monitoring import metrics
from trackstop.experiments.runtime.service import Service

log = logging.getLogger("trackstop.access")
_access = logs.direct_logger(log.name)

_USABLE_ID = re.compile(rb"[A-Za-z0-9._:=/+-]{1,128}")
_METHODS = frozenset({"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"})
# GrowthBook's SDKs put their key at the end of these, also under a base address that is wrong.
_KEY_IN_PATH = re.compile(r"(/api/+(?:features|eval)/|^/sub/).*", re.DOTALL | re.IGNORECASE)
_PROBES = frozenset({"/healthz", "/readyz", "/metrics"})


class Observer:
    def __init__(self, app: ASGIApp, service: Service) -> None:
        self._app, self._service, self._queued, self._heavy = app, service, 0, 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        started, status, identifier = time.perf_counter(), 500, _request_id(scope)
        bind_contextvars(request_id=identifier.decode())

        async def tagged(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                extra = (b"x-request-id", identifier), (b"x-content-type-options", b"nosniff")
                message["headers"] = [*message["headers"], *extra]
            await send(message)

        try:
            await self._app(scope, receive, tagged)
        finally:
            self._record(scope, status, time.perf_counter() - started)

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        method = scope["method"] if scope["method"] in _METHODS else "other"
        series = _series(method, getattr(scope.get("route"), "path", "other"), status)
        series.requests.inc()
        series.latency.observe(seconds)
        if (queued := self._service.writes.queued) != self._queued:
            metrics.QUEUED.set(queued)
            self._queued = queued
        if (heavy := self._service.scheduler.unfinished) != self._heavy:
            metrics.HEAVY.set(heavy)
            self._heavy = heavy
        if log.isEnabledFor(series.level):
            # The query is left out: it can hold a visitor's or a patient's id.
            path, ms = scope["path"][:300], round(seconds * 1000, 2)
            if keyed := _KEY_IN_PATH.search(path):
                path = path[: keyed.end(1)] + "{key}"
            _access.log(series.level, "request", method=method, path=path, status=status, ms=ms)


class Series(NamedTuple):
    requests: Counter
    latency: Histogram
    level: int


@cache
def _series(method: str, route: str, status: int) -> Series:
    usual = logging.DEBUG if route in _PROBES else logging.INFO
    return Series(
        metrics.REQUESTS.labels(method, route, status),
        metrics.LATENCY.labels(method, route),
        logging.WARNING if status >= 500 else usual,
    )


def _request_id(scope: Scope) -> bytes:
    for name, value in scope["headers"]:
        if name == b"x-request-id" and _USABLE_ID.fullmatch(value):
            return bytes(value)
    return b"%016x" % random.getrandbits(64)
