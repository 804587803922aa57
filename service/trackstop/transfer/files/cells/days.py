"""Reads the day that a cell names. A day is a number that sorts as the days do."""

import re
from collections.abc import Callable
from datetime import date
from functools import lru_cache
from typing import TypeAlias

DayReader: TypeAlias = Callable[[str], int | None]

# Smaller numbers count days or weeks, and larger ones are the ordinals of dates.
LARGEST_NUMBERED = 10_000

_EPOCH = date(1970, 1, 1).toordinal()
_SERIAL_ZERO = date(1899, 12, 30).toordinal()
_SERIALS = range(36_526, 73_051)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_PART = r"([0-9]{1,4}|[A-Za-z]{3,9})"
_DATE = re.compile(rf"\s*{_PART}[-/. ]+{_PART}[-/., ]+([0-9]{{1,4}})(?![^T\s,])")
_WHOLE = re.compile(r"\s*(?:(?:day|week) ?)?([0-9]{1,19})(\.[0-9]+)?\s*", re.IGNORECASE)


def day_first(cell: str) -> int | None:
    """A date, with or without a time. It takes 01/02/2026 for the first of February."""
    found = _DATE.match(cell)
    return _ordinal(*found.groups(), is_month_first=False) if found else None


def month_first(cell: str) -> int | None:
    """Likewise, but it takes 01/02/2026 for the second of January."""
    found = _DATE.match(cell)
    return _ordinal(*found.groups(), is_month_first=True) if found else None


def stamped(cell: str) -> int | None:
    """A date such as 20261201, or a Unix time in any unit from seconds to nanoseconds."""
    if not (found := _WHOLE.fullmatch(cell)):
        return None
    digits = found[1]
    if len(digits) == 8:
        return _ordinal(digits[:4], digits[4:6], digits[6:], is_month_first=False)
    is_time = len(digits) in (10, 13, 16, 19)
    return _EPOCH + int(digits[:10]) // 86_400 if is_time else None


def serial(cell: str) -> int | None:
    """A date from 2000 to 2099 as spreadsheets store it, in days since the end of 1899."""
    found = _WHOLE.fullmatch(cell)
    return _SERIAL_ZERO + int(found[1]) if found and int(found[1]) in _SERIALS else None


def numbered(cell: str) -> int | None:
    """The number of a day or a week, such as 3 or Day 3."""
    found = _WHOLE.fullmatch(cell)
    if not found or float(found[2] or 0) or int(found[1]) > LARGEST_NUMBERED:
        return None
    return int(found[1])


def written(day: int) -> str:
    return str(day) if day <= LARGEST_NUMBERED else date.fromordinal(day).isoformat()


@lru_cache(maxsize=4096)
def _ordinal(first: str, second: str, third: str, *, is_month_first: bool) -> int | None:
    if first.isdigit() and len(first) == 4:
        year, month, day = first, second, third
    elif first.isalpha() or (is_month_first and second.isdigit()):
        month, day, year = first, second, third
    else:
        day, month, year = first, second, third
    try:
        number = int(month) if month.isdigit() else _MONTHS.index(month[:3].lower()) + 1
        found = date(int(year) + 2000 * (len(year) == 2), number, int(day))
    except ValueError:
        return None
    return found.toordinal() if found.year >= 1900 else None
