"""An arm, and the payload that is served with it."""

import json
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, JsonValue

from trackstop.stats.part import Part
from trackstop.stats.values import Name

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


NamedArm = Annotated[
    Arm,
    BeforeValidator(
        lambda arm: arm if isinstance(arm, dict | Arm) else {"name": arm},
        json_schema_input_type=Name | Arm,
    ),
]
