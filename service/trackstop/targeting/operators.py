"""The tests that a condition can make of one value. No value is ever converted to another type."""

import math
import operator
import re
from collections.abc import Callable
from functools import partial
from typing import Any

Test = Callable[[Any], bool]

TYPES = ("string", "number", "boolean", "array", "object", "null")
# JavaScript rounds whole numbers from here on, and Python does not.
_INEXACT = 2**53
_ORDERS = {"lt": operator.lt, "lte": operator.le, "gt": operator.gt, "gte": operator.ge}


def type_of(value: Any) -> str:
    if isinstance(value, str):
        return "string"
    if value is None:
        return "null"
    if isinstance(value, bool):
        return "boolean"
    if isinstance(value, int | float):
        return "number"
    return "array" if isinstance(value, list) else "object"


def negated(test: Test) -> Test:
    return lambda value: not test(value)


def equal_to(operand: Any) -> Test:
    kind = type_of(_plain(operand))
    return lambda value: value == operand and type_of(value) == kind


def listed(operand: Any) -> list[Any]:
    if not isinstance(operand, list) or not operand:
        raise ValueError("give a list that is not empty")
    return operand


def _plain(operand: Any) -> Any:
    kind = type_of(operand)
    if kind in ("array", "object"):
        raise ValueError(
            "compare with text, a number, true, false or null; use $in for one of several "
            'values, and a name like "cart.size" for a nested one'
        )
    if kind == "number" and not (abs(operand) < _INEXACT and math.isfinite(operand)):
        raise ValueError("a number must be smaller than 2^53; write a long identifier as text")
    return operand


def _ascii(operand: Any) -> str:
    if not isinstance(operand, str) or not operand.isascii():
        raise ValueError("give ASCII text, because the SDKs may treat other text differently")
    return operand


def _among(operand: Any) -> Test:
    """A list passes if any of its items does."""
    allowed = {(type_of(_plain(each)), each) for each in listed(operand)}

    def is_allowed(value: Any) -> bool:
        return not isinstance(value, list | dict) and (type_of(value), value) in allowed

    return lambda value: any(map(is_allowed, value if isinstance(value, list) else (value,)))


def _among_in_any_case(operand: Any) -> Test:
    allowed = {_ascii(each).lower() for each in listed(operand)}

    def is_allowed(value: Any) -> bool:
        return isinstance(value, str) and value.lower() in allowed

    return lambda value: any(map(is_allowed, value if isinstance(value, list) else (value,)))


def _ordered(holds: Callable[[Any, Any], bool], operand: Any) -> Test:
    kind = type_of(_plain(operand))
    if kind == "number":
        return lambda value: type_of(value) == "number" and holds(value, operand)
    if kind != "string":
        raise ValueError("only numbers and text have an order")
    bound = _sort_key(operand)
    return lambda value: isinstance(value, str) and holds(_sort_key(value), bound)


def _sort_key(text: str) -> bytes:
    """JavaScript orders text by its UTF-16 code units."""
    return text.encode("utf-16-be", "surrogatepass")


def _version(holds: Callable[[Any, Any], bool], operand: Any) -> Test:
    bound = _version_key(_ascii(operand))
    return lambda value: isinstance(value, str) and holds(_version_key(value), bound)


def _version_key(version: str) -> str:
    """Text that sorts as versions do: 1.9.0 before 1.10.0-beta, and that before 1.10.0."""
    parts = re.split(r"[-.]", (version or "0").removeprefix("v").partition("+")[0])
    padded = [part.rjust(5) if part.isascii() and part.isdigit() else part for part in parts]
    return "-".join([*padded, "~"] if len(parts) == 3 else padded)


def _exists(operand: Any) -> Test:
    if not isinstance(operand, bool):
        raise ValueError("give true or false")
    return lambda value: (value is not None) == operand


def _of_type(operand: Any) -> Test:
    if operand not in TYPES:
        raise ValueError(f"give one of {', '.join(TYPES)}")
    return lambda value: type_of(value) == operand


# Each of these checks its operand, and returns the test.
OPERATORS: dict[str, Callable[[Any], Test]] = {
    "$eq": equal_to,
    "$ne": lambda operand: negated(equal_to(operand)),
    "$in": _among,
    "$nin": lambda operand: negated(_among(operand)),
    "$ini": _among_in_any_case,
    "$nini": lambda operand: negated(_among_in_any_case(operand)),
    **{f"${name}": partial(_ordered, holds) for name, holds in _ORDERS.items()},
    "$veq": partial(_version, operator.eq),
    "$vne": lambda operand: negated(_version(operator.eq, operand)),
    **{f"$v{name}": partial(_version, holds) for name, holds in _ORDERS.items()},
    "$exists": _exists,
    "$type": _of_type,
}
