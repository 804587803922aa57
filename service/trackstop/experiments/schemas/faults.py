"""A validation error in the caller's terms: where it is, and what is wrong."""

from functools import cache
from typing import Any

from pydantic import BaseModel
from pydantic_core import ErrorDetails, SchemaValidator

LONGEST_DETAIL = 500


@cache
def hasty(model: type[BaseModel]) -> SchemaValidator:
    """The model's validator, but leaving each list and mapping at its first bad member."""

    def failing_fast(schema: Any) -> Any:
        if isinstance(schema, list | tuple):
            return type(schema)(map(failing_fast, schema))
        if not isinstance(schema, dict):
            return schema
        kind = schema.get("type")
        data = ("default", "expected", "metadata", "members") if isinstance(kind, str) else ()
        copy = {name: each if name in data else failing_fast(each) for name, each in schema.items()}
        return copy | {"fail_fast": True} if kind in ("list", "tuple", "dict", "set") else copy

    return SchemaValidator(failing_fast(model.__pydantic_core_schema__), _use_prebuilt=False)


def cause_of(error: ErrorDetails) -> str:
    if error["type"] == "extra_forbidden":
        return "this field is not known"
    if error["type"].startswith(("greater_than", "less_than")):
        [limit] = error["ctx"].values()
        if isinstance(limit, float):
            # Pydantic writes 1e-100 out in full.
            return f"{error['msg'].rpartition(' ')[0]} {limit:.15g}"
    return error["msg"].removeprefix("Value error, ")[:LONGEST_DETAIL]


def pointer_to(error: ErrorDetails, given: Any) -> str:
    """Follow the error's path through the input, which skips the names of unions' members."""
    parts, path = [], error["loc"]
    for depth, part in enumerate(path):
        is_member = isinstance(given, dict) and part in given
        if is_member and depth + 1 < len(path) and part in (given.get("kind"), given.get("rule")):
            continue
        if is_member or (isinstance(given, list) and isinstance(part, int) and part < len(given)):
            given = given[part]
        elif not (depth == 0 or (error["type"] == "missing" and depth + 1 == len(path))):
            continue
        parts.append(escaped(str(part)))
    if error["type"] == "union_tag_invalid":
        parts.append(error["ctx"]["discriminator"].strip("'"))
    return "".join(f"/{part}" for part in parts)


def escaped(name: str) -> str:
    """As one part of a JSON Pointer."""
    return name[:LONGEST_DETAIL].replace("~", "~0").replace("/", "~1")
