"""A tree as callers write it, and the faults for which it is refused."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any, NoReturn, TypeAlias

from pydantic import AfterValidator, ValidationError, WithJsonSchema
from pydantic_core import InitErrorDetails

MOST_DEPTH = 64
MOST_NODES = 50_000
LONGEST_NAME = 256

Path: TypeAlias = tuple[str, ...]
Node: TypeAlias = Mapping[str, Any]
"""Each move leads to an arm's name or to another node."""


def refuse(path: Path, reason: str) -> NoReturn:
    """Raise a validation error that points into the field being checked."""
    error = InitErrorDetails(
        type="value_error", loc=path, input=None, ctx={"error": ValueError(reason)}
    )
    raise ValidationError.from_exception_data("tree", [error])


def walk(node: Node, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """Everything below a node with the moves that lead to it, parents first."""
    for move, child in node.items():
        yield (*path, move), child
        if isinstance(child, dict):
            yield from walk(child, (*path, move))


def _is_name(text: Any) -> bool:
    if not isinstance(text, str) or not 0 < len(text) <= LONGEST_NAME:
        return False
    return "\0" not in text and text.encode(errors="replace").decode() == text


def _well_formed(root: dict[str, Any]) -> dict[str, Any]:
    if len(root) < 2:
        refuse((), "the root needs at least 2 moves, or there is nothing to choose")
    for count, (path, child) in enumerate(walk(root), 1):
        if not _is_name(path[-1]):
            refuse(path[:-1], f"a move's name is 1 to {LONGEST_NAME} characters of text, no NUL")
        if count > MOST_NODES:
            refuse((), f"a tree may have at most {MOST_NODES:,} moves in all")
        if len(path) > MOST_DEPTH:
            refuse(path, f"a tree may be at most {MOST_DEPTH} moves deep")
        if child == {}:
            refuse(path, "this node has no moves: where the game ends, name an arm instead")
        if not (isinstance(child, dict) or _is_name(child)):
            refuse(path, "a move leads to an arm's name, or to an object of further moves")
    return root


Root = Annotated[
    dict[str, Any],
    AfterValidator(_well_formed),
    WithJsonSchema(
        {
            "type": "object",
            "minProperties": 2,
            "additionalProperties": {
                "anyOf": [{"type": "string"}, {"type": "object", "minProperties": 1}]
            },
        }
    ),
]
