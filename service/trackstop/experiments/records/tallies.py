"""Exact sums as they are stored."""

from collections.abc import Mapping
from decimal import Decimal

from pydantic_core import from_json, to_json

from trackstop.stats.data.totals import EXACT, Tally


def as_columns(tally: Tally) -> tuple[int, str, str]:
    return tally.size, f"{tally.total.normalize(EXACT):f}", f"{tally.squares.normalize(EXACT):f}"


def from_columns(size: int, total: str, squares: str) -> Tally:
    return Tally(size, Decimal(total), Decimal(squares))


def as_text(tallies: Mapping[int, Tally]) -> str:
    """A summary's totals: [arm, count, sum, sum of squares] for each arm that has any."""
    rows = [(arm, *as_columns(tally)) for arm, tally in sorted(tallies.items()) if tally.size]
    return to_json(rows).decode()


def from_text(text: str) -> dict[int, Tally]:
    return {arm: from_columns(*columns) for arm, *columns in from_json(text)}


def added_up(rewards: Mapping[tuple[int, float | Decimal], int]) -> dict[int, Tally]:
    """Each arm's tally, from the number of times that each of its rewards came."""
    sums: dict[int, Tally] = {}
    for (arm, reward), times in rewards.items():
        sums[arm] = sums.get(arm, Tally()).plus(Tally.of(reward, times))
    return sums
