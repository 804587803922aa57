"""Which web pages may call which routes."""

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
        self._site_paths = tuple(
            route.path.partition("{")[0]
            for route in routes
            if isinstance(route, Route) and route.takes_site_keys
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path, app = scope.get("path", ""), self._listed
        if path.startswith(FEATURES):
            # The flags document is open on any server, and sets its own headers for a CDN's sake.
            app = self._anyone if scope["method"] == "OPTIONS" else self._app
        elif self._keys.required and path.startswith(self._site_paths):
            app = self._anyone
        await app(scope, receive, send)


def _allowing(app: ASGIApp, origins: Sequence[str]) -> ASGIApp:
    return CORSMiddleware(
        app,
        allow_origins=origins,
        allow_methods=["*"],
        allow_headers=["*"],
        expose_headers=EXPOSED,
        max_age=PREFLIGHT_SECONDS,
    )
