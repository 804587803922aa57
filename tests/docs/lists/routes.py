"""Every route, from the OpenAPI document."""

from tests.docs.lists.markdown import openapi, table
from trackstop.api.reference.openapi import FEATURES

EXPERIMENT = "/v1/experiments/{id}/"
INTRODUCTION = (
    "A path with no leading slash is under `/v1/experiments/{id}/`. The role is the least that an "
    "[API key](operations.md#keys-and-roles) needs. A running server shows each route's body and "
    "answer, with examples, at `/docs` and `/openapi.json`. [The API's rules](api.md) apply to "
    "all of them."
)


def _role(path, operation):
    if path.startswith(FEATURES):
        # Its key is in the path, so it refuses every key that is not public.
        return "site only"
    role = operation.get("x-role") or "none"
    return f"{role}, or site" if operation.get("x-site") else role


def _row(path, method, operation):
    does = operation["description"].partition("\n\n")[0]
    query = [f"`{each['name']}`" for each in operation["parameters"] if each["in"] == "query"]
    return (
        f"`{method.upper()} {path.removeprefix(EXPERIMENT)}`",
        _role(path, operation),
        f"{does} Query: {', '.join(query)}." if query else does,
    )


def page():
    groups = {"Main loop": [], "Experiments": [], "Records": []}
    for path, operations in openapi()["paths"].items():
        for method, operation in operations.items():
            groups.setdefault(operation["tags"][0], []).append(_row(path, method, operation))
    yield from ("# Routes", INTRODUCTION)
    for tag, rows in groups.items():
        yield from (f"## {tag}", table(("Route", "Role", "What it does"), rows))
