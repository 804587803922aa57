"""Finds a request's route behind a proxy's path prefix, or after a base URL that ends in `/`."""

from starlette.responses import RedirectResponse
from starlette.types import ASGIApp, Receive, Scope, Send


class Prefix:
    """A proxy may strip the prefix or pass it on, and probes come without it.

    ASGI's `root_path` would leave the prefix in the path, which scopes an idempotency key. A retry
    must find its key by either address.
    """

    def __init__(self, app: ASGIApp, root_path: str) -> None:
        self._app, self._root = app, root_path

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if scope["type"] == "http":
            path = scope["path"]
            if path == self._root:
                # The dashboard's links are relative, so its address needs the slash.
                app = RedirectResponse(f"{self._root}/")
            elif path.startswith(f"{self._root}/"):
                scope["path"] = "/" + path.removeprefix(self._root).lstrip("/")
            elif path.startswith("//"):
                scope["path"] = "/" + path.lstrip("/")
        await app(scope, receive, send)
