"""Which web pages may call which routes."""

import re
from collections.abc import Iterable, Sequence

from starlette.middleware.cors import CORSMiddleware
from starlette.routing import BaseRoute
from starlette.types import ASGIApp, Receive, Scope, Send

from trackstop.api.access.keys import KeyCheck
from trackstop.api.route import FEATURES, Route

EXPOSED = ("ETag", "Location", "Retry-After", "X-Request-ID", "Idempotent-Replayed")
PREFLIGHT_SECONDS = 7200


class Cors:
    """The listed origins may call anything. Any origin may call the routes that take a `site` key,
    provided that the server has keys: the key is then the guard, and there are no cookies."""

    def __init__(
        self, app: ASGIApp, origins: Sequence[str], routes: Iterable[BaseRoute], keys: KeyCheck
    ) -> None:
        self._app, self._keys = app, keys
        self._listed = _allowing(app, origins) if origins else app
        self._anyone = _allowing(app, ["*"])
        paths = (each for each in routes if isinstance(each, Route) and each.takes_site_keys)
        self._site_paths = re.compile("|".join(_pattern(each.path) for each in paths))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path, app = scope.get("path", ""), self._listed
        if self._keys.required and self._site_paths.match(path):
            # The flags document sets its own headers, so that a CDN can give one copy to all.
            sets_its_own = path.startswith(FEATURES) and scope["method"] != "OPTIONS"
            app = self._app if sets_its_own else self._anyone
        await app(scope, receive, send)


def _pattern(path: str) -> str:
    """It matches the whole of a fixed path, and any other up to its parameter."""
    fixed, parameter, _ = path.partition("{")
    return re.escape(fixed) + ("" if parameter else r"\Z")


def _allowing(app: ASGIApp, origins: Sequence[str]) -> ASGIApp:
    return CORSMiddleware(
        app,
        allow_origins=origins,
        allow_methods=["*"],
        allow_headers=["*"],
        expose_headers=EXPOSED,
        max_age=PREFLIGHT_SECONDS,
    )
