"""A validation error in the caller's terms: where it is, and what is wrong."""

from typing import Any

from pydantic_core import ErrorDetails

LONGEST_DETAIL = 500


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
