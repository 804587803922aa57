"""Completes FastAPI's OpenAPI document with what every route shares."""

from copy import copy
from typing import Any

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from starlette.routing import BaseRoute

from trackstop.api.call import JSON
from trackstop.api.idempotency_key import LONGEST_IDEMPOTENCY_KEY
from trackstop.api.problems import MEDIA_TYPE, Problem
from trackstop.api.reference.examples import ANSWERS
from trackstop.api.route import EXPERIMENT, FEATURES, Route

_SCHEMAS = "#/components/schemas/"
_ERRORS = {
    "4XX": "Refused, and nothing changed. `code` says why, and `errors` names the fields.",
    "503": "Busy, or the database is unavailable. Retry after `Retry-After` seconds.",
}
_IDEMPOTENCY_KEY = {
    "name": "Idempotency-Key",
    "in": "header",
    "description": "Makes a retry safe for 24 hours: the same request gets the first answer again.",
    "schema": {"type": "string", "minLength": 1, "maxLength": LONGEST_IDEMPOTENCY_KEY},
}
_IF_NONE_MATCH = {
    "name": "If-None-Match",
    "in": "header",
    "description": "The `ETag` of an earlier answer.",
    "schema": {"type": "string"},
}
_IF_ABSENT = {
    "name": "If-None-Match",
    "in": "header",
    "description": "With `*`, the answer is 412 and nothing is written if this exists already.",
    "schema": {"type": "string", "enum": ["*"]},
}
_IF_MATCH = {
    "name": "If-Match",
    "in": "header",
    "description": "The `ETag` of the experiment or of its decision. If it is stale, the answer is "
    "412 and nothing is written.",
    "schema": {"type": "string"},
}


def document(app: FastAPI) -> dict[str, Any]:
    whole = get_openapi(
        title=app.title,
        version=app.version,
        description=app.description,
        routes=[_without_head(route) for route in app.routes],
        servers=app.servers,
        separate_input_output_schemas=False,
    )
    schemas = whole["components"]["schemas"]
    problem = Problem.model_json_schema(ref_template=_SCHEMAS + "{model}")
    schemas |= problem.pop("$defs") | {"Problem": problem}
    for name in ("HTTPValidationError", "ValidationError"):
        schemas.pop(name, None)
    for name, example in ANSWERS.items():
        schemas[name]["examples"] = [example]
    whole["components"]["securitySchemes"] = {
        "bearer": {"type": "http", "scheme": "bearer"},
        "key": {"type": "apiKey", "in": "header", "name": "X-API-Key"},
    }
    for path, operations in whole["paths"].items():
        for method, operation in operations.items():
            _complete(operation)
            if path.startswith(FEATURES):
                # Its key is in the path.
                operation["security"] = [{}]
            if method != "get" and path.startswith(EXPERIMENT):
                operation["parameters"].append(_IF_MATCH)
    return whole


def _without_head(route: BaseRoute) -> BaseRoute:
    """Every GET answers HEAD too, which would list each read twice under one id."""
    if isinstance(route, Route):
        route = copy(route)
        route.methods = (route.methods or set()) - {"HEAD"}
    return route


def _complete(operation: dict[str, Any]) -> None:
    responses, parameters = operation["responses"], operation.setdefault("parameters", [])
    responses.pop("422", None)
    if "200" in responses and "201" in responses:
        responses["200"].setdefault("content", {JSON: responses["201"]["content"][JSON]})
    for status, description in _ERRORS.items():
        content = {MEDIA_TYPE: {"schema": {"$ref": _SCHEMAS + "Problem"}}}
        responses[status] = {"description": description, "content": content}
    if operation.pop("x-idempotent", False):
        parameters.append(_IDEMPOTENCY_KEY)
    if operation.pop("x-creates", False):
        parameters.append(_IF_ABSENT)
    if operation.pop("x-etag", False):
        parameters.append(_IF_NONE_MATCH)
        responses["304"] = {"description": "Unchanged since the given `ETag`."}
    operation.pop("x-scopes-itself", None)
    if "x-role" in operation:
        # The empty choice is a server that has no keys.
        operation["security"] = [{"bearer": []}, {"key": []}, {}]
