"""Keys, webhooks and erasure."""

from typing import Annotated

from fastapi import Path, Query, Response

from trackstop.api.call import ThisCall, plain, written
from trackstop.api.route import needs, router
from trackstop.experiments.commands.base import Reply
from trackstop.experiments.queries.paging import Paging
from trackstop.experiments.schemas.errors import ConflictError
from trackstop.experiments.schemas.replies import Page
from trackstop.experiments.schemas.teams import (
    CreatedKey,
    CreatedWebhook,
    Delivery,
    Erased,
    Me,
    NewErasure,
    NewKey,
    NewWebhook,
    SecretRotation,
    StoredKey,
    Webhook,
)
from trackstop.teams import keys, webhooks

routes = router("Teams")
_ADMIN = needs("admin", scopes_itself=True)

Pages = Annotated[Paging, Query()]
KeyName = Annotated[str, Path(description="The key's name.", examples=["shop-backend"])]
WebhookId = Annotated[str, Path(description="The webhook's id.", examples=["wh_5f0c2a9be1d34c77"])]


@routes.get("/v1/me", response_model=Me, openapi_extra=needs("read", scopes_itself=True))
async def read_me(call: ThisCall) -> Response:
    """The caller's key. On a server with no keys, everyone is the admin `anonymous`."""
    caller = call.caller
    return plain(Me(name=caller.name, role=caller.role, prefix=caller.prefix or None))


@routes.post("/v1/keys", status_code=201, response_model=CreatedKey, openapi_extra=_ADMIN)
async def create_key(call: ThisCall, body: NewKey) -> Response:
    """Make a key. Its `secret` is answered once. A key with a prefix cannot make a wider one."""
    if not call.context.keys.required:
        raise ConflictError(
            "server_is_open",
            "This server has no keys, so anyone may do anything and a new key would guard nothing. "
            "Restart it with an admin key in TRACKSTOP_API_KEYS, and make the others with that.",
        )
    call.caller.check_covers(body.prefix or "", "/prefix")
    if call.context.keys.is_reserved(body.name):
        raise keys.name_taken(body.name)
    return _with_secret(await call.service.write(keys.CreateKey(body, call.caller)))


@routes.get("/v1/keys", response_model=Page[StoredKey], openapi_extra=_ADMIN)
async def list_keys(call: ThisCall, query: Pages) -> Response:
    """The stored keys within the caller's prefix, oldest first, without their secrets."""
    return plain(await call.read(keys.list_keys, query))


@routes.delete("/v1/keys/{name}", status_code=204, openapi_extra=_ADMIN)
async def revoke_key(call: ThisCall, name: KeyName) -> Response:
    """Every replica refuses the key within 2 seconds. The keys and webhooks that it made stay."""
    await call.service.write(keys.RevokeKey(name, call.caller))
    call.context.keys.stored.forget()
    return Response(status_code=204)


@routes.post(
    "/v1/webhooks",
    status_code=201,
    response_model=CreatedWebhook,
    openapi_extra=needs("admin", idempotent=True, scopes_itself=True),
)
async def create_webhook(call: ThisCall, body: NewWebhook) -> Response:
    """Have events posted to a URL, at least once each, signed as Standard Webhooks specifies."""
    call.caller.check_covers(body.prefix or call.caller.prefix, "/prefix")
    call.context.destinations.check_url(body.url)
    job = webhooks.CreateWebhook(body, call.caller, call.idempotency(body))
    return _with_secret(await call.service.write(job))


@routes.get("/v1/webhooks", response_model=Page[Webhook], openapi_extra=_ADMIN)
async def list_webhooks(call: ThisCall, query: Pages) -> Response:
    """The webhooks within the caller's prefix, oldest first, without their secrets."""
    return plain(await call.read(webhooks.list_webhooks, query))


@routes.get("/v1/webhooks/{id}", response_model=Webhook, openapi_extra=_ADMIN)
async def read_webhook(call: ThisCall, id: WebhookId) -> Response:
    """One webhook with its health, and without its secret."""
    return plain(await call.read(webhooks.read_webhook, id))


@routes.post(
    "/v1/webhooks/{id}/test",
    status_code=201,
    response_model=Delivery,
    responses={200: {"description": "An earlier test message is still waiting, and this is it."}},
    openapi_extra=_ADMIN,
)
async def test_webhook(call: ThisCall, id: WebhookId) -> Response:
    """Queue a signed `webhook.test` message. It gets one attempt, which the deliveries show."""
    return written(await call.service.write(webhooks.SendTest(id, call.caller)))


@routes.post("/v1/webhooks/{id}/enable", response_model=Webhook, openapi_extra=_ADMIN)
async def enable_webhook(call: ThisCall, id: WebhookId) -> Response:
    """Send to a disabled or throttled webhook again. Events that it has missed are not sent."""
    return written(await call.service.write(webhooks.EnableWebhook(id, call.caller)))


@routes.post(
    "/v1/webhooks/{id}/rotate",
    response_model=CreatedWebhook,
    openapi_extra=needs("admin", idempotent=True, scopes_itself=True),
)
async def rotate_webhook_secret(
    call: ThisCall, id: WebhookId, body: SecretRotation | None = None
) -> Response:
    """Make a new signing secret. For a while, each message is also signed with the old one."""
    overlap = (body or SecretRotation()).overlap_seconds
    job = webhooks.RotateSecret(id, overlap, call.caller, call.idempotency(body))
    return _with_secret(await call.service.write(job))


@routes.delete("/v1/webhooks/{id}", status_code=204, openapi_extra=_ADMIN)
async def delete_webhook(call: ThisCall, id: WebhookId) -> Response:
    """Deliveries that are still pending are dropped."""
    await call.service.write(webhooks.DeleteWebhook(id, call.caller))
    return Response(status_code=204)


@routes.get("/v1/webhooks/{id}/deliveries", response_model=Page[Delivery], openapi_extra=_ADMIN)
async def list_deliveries(call: ThisCall, id: WebhookId, query: Pages) -> Response:
    """The last 30 days' events for this webhook, newest first, and what became of each."""
    return plain(await call.read(webhooks.list_deliveries, id, query))


@routes.post("/v1/erasures", response_model=Erased, openapi_extra=_ADMIN)
async def erase_unit(call: ThisCall, body: NewErasure) -> Response:
    """Remove a unit's identifier from every experiment in the caller's scope. The totals stay.

    It is safe to repeat. If the unit asks again afterwards, it is enrolled as a newcomer.
    """
    return plain(await call.context.erasures.erase(body.unit, call.caller))


def _with_secret(reply: Reply) -> Response:
    response = written(reply)
    response.headers["Cache-Control"] = "no-store"
    return response
