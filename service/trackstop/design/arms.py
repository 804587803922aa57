"""An arm, and the payload that is served with it."""

import json
from collections.abc import Collection
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field, JsonValue

from trackstop.stats.part import Part
from trackstop.stats.values import Name, Number

MOST_ARMS = 10_000
MOST_PAYLOAD_BYTES = 16_384
DEEPEST_PAYLOAD = 32


def _depth(value: JsonValue) -> int:
    inner = (
        value.values() if isinstance(value, dict) else value if isinstance(value, list) else None
    )
    return 0 if inner is None else 1 + max(map(_depth, inner), default=0)


def _fits(payload: JsonValue) -> JsonValue:
    if payload is None:
        return None
    if _depth(payload) > DEEPEST_PAYLOAD:
        raise ValueError(f"a payload may be nested at most {DEEPEST_PAYLOAD} levels deep")
    try:
        text = json.dumps(payload, allow_nan=False, ensure_ascii=False, separators=(",", ":"))
        size = len(text.encode())
    except ValueError:
        raise ValueError("a payload cannot hold NaN, Infinity or broken Unicode") from None
    if size > MOST_PAYLOAD_BYTES:
        raise ValueError(f"a payload may be at most {MOST_PAYLOAD_BYTES:,} bytes of JSON")
    return payload


class Arm(Part):
    name: Name
    """Any text that is unique in the experiment."""
    payload: Annotated[JsonValue, AfterValidator(_fits)] = None
    """Any JSON, returned with each assignment of this arm."""
    amount: Number | None = Field(None, exclude_if=lambda amount: amount is None)
    """For a dose: its size as a number, in any one unit. Default: read from the name."""


NamedArm = Annotated[
    Arm,
    BeforeValidator(
        lambda arm: arm if isinstance(arm, dict | Arm) else {"name": arm},
        json_schema_input_type=Name | Arm,
    ),
]

Split = Annotated[
    dict[Name, Annotated[Number, Field(ge=0)]],
    Field(max_length=MOST_ARMS, examples=[{"blue": 0.9, "green": 0.1}]),
]
"""Each arm's share. They are scaled to add up to 1, and an arm that is left out has none."""


def check_split(split: dict[str, float], names: Collection[str]) -> dict[str, float]:
    if unknown := sorted(split.keys() - set(names)):
        raise ValueError(f"{unknown[0]!r} is not one of the arms")
    if sum(share > 0 for share in split.values()) < 2:
        raise ValueError("a split gives a share to at least 2 arms")
    return split
