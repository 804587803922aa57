"""Counts each unit once."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from decimal import Decimal
from itertools import groupby, pairwise
from operator import itemgetter

from trackstop.storage.sorter import Sorter
from trackstop.transfer.files.cells.numerals import MISSING
from trackstop.transfer.files.errors import FileError, quoted
from trackstop.transfer.files.outcome import Outcome
from trackstop.transfer.files.rows.left_out import Cause, LeftOutRows

NO_UNIT = MISSING | {"nan", "undefined"}
_MOST_LABELS = 20


def checked(
    outcomes: Iterable[Outcome], again: Callable[[], Iterable[Outcome]], column: str, named: bool
) -> Iterator[Outcome]:
    """Pass the outcomes on, and then ask for `repeats` if two of them had one unit."""
    with closing(Sorter[tuple[bytes, int]](2)) as units:
        for outcome in outcomes:
            if outcome.count == 1 and outcome.unit.lower() not in NO_UNIT:
                units.add((_digest(outcome.unit), outcome.line))
            yield outcome
        pairs = pairwise(units.in_order())
        repeat = min(((b[1], a[1]) for a, b in pairs if a[0] == b[0]), default=None)
    if repeat is None or (not named and _are_labels(again())):
        return
    line, first = repeat
    unit = next(each.unit for each in again() if each.line == first)
    raise FileError(
        f"{quoted(unit)} is on line {first} too, and a unit counts once. Pass "
        "repeats=first, last, sum or max to make one outcome of its rows, or "
        "repeats=separate if they are independent outcomes.",
        line,
        column,
    )


def _are_labels(outcomes: Iterable[Outcome]) -> bool:
    """A column headed `unit` can also say kg or ICU: a few words that all arms share."""
    arms: defaultdict[str, set[int]] = defaultdict(set)
    for outcome in outcomes:
        if outcome.unit not in arms and (
            len(arms) == _MOST_LABELS or any(map(str.isdigit, outcome.unit))
        ):
            return False
        if outcome.unit.lower() not in NO_UNIT:
            arms[outcome.unit].add(outcome.arm)
    return len(arms) == 1 or all(len(each) > 1 for each in arms.values())


def merged(
    outcomes: Iterable[Outcome], rule: str, units: str, rewards: str, left_out: LeftOutRows
) -> Iterator[Outcome]:
    """One outcome for each unit, in no set order. `units` and `rewards` name the columns."""
    for _, group in groupby(_by_unit(outcomes, units), key=itemgetter(0)):
        rows = iter(group)
        _, line, arm, text = next(rows)
        total, added = Decimal(text), 1
        for _, later, other_arm, text in rows:
            if other_arm != arm and rule in ("sum", "max"):
                raise FileError(
                    f"this unit has another arm on line {line}, so its rows cannot be combined. "
                    "Delete them, or pass repeats=first to keep each unit's first row.",
                    later,
                    units,
                )
            left_out.add(Cause.REPEATED_UNIT, line if rule == "last" else later)
            if rule == "last":
                line, arm, total = later, other_arm, Decimal(text)
            elif rule == "max":
                total = max(total, Decimal(text))
            elif rule == "sum":
                total, added = total + Decimal(text), added + 1
        yield Outcome(line, rewards, arm, 1, total, None, True, rows=added)


def _by_unit(outcomes: Iterable[Outcome], column: str) -> Iterator[tuple[bytes, int, int, str]]:
    """Each outcome's unit, line, arm and reward, in order of unit and then of line."""
    with closing(Sorter[tuple[bytes, int, int, str]](4)) as records:
        for each in outcomes:
            if each.count != 1:
                cause = "this row stands for several units, so repeats cannot apply. Leave it out."
                raise FileError(cause, each.line, column)
            key = each.line.to_bytes(8) if each.unit.lower() in NO_UNIT else _digest(each.unit)
            records.add((key, each.line, each.arm, str(each.total)))
        yield from records.in_order()


def _digest(unit: str) -> bytes:
    """It stands for the unit, so that long ids take no more room than short ones."""
    return hashlib.blake2b(unit.encode(errors="surrogatepass"), digest_size=16).digest()
