"""Counts each unit once."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing
from decimal import Decimal
from itertools import groupby
from operator import itemgetter

from trackstop.storage.sorter import Sorter
from trackstop.transfer.files.columns.header import Header
from trackstop.transfer.files.errors import FileError, Question, quoted
from trackstop.transfer.files.outcome import Outcome
from trackstop.transfer.files.questions.ids import NO_UNIT, about_repeats
from trackstop.transfer.files.rows.left_out import Cause, LeftOutRows

_MOST_LABELS = 20
_MOST_SUSPECTS = 1000
_NO_DAY = -1

_Record = tuple[bytes, int, int, str, int]


def checked(
    outcomes: Iterable[Outcome], again: Callable[[], Iterable[Outcome]], header: Header, named: bool
) -> Iterator[Outcome]:
    """Pass the outcomes on, and then ask for `repeats` if two of them may have had one unit.

    `named` says that the sender chose the unit's column.
    """
    with ExitStack() as stack:
        sorters = [stack.enter_context(closing(Sorter[tuple[int]](1))) for _ in header.id_positions]
        for outcome in outcomes:
            if outcome.count == 1:
                for hashes, unit in zip(sorters, outcome.ids, strict=True):
                    if unit.lower() not in NO_UNIT:
                        hashes.add((hash(unit),))
            yield outcome
        suspects = [{found for (found,) in each.repeated(_MOST_SUSPECTS)} for each in sorters]
    for index, repeated in enumerate(suspects):
        if repeated and (named or not _are_labels((each.ids[index], each.arm) for each in again())):
            _ask_if_repeated(again(), header, index, repeated)


def _ask_if_repeated(
    outcomes: Iterable[Outcome], header: Header, index: int, hashes: set[int]
) -> None:
    """Two units can share a hash by chance, so the suspects themselves are compared."""
    position = header.id_positions[index]
    lines: dict[str, int] = {}
    for outcome in outcomes:
        if outcome.count == 1 and hash(unit := outcome.ids[index]) in hashes:
            first = lines.setdefault(unit, outcome.line)
            if first != outcome.line:
                raise about_repeats(
                    f"{quoted(unit)} is on line {first} too, and a unit counts once.",
                    outcome.line,
                    header.names[position],
                    is_the_unit=position == header.unit or len(header.id_positions) == 1,
                )


def _are_labels(cells: Iterable[tuple[str, int]]) -> bool:
    """A column headed `unit` or `member` can also hold kg, ICU or 1: few values, in every arm."""
    arms: defaultdict[str, set[int]] = defaultdict(set)
    for cell, arm in cells:
        is_numbered = cell not in ("0", "1") and any(map(str.isdigit, cell))
        if cell not in arms and (len(arms) == _MOST_LABELS or is_numbered):
            return False
        if cell.lower() not in NO_UNIT:
            arms[cell].add(arm)
    is_constant = len(arms) == 1 and not arms.keys() <= {"0", "1"}
    return is_constant or all(len(each) > 1 for each in arms.values())


def merged(
    outcomes: Iterable[Outcome], rule: str, units: str, rewards: str, left_out: LeftOutRows
) -> Iterator[Outcome]:
    """One outcome for each unit, in no set order. `units` and `rewards` name the columns.

    A unit belongs to its earliest day, since its arm may decide whether it comes back.
    """
    for _, group in groupby(_by_unit(outcomes, units), key=itemgetter(0)):
        rows = iter(group)
        _, line, arm, text, day = next(rows)
        total, added = Decimal(text), 1
        for _, later, other_arm, text, other_day in rows:
            day = min(day, other_day)
            if other_arm != arm and rule in ("sum", "max"):
                raise Question(
                    f"this unit has another arm on line {line}, so its rows cannot be combined.",
                    "Delete them, or pass repeats=first to keep each unit's first row.",
                    ("repeats",),
                    later,
                    units,
                    suggested={"repeats": "first"},
                )
            left_out.add(Cause.REPEATED_UNIT, line if rule == "last" else later)
            if rule == "last":
                line, arm, total = later, other_arm, Decimal(text)
            elif rule == "max":
                total = max(total, Decimal(text))
            elif rule == "sum":
                total, added = total + Decimal(text), added + 1
        known = None if day == _NO_DAY else day
        yield Outcome(line, rewards, arm, 1, total, None, True, rows=added, day=known)


def _by_unit(outcomes: Iterable[Outcome], column: str) -> Iterator[_Record]:
    """Each outcome's unit, line, arm, reward and day, in order of unit and then of line."""
    with closing(Sorter[_Record](5)) as records:
        for each in outcomes:
            if each.count != 1:
                cause = "this row stands for several units, so repeats cannot apply. Leave it out."
                raise FileError(cause, each.line, column)
            key = each.line.to_bytes(8) if each.unit.lower() in NO_UNIT else _digest(each.unit)
            day = _NO_DAY if each.day is None else each.day
            records.add((key, each.line, each.arm, str(each.total), day))
        yield from records.in_order()


def _digest(unit: str) -> bytes:
    """It stands for the unit, so that long ids take no more room than short ones."""
    return hashlib.blake2b(unit.encode(errors="surrogatepass"), digest_size=16).digest()
