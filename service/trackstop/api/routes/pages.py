"""The dashboard and the API reference. They are static and hold no data, so they need no key."""

import asyncio
import gzip
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from fastapi import Response

from trackstop.api.call import Call, ThisCall, digest
from trackstop.api.problems import ProblemError
from trackstop.api.route import public, router

routes = router("Pages")
_PAGE: dict[str, Any] = {
    "methods": ["GET", "HEAD"],
    "include_in_schema": False,
    "openapi_extra": public(),
}

FOLDER = Path(__file__).parents[2] / "dashboard"
# Stated here because the system's table can be wrong: some Windows machines call scripts plain
# text, and a browser then refuses to run them.
MEDIA_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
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


class File(NamedTuple):
    content: bytes
    compressed: bytes
    tag: str


@routes.api_route("/", **_PAGE)
async def show_dashboard(call: ThisCall) -> Response:
    return await _send(call, "index.html")


@routes.api_route("/docs", **_PAGE)
async def show_reference(call: ThisCall) -> Response:
    return await _send(call, "reference.html", REFERENCE_POLICY)


@routes.api_route("/static/{name:path}", **_PAGE)
async def send_asset(call: ThisCall, name: str) -> Response:
    if name not in _assets():
        raise ProblemError(404, "not_found", "Not Found.")
    return await _send(call, name)


@cache
def _assets() -> frozenset[str]:
    """A request only ever picks from this list, so no path can lead out of the folder."""
    files = (path for path in FOLDER.rglob("*") if path.suffix in MEDIA_TYPES.keys() - {".html"})
    return frozenset(path.relative_to(FOLDER).as_posix() for path in files)


@cache
def _load(name: str) -> File:
    content = (FOLDER / name).read_bytes()
    return File(content, gzip.compress(content, 6, mtime=0), digest(content))


async def _send(call: Call, name: str, policy: str = DASHBOARD_POLICY) -> Response:
    file = await asyncio.to_thread(_load, name)
    headers = {
        # Weak, because one tag stands for both encodings.
        "ETag": f'W/"{file.tag}"',
        "Cache-Control": "no-cache",
        "Vary": "Accept-Encoding",
        "Content-Security-Policy": policy,
        "Referrer-Policy": "same-origin",
    }
    if call.unchanged(file.tag):
        return Response(status_code=304, headers=headers)
    content = file.content
    if "gzip" in call.request.headers.get("accept-encoding", ""):
        content, headers["Content-Encoding"] = file.compressed, "gzip"
    return Response(content, headers=headers, media_type=MEDIA_TYPES[Path(name).suffix])
