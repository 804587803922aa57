"""GrowthBook's conditions on attributes, as far as its Python and JavaScript SDKs agree."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property, lru_cache
from typing import Any

from pydantic import ConfigDict, RootModel, field_validator

from trackstop.targeting.operators import OPERATORS, Test, equal_to, listed, negated

LONGEST_CONDITION = 16_384
DEEPEST_CONDITION = 16
MOST_TESTS = 100

_JOINS: dict[str, Callable[[Iterator[bool]], bool]] = {
    "$and": all,
    "$or": any,
    "$nor": lambda results: not any(results),
}
_ON_LISTS = ("$size", "$all", "$elemMatch")
_PATTERNS = ("$regex", "$regexi", "$notRegex", "$notRegexi")
_INDEX = re.compile(r"0|[1-9][0-9]{0,8}")


class Condition(RootModel[dict[str, Any]]):
    """A GrowthBook condition, such as `{"country": {"$in": ["DE", "AT"]}, "age": {"$gte": 18}}`.
    Types must match: the text "18" is not the number 18. Regular expressions are not taken."""

    model_config = ConfigDict(frozen=True)

    @field_validator("root")
    @classmethod
    def _is_understood(cls, condition: dict[str, Any]) -> dict[str, Any]:
        _check_nesting(condition, DEEPEST_CONDITION)
        text = _canonical(condition)
        if len(text) > LONGEST_CONDITION:
            raise ValueError(f"a condition may have at most {LONGEST_CONDITION:,} characters")
        _compiled(text)
        return condition

    def matches(self, attributes: Mapping[str, Any]) -> bool:
        """Whether these JSON values pass. One that is absent is read as null."""
        return _compiled(self.text)(attributes)

    @cached_property
    def attributes(self) -> frozenset[str]:
        """The attributes that it reads. For "cart.size", that is "cart"."""
        return frozenset(_names(self.root))

    @cached_property
    def text(self) -> str:
        return _canonical(self.root)

    def __eq__(self, other: object) -> bool:
        # Comparing the dictionaries would take `true` for 1.
        return isinstance(other, Condition) and self.text == other.text

    def __hash__(self) -> int:
        return hash(self.text)


def _canonical(condition: dict[str, Any]) -> str:
    return json.dumps(condition, sort_keys=True, separators=(",", ":"), ensure_ascii=False)


def _check_nesting(part: Any, levels: int) -> None:
    """Refuse what is nested too deeply, and what a database could not store."""
    if isinstance(part, dict | list):
        if not levels:
            raise ValueError(f"a condition may be nested at most {DEEPEST_CONDITION} levels deep")
        for inner in [*part, *part.values()] if isinstance(part, dict) else part:
            _check_nesting(inner, levels - 1)
    elif isinstance(part, str):
        if re.search("[\0\ud800-\udfff]", part):
            raise ValueError("text cannot hold a NUL character or half of a surrogate pair")
    elif not isinstance(part, int | float | None):
        raise ValueError("a condition holds only JSON values")


def _names(condition: dict[str, Any]) -> Iterator[str]:
    for key, operand in condition.items():
        if key in _JOINS or key == "$not":
            for inner in operand if key in _JOINS else [operand]:
                yield from _names(inner)
        else:
            yield key.partition(".")[0]


@lru_cache(maxsize=4096)
def _compiled(text: str) -> Test:
    """The tests are kept here and not on the model, which must be copied between processes."""
    condition = json.loads(text)
    return _Compiler().condition(condition) if condition else lambda attributes: True


class _Compiler:
    """Turns a condition into a function, and refuses any part that it does not know."""

    def __init__(self) -> None:
        self.tests = 0

    def condition(self, condition: Any) -> Test:
        if not isinstance(condition, dict) or not condition:
            raise ValueError('give a condition, such as {"country": "DE"}')
        return self._all_of(self._entry, condition)

    def _all_of(self, build: Callable[[str, Any], Test], entries: dict[str, Any]) -> Test:
        tests = []
        for key, operand in entries.items():
            try:
                tests.append(build(key, operand))
            except ValueError as error:
                raise ValueError(f"{key[:40]}: {error}") from None
        return tests[0] if len(tests) == 1 else lambda value: all(test(value) for test in tests)

    def _entry(self, key: str, operand: Any) -> Test:
        if key in _JOINS:
            join, parts = _JOINS[key], [self.condition(each) for each in listed(operand)]
            return lambda attributes: join(part(attributes) for part in parts)
        if key == "$not":
            return negated(self.condition(operand))
        if key.startswith("$") or not key:
            raise ValueError("give the name of an attribute, or $and, $or, $nor or $not")
        path, test = key.split("."), self._value(operand)
        return lambda attributes: test(_read(attributes, path))

    def _value(self, expected: Any) -> Test:
        self.tests += 1
        if self.tests > MOST_TESTS:
            raise ValueError(f"a condition may make at most {MOST_TESTS} tests; $in counts as one")
        if isinstance(expected, dict) and expected and all(key[:1] == "$" for key in expected):
            return self._all_of(self._operator, expected)
        return equal_to(expected)

    def _operator(self, name: str, operand: Any) -> Test:
        if name in OPERATORS:
            return OPERATORS[name](operand)
        if name == "$not":
            return negated(self._value(operand))
        if name in _ON_LISTS:
            test = self._on_list(name, operand)
            return lambda value: isinstance(value, list) and test(value)
        if name in _PATTERNS:
            raise ValueError(
                "regular expressions are not taken, because each SDK reads them differently; "
                "work the answer out in your code, and send it as an attribute"
            )
        raise ValueError(f"this operator is not one of {', '.join([*OPERATORS, *_ON_LISTS])}, $not")

    def _on_list(self, name: str, operand: Any) -> Test:
        if name == "$size":
            size = self._value(operand)
            return lambda items: size(len(items))
        if name == "$all":
            wanted = [self._value(each) for each in listed(operand)]
            return lambda items: all(any(map(test, items)) for test in wanted)
        # Operators test each item itself, and anything else is a condition on its fields.
        keys = operand if isinstance(operand, dict) else ()
        on_items = keys and all(key[:1] == "$" and key not in _JOINS for key in keys)
        test = self._value(operand) if on_items else self.condition(operand)
        return lambda items: any(item is not None and test(item) for item in items)


def _read(value: Any, path: list[str]) -> Any:
    for step in path:
        if isinstance(value, dict | Mapping):
            value = value.get(step)
        elif isinstance(value, list) and step == "length":
            value = len(value)
        elif isinstance(value, list) and _INDEX.fullmatch(step) and int(step) < len(value):
            value = value[int(step)]
        else:
            return None
    return value
