"""The way from a request to an endpoint: guard, authorize, parse, call.

Endpoints are declared as FastAPI's, which gives the OpenAPI document. They are called from here,
because FastAPI's own handler reads a body before any check, accepts NaN and broken Unicode, and
costs more than a whole write's share of a transaction.
"""

import inspect
import re
from collections.abc import Callable, Coroutine
from typing import Annotated, Any, get_args

from fastapi import APIRouter, Path, Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel, ValidationError
from pydantic_core import from_json
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope, Send

from trackstop.api.call import JSON, Call, Context
from trackstop.api.keys import ANONYMOUS, Role
from trackstop.api.problems import ProblemError, as_problem, invalid
from trackstop.app.schemas.errors import unknown_experiment
from trackstop.app.schemas.requests import ID_PATTERN, LONGEST_ID

LARGEST_BODY = 16 * 2**20
# The JSON parser's own limit.
DEEPEST_BODY = 200
EXPERIMENT = "/v1/experiments/{id}"
_ID = re.compile(ID_PATTERN)

Id = Annotated[str, Path(description="The experiment's id.", examples=["checkout"])]


def needs(role: Role, *, idempotent: bool = False, etag: bool = False) -> dict[str, Any]:
    """A route's `openapi_extra`. The role stated there is the one that is enforced."""
    return {"x-role": role, "x-idempotent": idempotent, "x-etag": etag}


class Route(APIRoute):
    """Passes an endpoint its `call`, its path parameters, and its `body` and `query` models."""

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        handle = self.get_route_handler()

        # FastAPI's own wrapper prepares for dependencies, which no endpoint here has.
        async def app(scope: Scope, receive: Receive, send: Send) -> None:
            response = await handle(Request(scope, receive, send))
            await response(scope, receive, send)

        self.app = app

    def refuse(self, request: Request, problem: ProblemError) -> Response:
        return problem.response()

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        parameters = inspect.signature(self.endpoint).parameters
        body, query = (_model(parameters.get(name)) for name in ("body", "query"))
        optional = body is not None and parameters["body"].default is None
        role: Role | None = (self.openapi_extra or {}).get("x-role")

        async def handle(request: Request) -> Response:
            context: Context = request.app.state.context
            try:
                author = ANONYMOUS
                if role is not None:
                    if not context.keys:
                        context.origins.check(request.method, request.headers)
                    author = context.keys.authorize(request.headers, role)
                arguments: dict[str, Any] = dict(request.path_params)
                if "id" in arguments:
                    _check_id(arguments["id"])
                if body is not None:
                    arguments["body"] = await _read_body(request, body, optional=optional)
                if query is not None:
                    arguments["query"] = _read_query(request, query)
                response: Response = await self.endpoint(
                    Call(request, context, author), **arguments
                )
            except ClientDisconnect:
                return ProblemError(400, "incomplete_body", "The body was cut short.").response()
            except Exception as error:
                return self.refuse(request, as_problem(error))
            return response

        return handle


def router(tag: str, route_class: type[Route] = Route) -> APIRouter:
    return APIRouter(
        tags=[tag], route_class=route_class, generate_unique_id_function=lambda route: route.name
    )


def too_large(limit: int) -> ProblemError:
    return ProblemError(413, "body_too_large", f"The body may be at most {limit:,} bytes.")


def check_length(request: Request, limit: int) -> None:
    """Refuse a body by its declared length, before any of it is read."""
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large(limit)


def _model(parameter: inspect.Parameter | None) -> type[BaseModel] | None:
    if parameter is None:
        return None
    model: type[BaseModel] = (*get_args(parameter.annotation), parameter.annotation)[0]
    return model


def _check_id(identifier: str) -> None:
    if len(identifier) > LONGEST_ID or not _ID.fullmatch(identifier):
        raise unknown_experiment(identifier[:LONGEST_ID])


async def _read_body(
    request: Request, model: type[BaseModel], *, optional: bool
) -> BaseModel | None:
    check_length(request, LARGEST_BODY)
    content = bytearray()
    async for chunk in request.stream():
        content += chunk
        if len(content) > LARGEST_BODY:
            raise too_large(LARGEST_BODY)
    if optional and (not content or content == b"null"):
        return None
    if not content:
        raise ProblemError(422, "invalid_request", "This route needs a JSON body.")
    kind = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if kind != JSON and not kind.endswith("+json"):
        detail = "Send the body with the header Content-Type: application/json."
        raise ProblemError(415, "unsupported_media_type", detail)
    content = content.removeprefix(b"\xef\xbb\xbf")
    try:
        return model.model_validate_json(content)
    except ValidationError as error:
        raise invalid(error, _parsed(content)) from None


def _parsed(content: bytearray) -> Any:
    try:
        return from_json(content)
    except ValueError as error:
        cause = str(error).replace(
            "recursion limit exceeded", f"more than {DEEPEST_BODY} levels of nesting"
        )
        raise ProblemError(400, "malformed_json", f"The body is not valid JSON: {cause}.") from None


def _read_query(request: Request, model: type[BaseModel]) -> BaseModel:
    given = dict(request.query_params)
    try:
        return model.model_validate(given)
    except ValidationError as error:
        raise invalid(error, given) from None
