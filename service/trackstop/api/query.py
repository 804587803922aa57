"""Refusing the query parameters that a route would ignore.

`decision?segment=mobile` must not pass for the decision on mobile phones.
"""

from collections.abc import Iterator
from typing import get_args, get_origin

from fastapi.dependencies.models import Dependant
from pydantic import BaseModel
from pydantic.fields import FieldInfo
from starlette.datastructures import QueryParams

from trackstop.api.problems import FieldError, ProblemError
from trackstop.experiments.schemas.faults import escaped

# A name is cut to this length before it is quoted in an error.
LONGEST_QUOTED = 64


class Parameters:
    """The query parameters that one route declares."""

    def __init__(self, dependant: Dependant) -> None:
        self._repeatable = {
            name: _is_a_list(field.annotation) for name, field in _fields(dependant)
        }

    def check(self, given: QueryParams) -> None:
        seen = set()
        for name, _ in given.multi_items():
            if name not in self._repeatable:
                taken = ", ".join(self._repeatable) or "none"
                raise _refusal(name, f"unknown query parameter; this route takes {taken}")
            if name in seen and not self._repeatable[name]:
                raise _refusal(name, "this query parameter can be given only once")
            seen.add(name)


def _fields(dependant: Dependant) -> Iterator[tuple[str, FieldInfo]]:
    for parameter in dependant.query_params:
        kind = parameter.field_info.annotation
        if isinstance(kind, type) and issubclass(kind, BaseModel):
            yield from ((field.alias or name, field) for name, field in kind.model_fields.items())
        else:
            yield parameter.alias, parameter.field_info
    for each in dependant.dependencies:
        yield from _fields(each)


def _is_a_list(kind: object) -> bool:
    return get_origin(kind) in (list, tuple, set, frozenset) or any(map(_is_a_list, get_args(kind)))


def _refusal(name: str, detail: str) -> ProblemError:
    error = FieldError(pointer=f"/{escaped(name[:LONGEST_QUOTED])}", detail=detail)
    return ProblemError(422, "invalid_request", f"{error.pointer}: {detail}", [error])
