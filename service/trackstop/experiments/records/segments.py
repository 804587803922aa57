"""Which segments a unit is in.

A segment is one value of one attribute, and the table names it as in `device=mobile`. A unit is in
at most one segment of each attribute. Those that have no value are in none, and are found by
subtraction. The names are a storage format.
"""

from collections.abc import Mapping, Sequence
from functools import lru_cache

from pydantic_core import from_json, to_json

from trackstop.design.segments import LONGEST_VALUE, MOST_VALUES

OTHER = "(other)"
"""Stands for every value that came after an attribute had its fill, or that is too long."""


def segment_name(attribute: str, value: str) -> str:
    return f"{attribute}={value}"


def attribute_and_value(segment: str) -> tuple[str, str]:
    attribute, _, value = segment.partition("=")
    return attribute, value


@lru_cache(maxsize=1024)
def segments_in(text: str | None) -> tuple[str, ...]:
    """The names of the segments that an assignment's row holds."""
    return tuple(segment_name(*pair) for pair in from_json(text).items()) if text else ()


def value_of(attributes: Mapping[str, object], attribute: str) -> str | None:
    """As text, so that 2, 2.0 and "2" are one segment. A name with dots may be a path."""
    value = attributes.get(attribute)
    if value is None and "." in attribute:
        value = attributes
        for step in attribute.split("."):
            value = value.get(step) if isinstance(value, Mapping) else None
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return (str(value) or None) if isinstance(value, str | int | float) else None


class KnownValues:
    """The values that have a segment of their own in one experiment."""

    def __init__(self, known: Mapping[str, set[str]] | None = None) -> None:
        self._known = {attribute: set(values) for attribute, values in (known or {}).items()}

    def copy(self) -> "KnownValues":
        return KnownValues(self._known)

    def note(self, segment: str) -> None:
        attribute, value = attribute_and_value(segment)
        if value != OTHER:
            self._known.setdefault(attribute, set()).add(value)

    def admit(self, attribute: str, value: str) -> str:
        """The value under which a unit counts: its own while there is room, or else `OTHER`."""
        known = self._known.setdefault(attribute, set())
        if value in known or value == OTHER:
            return value
        if len(known) >= MOST_VALUES or len(value) > LONGEST_VALUE or "\0" in value:
            return OTHER
        known.add(value)
        return value

    def recorded(
        self, wanted: Sequence[str], attributes: Mapping[str, object] | None
    ) -> str | None:
        """What the row of a unit that is being enrolled holds of its attributes."""
        if not (wanted and attributes):
            return None
        values = ((name, value_of(attributes, name)) for name in wanted)
        kept = {name: self.admit(name, value) for name, value in values if value is not None}
        return to_json(kept).decode() if kept else None
