"""Time as it is stored: whole microseconds since 1970, in UTC."""

import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import TypeAlias

SECOND = 1_000_000
DAY = 86_400 * SECOND
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

Clock: TypeAlias = Callable[[], int]


def system_clock() -> int:
    return time.time_ns() // 1000


def as_datetime(moment: int) -> datetime:
    return _EPOCH + timedelta(microseconds=moment)


def as_moment(when: datetime) -> int:
    return (when - _EPOCH) // timedelta(microseconds=1)
