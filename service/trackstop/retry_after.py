"""Reads HTTP's Retry-After header, for the Python client and for the sender of webhooks."""

import re
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime


def seconds_to_wait(value: str | None) -> float:
    """From a number of seconds or an HTTP date. A past date, or anything else, asks for no wait."""
    value = (value or "").strip()
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", value):
        return float(value)
    try:
        moment = parsedate_to_datetime(value)
    except (ValueError, OverflowError):
        return 0.0
    # One of HTTP's three forms of a date names no zone, and all of them are in UTC.
    return max(
        0.0, (moment.replace(tzinfo=moment.tzinfo or UTC) - datetime.now(UTC)).total_seconds()
    )
