"""What every request passes before its endpoint: the key and its scope, and the body.

A dependency would come too late for this. FastAPI reads a body of any size before it runs one, and
its JSON parser lets broken Unicode through. Parameters, dependencies and the call are FastAPI's.
"""

import re
from collections.abc import AsyncIterator, Callable, Coroutine
from typing import Annotated, Any, get_args

from fastapi import APIRouter, Path, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import StreamingResponse
from fastapi.routing import APIRoute
from pydantic import BaseModel
from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect

from trackstop.api import etags
from trackstop.api.access.keys import RANKS, secret_in
from trackstop.api.call import JSON, Call, Context, address_of
from trackstop.api.problems import ProblemError, as_problem, invalid_parameters
from trackstop.api.query import Parameters
from trackstop.experiments.scheduling.shares import TEAM
from trackstop.experiments.schemas.errors import ForbiddenError, unknown_experiment
from trackstop.experiments.schemas.requests import ID_PATTERN, LONGEST_ID
from trackstop.experiments.schemas.teams import Role
from trackstop.storage.phases import SEPARATOR
from trackstop.teams.principal import ANONYMOUS

EXPERIMENT = "/v1/experiments/{id}"
FEATURES = "/api/features/"
FLAG = "/ofrep/v1/evaluate/flags/{id"
_ID = re.compile(ID_PATTERN)
_EARLIER_PHASE = re.compile(rf"{SEPARATOR}[1-9][0-9]?\Z")

Id = Annotated[str, Path(description="The experiment's id.", examples=["checkout"])]


def needs(
    role: Role,
    *,
    site: bool = False,
    idempotent: bool = False,
    etag: bool = False,
    creates: bool = False,
    scopes_itself: bool = False,
) -> dict[str, Any]:
    """A route's `openapi_extra`. The role stated there is the one that is enforced.

    With `site`, a site key may call it too, within its rate limit and from a page of any origin.
    A key's prefix is checked against the experiment in the path. A route that has none is closed to
    such a key, unless it `scopes_itself`: it keeps to `call.caller`'s scope, or holds no data.
    A PUT that `creates` what is missing must itself honour `If-None-Match: *`.
    """
    return {
        "x-role": role,
        **({"x-site": True} if site else {}),
        "x-idempotent": idempotent,
        "x-etag": etag,
        "x-creates": creates,
        "x-scopes-itself": scopes_itself,
    }


def public() -> dict[str, Any]:
    """The `openapi_extra` of a route that anyone may call."""
    return {"security": []}


class RouteError(Exception):
    """A route is declared in a way that would leave it less guarded than it looks."""


class Route(APIRoute):
    def __init__(self, path: str, *args: Any, **options: Any) -> None:
        super().__init__(path, *args, **options)
        if self.methods and "GET" in self.methods:
            self.methods.add("HEAD")
        stated = self.openapi_extra or {}
        self.names_experiment = path.startswith((EXPERIMENT, FLAG))
        self.scopes_itself: bool = stated.get("x-scopes-itself", False)
        self.creates: bool = stated.get("x-creates", False)
        # A write that takes no body still waits for one that was declared, so that a request
        # which was cut short changes nothing.
        self.ignores_body = "GET" not in (self.methods or ()) and "requestBody" not in stated
        self.role: Role | None = stated.get("x-role")
        self.takes_site_keys: bool = stated.get("x-site", False)
        # Browsers, probes, CDNs and the clients of other people's protocols add parameters of
        # their own. Those protocols are the routes that a site key may call.
        is_our_own = path.startswith("/v1/") and not self.takes_site_keys
        self.parameters = Parameters(self.dependant) if is_our_own else None
        if self.role == "site":
            raise RouteError(f'{path} must state needs("read" or "write", site=True)')
        if self.role not in (RANKS if stated.get("security") != [] else [None]):
            raise RouteError(f"{path} must state openapi_extra=needs(role), or else public()")

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        self._stock_handler = super().get_route_handler()
        model: Any = None
        optional = False
        if self.body_field is not None:
            declared = self.body_field.field_info
            model = (*get_args(declared.annotation), declared.annotation)[0]
            optional = not declared.is_required()

        async def handle(request: Request) -> Response:
            try:
                call = await self._admit(request)
                body = model and await call.context.bodies.read(request, model, optional=optional)
                if model is None and self.ignores_body:
                    await call.context.bodies.discard(request)
                return await self.answer(call, body)
            except ClientDisconnect:
                return ProblemError(400, "incomplete_body", "The body was cut short.").response()
            except RequestValidationError as error:
                return self.refuse(request, invalid_parameters(error))
            except Exception as error:
                return self.refuse(request, as_problem(error))

        return handle

    async def answer(self, call: Call, body: Any) -> Response:
        request = call.request
        request.state.call = call
        response = await self._stock_handler(
            request if self.body_field is None else _Parsed(request, body)
        )
        if request.method == "HEAD" and isinstance(response, StreamingResponse):
            # The server drops the body, but only after all of it has been produced.
            response.body_iterator = _nothing()
        return response

    def refuse(self, request: Request, problem: ProblemError) -> Response:
        return problem.response()

    async def secret(self, request: Request) -> str:
        """The caller's key. A route of another protocol may look for it elsewhere."""
        return secret_in(request.headers)

    async def _admit(self, request: Request) -> Call:
        context: Context = request.app.state.context
        caller = ANONYMOUS
        if self.role is not None and not context.keys.required:
            context.origins.check(request.method, request.headers)
        elif self.role is not None:
            secret = await self.secret(request)
            caller = await context.keys.authorize(secret, self.role, site=self.takes_site_keys)
            # The flags document is not limited: it costs no more than a refusal, and a CDN asks
            # for it on everyone's behalf.
            if caller.role == "site" and request.method == "POST":
                context.rate.admit(caller.name, address_of(request))
        TEAM.set(caller.share)
        if self.names_experiment:
            # Beyond the scope, the answer is the same whether or not the experiment exists.
            name = request.path_params["id"]
            own = _EARLIER_PHASE.sub("", name) if SEPARATOR in name else name
            if len(own) > LONGEST_ID or not (_ID.fullmatch(own) and caller.covers(own)):
                raise unknown_experiment(name[:LONGEST_ID])
        elif caller.prefix and not self.scopes_itself:
            detail = "This is about the whole server, so it needs a key that has no prefix."
            raise ForbiddenError("out_of_scope", detail)
        if self.parameters is not None and request.scope["query_string"]:
            self.parameters.check(request.query_params)
        if request.method in ("PUT", "PATCH", "DELETE"):
            etags.refuse_unmet(request.headers, tagged=self.names_experiment, creates=self.creates)
        return Call(request, context, caller)


class _Parsed(Request):
    """Hands FastAPI a body that has been read and checked already."""

    def __init__(self, request: Request, parsed: BaseModel | None) -> None:
        super().__init__(dict(request.scope), request.receive)
        MutableHeaders(scope=self.scope)["content-type"] = JSON
        self._parsed = parsed

    async def body(self) -> bytes:
        return b"" if self._parsed is None else b"parsed"

    async def json(self) -> Any:
        return self._parsed


def router(tag: str, route_class: type[Route] = Route) -> APIRouter:
    return APIRouter(
        tags=[tag], route_class=route_class, generate_unique_id_function=lambda route: route.name
    )


async def _nothing() -> AsyncIterator[bytes]:
    yield b""
