"""The flags document, at the address where GrowthBook's SDKs look for it."""

from typing import Annotated

from fastapi import Path, Request, Response
from pydantic import JsonValue

from trackstop.api import etags
from trackstop.api.call import JSON, ThisCall
from trackstop.api.fast_route import FastRoute
from trackstop.api.problems import ProblemError
from trackstop.api.route import FEATURES, needs, router
from trackstop.experiments.schemas.requests import example
from trackstop.stats.reply import ReplyBody

# A cache answers for half a minute, and for a day while the server is down. `s-maxage` would
# forbid the second, because it also tells a CDN never to serve what is stale.
CACHE_CONTROL = "public, max-age=30, stale-if-error=86400"
_CACHED = {"Cache-Control": CACHE_CONTROL, "Vary": "Accept-Encoding"}
# A CDN gives one copy to all, so these do not depend on who is asking.
_FOR_ANY_PAGE = {"Access-Control-Allow-Origin": "*", "Access-Control-Expose-Headers": "ETag"}

Key = Annotated[
    str,
    Path(description="A `site` key. A server with no keys takes any text.", examples=["site-key"]),
]


class FlagsDocument(ReplyBody):
    model_config = example(
        {"features": {"checkout": {"defaultValue": "blue", "rules": [{"force": "green"}]}}}
    )

    features: dict[str, dict[str, JsonValue]]
    """By experiment's id, in GrowthBook's format."""


class FeaturesRoute(FastRoute):
    async def secret(self, request: Request) -> str:
        return str(request.path_params["key"]).encode(errors="replace").decode("latin-1")

    def refuse(self, request: Request, problem: ProblemError) -> Response:
        if problem.status == 401:
            problem.detail = "The address must end in a valid key that has the site role."
        problem.headers |= _for_pages(request) | {"Cache-Control": "no-store"}
        return problem.response()


routes = router("Flags document", FeaturesRoute)


@routes.get(
    FEATURES + "{key}",
    response_model=FlagsDocument,
    openapi_extra=needs("read", site=True, etag=True, scopes_itself=True),
)
async def read_features(call: ThisCall, key: Key) -> Response:
    """GrowthBook's SDK payload, for the experiments whose reward is an event.

    It takes only a `site` key, since an address ends up in pages, caches and proxies' logs.
    """
    if call.context.keys.required and call.caller.role != "site":
        detail = (
            f"This key has the {call.caller.role} role, and an address is no place for it. Make a "
            "key with the site role. If this one has been in a page, replace it."
        )
        raise ProblemError(403, "site_key_required", detail)
    document, asked = await call.context.documents.read(call.caller.prefix), call.request.headers
    # The tag is weak because it stands for both encodings.
    headers = _CACHED | _for_pages(call.request) | {"ETag": f'W/"{document.tag}"'}
    if etags.is_held(asked, document.tag):
        return Response(status_code=304, headers=headers)
    if _takes_gzip(asked.get("accept-encoding", "")):
        return Response(document.gzipped, 200, headers | {"Content-Encoding": "gzip"}, JSON)
    return Response(document.body, 200, headers, JSON)


def _for_pages(request: Request) -> dict[str, str]:
    """With no key to guard it, the document is only for the origins that the operator lists."""
    return _FOR_ANY_PAGE if request.app.state.context.keys.required else {}


def _takes_gzip(accepted: str) -> bool:
    offers = (offer.partition(";q=") for offer in accepted.lower().replace(" ", "").split(","))
    return any(name == "gzip" and (not weight or weight.strip("0.")) for name, _, weight in offers)
