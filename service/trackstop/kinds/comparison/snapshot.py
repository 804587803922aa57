"""The table that a stop saw, as text. `verify` takes the stop's look again from it.

The names of the table's classes and fields are this format's too.
"""

import base64
import zlib
from typing import Any

import numpy as np
from pydantic_core import from_json, to_json

from trackstop.stats.covariates.pairs import Pairs
from trackstop.stats.data import table as tables
from trackstop.stats.data.totals import Totals

NAME = "table_at_stop"
_CLASSES = {
    each.__name__: each
    for each in (
        *(tables.Table, tables.Rounds, tables.Measure, tables.Shapes, tables.Certificates),
        *(tables.Origins, tables.Report, Totals, Pairs),
    )
}


def as_text(table: tables.Table, answers: dict[str, Any]) -> str:
    """`answers` are the fields that the design had been given by then."""
    return to_json({"table": _encoded(table), "answers": answers}).decode()


def from_text(text: str) -> tuple[tables.Table, dict[str, Any]]:
    stored = from_json(text)
    return _decoded(stored["table"]), stored["answers"]


def _encoded(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        content = base64.b64encode(zlib.compress(value.tobytes(), 1)).decode()
        return {"array": content, "type": value.dtype.str, "shape": value.shape}
    if (name := type(value).__name__) in _CLASSES:
        fields = value._asdict() if hasattr(value, "_asdict") else vars(value)
        return {"class": name, "fields": {field: _encoded(each) for field, each in fields.items()}}
    if isinstance(value, tuple | list):
        return {type(value).__name__: [_encoded(each) for each in value]}
    return value


def _decoded(value: Any) -> Any:
    match value:
        case {"array": content, "type": kind, "shape": shape}:
            return np.frombuffer(zlib.decompress(base64.b64decode(content)), kind).reshape(shape)
        case {"class": name, "fields": fields}:
            return _CLASSES[name](**{field: _decoded(each) for field, each in fields.items()})
        case {"tuple": items}:
            return tuple(map(_decoded, items))
        case {"list": items}:
            return list(map(_decoded, items))
    return value
