"""Time as it is stored: whole microseconds since 1970, in UTC."""

import logging
import re
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Annotated, TypeAlias

from pydantic import BeforeValidator, Field, TypeAdapter, ValidationError

log = logging.getLogger(__name__)

SECOND = 1_000_000
DAY = 86_400 * SECOND
# A change of the wall clock by more than this is a jump, which is believed only once it has lasted.
LARGEST_STEP = 60 * SECOND
JUMP_MUST_LAST = 600 * SECOND
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

_NUMBER = re.compile(r"[-+]?[0-9.]+")
_DATETIME = TypeAdapter(datetime)

Clock: TypeAlias = Callable[[], int]


class SteadyClock:
    """The wall clock's time, except for the first ten minutes after that clock has jumped.

    Windows close by this time, so a brief jump ahead would otherwise close them all. During a jump,
    the time carries on from where it was, at the pace of the monotonic clock.
    """

    def __init__(self, wall: Clock, monotonic: Clock) -> None:
        self._wall, self._monotonic, self._lock = wall, monotonic, threading.Lock()
        self._offset = wall() - monotonic()
        """What to add to the monotonic clock to get the time that is believed."""
        self._jump: tuple[int, int] | None = None
        """The wall clock's new offset, and the monotonic time at which it was first seen."""

    def __call__(self) -> int:
        with self._lock:
            elapsed = self._monotonic()
            offset = self._wall() - elapsed
            if abs(offset - self._offset) > LARGEST_STEP:
                if not self._has_lasted(offset, elapsed):
                    return elapsed + self._offset
                log.warning("the wall clock's new time has lasted ten minutes, and is now used")
            elif self._jump is not None:
                log.warning("the wall clock has come back, and is used again")
            self._offset, self._jump = offset, None
            return elapsed + offset

    def _has_lasted(self, offset: int, elapsed: int) -> bool:
        if self._jump is None or abs(offset - self._jump[0]) > LARGEST_STEP:
            self._jump = offset, elapsed
            log.warning(
                "the wall clock has jumped by %+d seconds, and is ignored for ten minutes",
                round((offset - self._offset) / SECOND),
            )
        return elapsed - self._jump[1] >= JUMP_MUST_LAST


def _wall_clock() -> int:
    return time.time_ns() // 1000


def _monotonic_clock() -> int:
    """CLOCK_BOOTTIME keeps counting while the machine sleeps, so that waking up is no jump."""
    boot_time = getattr(time, "CLOCK_BOOTTIME", None)
    return (time.monotonic_ns() if boot_time is None else time.clock_gettime_ns(boot_time)) // 1000


system_clock: Clock = SteadyClock(_wall_clock, _monotonic_clock)


def as_datetime(moment: int) -> datetime:
    return _EPOCH + timedelta(microseconds=moment)


def as_moment(when: datetime) -> int:
    return (when - _EPOCH) // timedelta(microseconds=1)


def with_zone(given: object) -> datetime:
    """A number is a time only between 2001 and 2200, so that 20261226 is not read as 1970."""
    if isinstance(given, datetime) and given.tzinfo is not None:
        return given
    if isinstance(given, str) and not _NUMBER.fullmatch(given):
        text = given.strip()
        if text.endswith(("UTC", "GMT", "z")):
            text = re.sub(r" ?(UTC|GMT|z)$", "Z", text)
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
    BeforeValidator(with_zone, json_schema_input_type=datetime | float),
]


def optional_datetime(moment: int | None) -> datetime | None:
    return None if moment is None else as_datetime(moment)
