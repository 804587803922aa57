"""Where stored answers, checkpoints and webhook events name a unit."""

from collections.abc import Collection
from typing import Any

from pydantic_core import to_json

# These fields describe the experiment, so they stay even if they happen to match a unit's id.
_KEPT = frozenset({"design", "payload", "payloads", "point", "weights", "metrics"})
_SENTENCES = frozenset({"detail", "message", "summary"})
_OVERRIDES = frozenset({"overrides", "value", "previous"})
# With more ids than this, it is quicker to search for what they have in common.
MOST_TEXTS = 20


def mention_texts(unit: str, ids: Collection[str] = ()) -> set[str]:
    """The texts to search for, to find stored JSON that names the unit or its observations' ids."""
    if len(ids) > MOST_TEXTS:
        return {_spelt(unit), _spelt(repr(unit)[1:-1])}
    names = {unit, *ids}
    phrases = (phrase for name in names for phrase in _phrases(name))
    return {*(f'"{_spelt(name)}"' for name in names), *map(_spelt, phrases)}


def without(stored: Any, unit: str, renamed: dict[str, str]) -> Any:
    """Stored JSON with the unit taken out. `renamed` gives the new ids of its observations."""
    if isinstance(stored, list):
        return [without(item, unit, renamed) for item in stored]
    if not isinstance(stored, dict):
        return stored
    clean = {}
    for name, value in stored.items():
        if name == "unit" and value == unit:
            value = None
        elif name == "repeated" and isinstance(value, list):
            value = [other for other in value if other != unit]
        elif name == "id" and "stored" in stored:
            value = renamed.get(value, value)
        elif name in _OVERRIDES and isinstance(value, dict):
            value = {other: arm for other, arm in value.items() if other != unit}
        elif name in _SENTENCES and isinstance(value, str):
            for text in (unit, *renamed):
                for phrase, replacement in _phrases(text).items():
                    value = value.replace(phrase, replacement)
        elif name not in _KEPT:
            value = without(value, unit, renamed)
        clean[name] = value
    return clean


def _phrases(name: str) -> dict[str, str]:
    """The ways in which a refusal or a trial's warning names a unit, and what replaces each."""
    return {
        repr(name): "(erased)",
        f"patient {name} (": "an erased patient (",
        f"observation {name} at “": "an erased observation at “",
    }


def _spelt(text: str) -> str:
    return to_json(text).decode()[1:-1]
