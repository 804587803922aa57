"""The dashboard and the API reference. They are static and hold no data, so they need no key."""

from pathlib import Path
from typing import Any

from fastapi import Request, Response
from starlette.middleware.gzip import GZipMiddleware
from starlette.staticfiles import StaticFiles

from trackstop.api.problems import ProblemError
from trackstop.api.route import Route, public, router


class CompressedRoute(Route):
    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.app = GZipMiddleware(self.app, compresslevel=6)


routes = router("Pages", CompressedRoute)
_PAGE: dict[str, Any] = {"include_in_schema": False, "openapi_extra": public()}

FILES = StaticFiles(directory=Path(__file__).parents[2] / "dashboard")
# The one source of the recipes that the guide prints, the tests run and the dashboard shows.
RECIPES = {path.name: path for path in (Path(__file__).parents[2] / "recipes").glob("*.*")}
# Stated here because the system's table can be wrong: some Windows machines call scripts plain
# text, and a browser then refuses to run them.
MEDIA_TYPES = {
    ".html": "text/html; charset=utf-8",
    ".css": "text/css; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".svg": "image/svg+xml",
}
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
# Trusted types make the browser refuse any string as markup, so users' text can only be text.
DASHBOARD_POLICY = f"{POLICY}; img-src 'self'; require-trusted-types-for 'script'"
# Swagger UI renders Markdown, and keeps its icons inside its style sheet.
REFERENCE_POLICY = f"{POLICY}; img-src 'self' data:"


@routes.get("/", **_PAGE)
async def show_dashboard(request: Request) -> Response:
    return await _send(request, "index.html")


@routes.get("/docs", **_PAGE)
async def show_reference(request: Request) -> Response:
    return await _send(request, "reference.html", REFERENCE_POLICY)


@routes.get("/static/{name:path}", **_PAGE)
async def send_asset(request: Request, name: str) -> Response:
    if Path(name).suffix not in MEDIA_TYPES.keys() - {".html"}:
        raise ProblemError(404, "not_found", "Not Found.")
    return await _send(request, name)


@routes.get("/recipes/{name}", **_PAGE)
async def send_recipe(name: str) -> Response:
    """Each has the address http://127.0.0.1:8000 and the text "SITE_KEY", to be replaced."""
    if name not in RECIPES:
        raise ProblemError(404, "not_found", "Not Found.")
    return Response(RECIPES[name].read_bytes(), media_type="text/plain; charset=utf-8")


async def _send(request: Request, name: str, policy: str = DASHBOARD_POLICY) -> Response:
    response = await FILES.get_response(name, request.scope)
    response.headers.update(
        {
            "Content-Type": MEDIA_TYPES[Path(name).suffix],
            # Weak, because one tag stands for both encodings.
            "ETag": f"W/{response.headers['etag']}",
            "Cache-Control": "no-cache",
            "Content-Security-Policy": policy,
            "Referrer-Policy": "same-origin",
        }
    )
    return response
