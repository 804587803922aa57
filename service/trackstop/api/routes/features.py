"""The flags document, at the address where GrowthBook's SDKs look for it."""

from typing import Annotated

from fastapi import Path, Request, Response
from pydantic import JsonValue

from trackstop.api.call import JSON, ThisCall
from trackstop.api.fast_route import FastRoute
from trackstop.api.problems import ProblemError
from trackstop.api.route import FEATURES, needs, router
from trackstop.experiments.schemas.requests import example
from trackstop.stats.reply import ReplyBody

# A cache answers for half a minute, and for a day while the server is down. `s-maxage` would
# forbid the second, because it also tells a CDN never to serve what is stale.
CACHE_CONTROL = "public, max-age=30, stale-if-error=86400"
# A CDN gives one copy to all, so these do not depend on who is asking.
_FOR_ANY_PAGE = {"Access-Control-Allow-Origin": "*", "Access-Control-Expose-Headers": "ETag"}
_HEADERS = [
    (name.lower().encode(), value.encode())
    for name, value in (
        _FOR_ANY_PAGE | {"Cache-Control": CACHE_CONTROL, "Vary": "Accept-Encoding"}
    ).items()
]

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
        problem.headers |= _FOR_ANY_PAGE | {"Cache-Control": "no-store"}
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
    document, headers = await call.context.documents.read(call.caller.prefix), call.request.headers
    if (held := headers.get("if-none-match", "")) == "*" or document.tag in held:
        response = Response(status_code=304)
    elif _takes_gzip(headers.get("accept-encoding", "")):
        response = Response(document.gzipped, headers={"Content-Encoding": "gzip"}, media_type=JSON)
    else:
        response = Response(document.body, media_type=JSON)
    # The tag is weak because it stands for both encodings.
    response.raw_headers += [*_HEADERS, (b"etag", f'W/"{document.tag}"'.encode())]
    return response


def _takes_gzip(accepted: str) -> bool:
    offers = (offer.partition(";q=") for offer in accepted.lower().replace(" ", "").split(","))
    return any(name == "gzip" and (not weight or weight.strip("0.")) for name, _, weight in offers)
