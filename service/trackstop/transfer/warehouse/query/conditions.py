"""A series' `where` as SQL. Each test is true or false and never null, as it is in the service."""

from typing import Any

from trackstop.targeting.operators import type_of
from trackstop.transfer.warehouse.errors import SyncError
from trackstop.transfer.warehouse.query.columns import NUMBERS, Columns, Kind, literal

_KINDS = {"string": (Kind.TEXT,), "number": NUMBERS, "boolean": (Kind.BOOLEAN,)}
_ORDERS = {"$lt": "<", "$lte": "<=", "$gt": ">", "$gte": ">="}
_OPPOSITES = {"$ne": "$eq", "$nin": "$in", "$nini": "$ini"}


def as_sql(condition: dict[str, Any], columns: Columns) -> str:
    """For a condition that the design has accepted."""
    return _joined("AND", [_entry(key, each, columns) for key, each in condition.items()])


def _entry(key: str, operand: Any, columns: Columns) -> str:
    if key == "$not":
        return f"NOT {as_sql(operand, columns)}"
    if key in ("$and", "$or", "$nor"):
        parts = _joined("AND" if key == "$and" else "OR", [as_sql(c, columns) for c in operand])
        return f"NOT {parts}" if key == "$nor" else parts
    return _value(key, operand, columns)


def _value(name: str, expected: Any, columns: Columns) -> str:
    tests = expected if isinstance(expected, dict) else {"$eq": expected}
    return _joined("AND", [_test(name, *each, columns) for each in tests.items()])


def _test(name: str, operator: str, operand: Any, columns: Columns) -> str:
    if operator in _OPPOSITES:
        return f"NOT ({_test(name, _OPPOSITES[operator], operand, columns)})"
    if operator == "$not":
        return f"NOT {_value(name, operand, columns)}"
    if operator == "$exists":
        return f"{columns.property(name).sql} IS {'NOT ' * operand}NULL"
    if operator in ("$eq", "$in"):
        return _among(name, [operand] if operator == "$eq" else operand, columns)
    if operator == "$ini":
        text = columns.property(name, Kind.TEXT).as_text
        allowed = ", ".join(literal(each.lower()) for each in operand)
        return f"COALESCE(LOWER({text}) IN ({allowed}), FALSE)"
    if operator in _ORDERS and type_of(operand) == "number":
        number = columns.property(name, *NUMBERS).sql
        # Engines put NaN above every number.
        is_finite = f"ABS(CAST({number} AS DOUBLE)) < 1e308"
        return f"COALESCE({number} {_ORDERS[operator]} {literal(operand)} AND {is_finite}, FALSE)"
    raise SyncError(
        f"a warehouse cannot be asked for {operator} on {name!r}. Work that test out as a column "
        "of --events, and clone the experiment with a where on that column"
    )


def _among(name: str, values: list[Any], columns: Columns) -> str:
    """A column that could equal none of the values is refused: its type is probably a mistake."""
    kinds = dict.fromkeys(kind for each in values for kind in _KINDS.get(type_of(each), ()))
    column = columns.property(name, *kinds)
    tests = [f"{column.sql} IS NULL"] * (None in values)
    if alike := [literal(each) for each in values if column.kind in _KINDS.get(type_of(each), ())]:
        subject = column.as_text if column.kind is Kind.TEXT else column.sql
        tests.append(f"COALESCE({subject} IN ({', '.join(alike)}), FALSE)")
    return _joined("OR", tests)


def _joined(word: str, parts: list[str]) -> str:
    return f"({f' {word} '.join(parts) or 'TRUE'})"
