"""Counts and lists as sentences give them."""

from collections.abc import Sequence

MOST_LISTED = 5


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def quoted(names: Sequence[str]) -> str:
    return listed([f"“{name}”" for name in names])


def listed(items: Sequence[str], separator: str = ", ") -> str:
    more = len(items) - MOST_LISTED
    *first, last = [*items[:MOST_LISTED], f"{more:,} more"] if more > 0 else items or [""]
    return f"{separator.join(first)} and {last}" if first else last
