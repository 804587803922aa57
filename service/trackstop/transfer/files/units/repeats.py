"""Counts each unit once."""

import hashlib
import tempfile
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from decimal import Decimal
from itertools import groupby
from operator import itemgetter

from trackstop.transfer.files.cells.numerals import MISSING
from trackstop.transfer.files.errors import FileError, quoted
from trackstop.transfer.files.outcome import Outcome
from trackstop.transfer.files.rows.left_out import Cause, LeftOutRows
from trackstop.transfer.files.units.disk import in_order, repeated_hashes

NO_UNIT = MISSING | {"nan", "undefined"}
_BUFFERED_HASHES = 8192
_MOST_LABELS = 20


def checked(
    outcomes: Iterable[Outcome], again: Callable[[], Iterable[Outcome]], column: str, named: bool
) -> Iterator[Outcome]:
    """Pass the outcomes on, and then ask for `repeats` if two of them had one unit."""
    with tempfile.TemporaryFile() as file:
        hashes = array("q")
        for outcome in outcomes:
            if outcome.count == 1 and outcome.unit.lower() not in NO_UNIT:
                hashes.append(hash(outcome.unit))
                if len(hashes) == _BUFFERED_HASHES:
                    file.write(hashes)
                    del hashes[:]
            yield outcome
        file.write(hashes)
        suspects = repeated_hashes(file)
    if not suspects or (not named and _are_labels(again())):
        return
    lines: dict[str, int] = {}
    for outcome in again():
        if outcome.count == 1 and hash(outcome.unit) in suspects:
            first = lines.setdefault(outcome.unit, outcome.line)
            if first != outcome.line:
                raise FileError(
                    f"{quoted(outcome.unit)} is on line {first} too, and a unit counts once. Pass "
                    "repeats=first, last, sum or max to make one outcome of its rows, or "
                    "repeats=separate if they are independent outcomes.",
                    outcome.line,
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
    for _, group in groupby(in_order(_records(outcomes, units)), key=itemgetter(0)):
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


def _records(outcomes: Iterable[Outcome], column: str) -> Iterator[tuple[bytes, int, int, str]]:
    """A digest stands for the unit, so that long ids take no more memory than short ones."""
    for each in outcomes:
        if each.count != 1:
            cause = "this row stands for several units, so repeats cannot apply. Leave it out."
            raise FileError(cause, each.line, column)
        if each.unit.lower() in NO_UNIT:
            key = each.line.to_bytes(8)
        else:
            key = hashlib.blake2b(each.unit.encode(errors="surrogatepass"), digest_size=16).digest()
        yield key, each.line, each.arm, str(each.total)
