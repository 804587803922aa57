"""The event stream: Segment's HTTP tracking API, what became of its messages, and exclusions."""

import base64
import binascii
import json
from typing import Annotated, Any

from fastapi import Path, Query, Request, Response

from trackstop.api.call import Call, ThisCall, plain
from trackstop.api.fast_route import FastRoute
from trackstop.api.problems import ProblemError
from trackstop.api.route import needs, router
from trackstop.experiments.queries.paging import Paging
from trackstop.experiments.schemas.replies import Page
from trackstop.experiments.schemas.stream import (
    EventNames,
    Excluded,
    Exclusion,
    NewExclusions,
    Received,
    RejectedMessage,
    StreamMessage,
)
from trackstop.stats.values import Name
from trackstop.traffic.events import listing
from trackstop.traffic.events.parsing import Reader
from trackstop.traffic.events.storing import Exclude, Readmit, StoreMessages

LARGEST_BATCH = 4 * 2**20
MOST_MESSAGES = 10_000


class SegmentRoute(FastRoute):
    """Segment's libraries send the key as the user name of Basic authentication, or in the body."""

    async def secret(self, request: Request) -> str:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "basic":
            try:
                return base64.b64decode(token).decode("latin-1").removesuffix(":")
            except (binascii.Error, ValueError):
                return ""
        if secret := await super().secret(request):
            return secret
        try:
            return str((await _body(request)).get("writeKey", ""))
        except ProblemError as problem:
            if problem.status in (408, 503):
                # A library sends the batch again after these, and would drop it after a 401.
                raise
            # A body that cannot be read holds no key.
            return ""


routes = router("Events")


async def _body(request: Request) -> dict[str, Any]:
    """Browsers send it as plain text, so the type is not asked for. The standard library's parser
    takes half of a surrogate pair, which is then the fault of one message at most."""
    if (body := getattr(request.state, "body", None)) is None:
        content = await request.app.state.context.bodies.unpacked(request, LARGEST_BATCH)
        try:
            body = request.state.body = json.loads(content.decode("utf-8-sig", "replace"))
        except (ValueError, RecursionError) as error:
            detail = f"The body is not valid JSON: {error}."
            raise ProblemError(400, "malformed_json", detail) from None
    if not isinstance(body, dict):
        raise ProblemError(422, "invalid_request", "The body must be a JSON object.")
    return body


async def _store(call: Call, kind: str | None) -> Response:
    body = await _body(call.request)
    sent = [body] if kind else body.get("batch")
    if not isinstance(sent, list) or len(sent) > MOST_MESSAGES:
        detail = f"batch must be a list of at most {MOST_MESSAGES:,} messages."
        raise ProblemError(422, "invalid_request", detail)
    call.carries(len(sent))
    reader = Reader(call.caller.prefix, call.service.clock(), body.get("sentAt"))
    batch = [reader.read(message, kind) for message in sent]
    if batch:
        await call.service.write(StoreMessages(batch))
    rejected = [
        RejectedMessage(index=index, message_id=row.id, detail=row.fault)
        for index, (row, _) in enumerate(batch)
        if row.fault is not None
    ]
    return plain(Received(accepted=len(batch) - len(rejected), rejected=rejected))


def _add_route(name: str, description: str, example: dict[str, Any], *older_names: str) -> None:
    async def receive(call: ThisCall) -> Response:
        return await _store(call, None if name == "batch" else name)

    content = {"application/json": {"schema": {"type": "object"}, "example": example}}
    stated = needs("write", site=True, scopes_itself=True)
    # Segment's browser library shortens each path to its first letter.
    for path in (name, name[0], *older_names):
        routes.add_api_route(
            f"/v1/{path}",
            receive,
            methods=["POST"],
            name=f"send_{path}",
            description=f"{description} The answer comes after the commit, and a retry is safe.",
            route_class_override=SegmentRoute,
            response_model=Received,
            include_in_schema=path == name,
            openapi_extra=stated | {"requestBody": {"required": True, "content": content}},
        )


_ORDER = {
    "messageId": "order-1042",
    "anonymousId": "visitor-7",
    "event": "Order Completed",
    "properties": {"revenue": 49.5},
}
_add_route(
    "batch",
    "Send Segment's messages. A bad one is left out and listed, and never refuses the others.",
    {"batch": [{"type": "track"} | _ORDER]},
    # Segment's Ruby library still posts its batches here.
    "import",
)
_add_route("track", "Send one event, or an exposure.", _ORDER)
_add_route(
    "identify",
    "Link an anonymous id to a user's. Traits are not kept.",
    {"anonymousId": "visitor-7", "userId": "user-12"},
)
_add_route(
    "alias", "Link an earlier id to a user's.", {"previousId": "visitor-7", "userId": "user-12"}
)
_add_route("page", "Send an event named `page`.", {"anonymousId": "visitor-7", "name": "Cart"})
_add_route("screen", "Send an event named `screen`.", {"anonymousId": "visitor-7", "name": "Cart"})
_add_route(
    "group",
    "Like `identify`. The group and its traits are not kept.",
    {"anonymousId": "visitor-7", "userId": "user-12", "groupId": "team-3"},
)

_READ, _ADMIN = needs("read", scopes_itself=True), needs("admin", scopes_itself=True)


@routes.get("/v1/events", response_model=Page[StreamMessage], openapi_extra=_READ)
async def list_events(call: ThisCall, query: Annotated[listing.EventFilter, Query()]) -> Response:
    """The latest messages, newest first, each with what it counted for or why it did not."""
    await call.service.look_at_all(call.caller.prefix)
    return plain(await call.read_json(listing.latest_messages, query))


@routes.get("/v1/events/names", response_model=EventNames, openapi_extra=_READ)
async def list_event_names(call: ThisCall) -> Response:
    """The events that have been sent, with their numeric properties and a cap that suits each."""
    return plain(await call.read_json(listing.event_names))


@routes.post("/v1/exclusions", response_model=Excluded, openapi_extra=_ADMIN)
async def exclude_units(call: ThisCall, body: NewExclusions) -> Response:
    """Leave bots or staff, and the ids linked to them, out of every experiment in the caller's
    scope, past and future. They are still served an arm. It is safe to repeat."""
    await call.service.write(Exclude(units := set(body.units), body.reason, call.caller))
    return plain(Excluded(units=len(units)))


@routes.get("/v1/exclusions", response_model=Page[Exclusion], openapi_extra=_READ)
async def list_exclusions(call: ThisCall, query: Annotated[Paging, Query()]) -> Response:
    """The units that are excluded within the caller's scope."""
    return plain(await call.read(listing.exclusions, query))


@routes.delete("/v1/exclusions/{unit:path}", status_code=204, openapi_extra=_ADMIN)
async def readmit_unit(
    call: ThisCall, unit: Annotated[Name, Path(description="The unit.", examples=["staff-3"])]
) -> Response:
    """Undo an exclusion. The unit counts again, with everything that it did."""
    await call.service.write(Readmit(unit, call.caller))
    return Response(status_code=204)
