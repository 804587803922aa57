"""Time as it is stored: whole microseconds since 1970, in UTC."""

import re
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Annotated, TypeAlias

from pydantic import BeforeValidator, Field, TypeAdapter, ValidationError

SECOND = 1_000_000
DAY = 86_400 * SECOND
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

_NUMBER = re.compile(r"[-+]?[0-9.]+")
_DATETIME = TypeAdapter(datetime)

Clock: TypeAlias = Callable[[], int]


def system_clock() -> int:
    return time.time_ns() // 1000


def as_datetime(moment: int) -> datetime:
    return _EPOCH + timedelta(microseconds=moment)


def as_moment(when: datetime) -> int:
    return (when - _EPOCH) // timedelta(microseconds=1)


def _with_zone(given: object) -> datetime:
    """A number is a time only between 2001 and 2200, so that 20261226 is not read as 1970."""
    if isinstance(given, datetime) and given.tzinfo is not None:
        return given
    if isinstance(given, str) and not _NUMBER.fullmatch(given):
        text = re.sub(r" ?(UTC|GMT|z)$", "Z", given.strip())
        with suppress(ValueError):
            if (when := datetime.fromisoformat(text)).tzinfo is not None:
                return when
    elif isinstance(given, str | int | float):
        with suppress(ValidationError):
            if 2001 <= (when := _DATETIME.validate_python(given)).year < 2200:
                return when
    raise ValueError(
        "give a time with its timezone, such as 2026-12-26T08:42:43Z, or epoch seconds or "
        "milliseconds"
    )


Moment = Annotated[
    datetime,
    Field(ge=_EPOCH, lt=datetime(9999, 1, 1, tzinfo=UTC)),
    BeforeValidator(_with_zone, json_schema_input_type=datetime | float),
]
