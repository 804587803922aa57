"""What a field should look like, for someone who gave a plain value where an object belongs."""

from collections.abc import Iterator
from functools import cache
from typing import Any, TypeAlias

from pydantic import BaseModel

Schema: TypeAlias = dict[str, Any]
NEEDS_AN_OBJECT = ("model_type", "model_attributes_type", "dict_type")
"""Pydantic's types of error for such a value."""


def object_wanted(model: type[BaseModel], pointer: str) -> str | None:
    """The sentence that describes the object at this JSON Pointer, or None if its keys are free."""
    root = _schema_of(model)
    found = [*_alternatives(root, root)]
    for part in pointer.split("/")[1:]:
        inner = (each.get("properties", {}).get(part) or each.get("items") for each in found)
        found = [each for schema in inner if schema for each in _alternatives(schema, root)]
    for schema in found:
        if choice := schema.get("discriminator"):
            values = ", ".join(sorted(choice["mapping"]))
            return f'give an object whose "{choice["propertyName"]}" is one of {values}'
        if fields := schema.get("properties"):
            return f"give an object. It can have the fields {', '.join(fields)}"
    return None


@cache
def _schema_of(model: type[BaseModel]) -> Schema:
    return model.model_json_schema()


def _alternatives(schema: Schema, root: Schema) -> Iterator[Schema]:
    """The schema itself, and then each that it refers to or offers as a choice."""
    yield schema
    if reference := schema.get("$ref"):
        yield from _alternatives(root["$defs"][reference.rpartition("/")[2]], root)
    for each in (*schema.get("anyOf", ()), *schema.get("oneOf", ())):
        yield from _alternatives(each, root)
