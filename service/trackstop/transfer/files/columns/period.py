"""Finds the column that says on which day each row's units arrived."""

from contextlib import closing
from dataclasses import replace
from itertools import islice

from trackstop.transfer.files.cells.days import (
    DayReader,
    day_first,
    month_first,
    numbered,
    serial,
    stamped,
)
from trackstop.transfer.files.cells.names import Names, words_of
from trackstop.transfer.files.columns.header import Header
from trackstop.transfer.files.errors import Question, quoted
from trackstop.transfer.files.layout import Layout

_ROWS_SAMPLED = 50
_NUMBERED = {"day", "week", "period"}
_TIMES = _NUMBERED | {"date", "time", "timestamp", "datetime", "ts", "dt", "ds"}
_ARRIVALS = {"assigned", "assignment", "exposed", "exposure", "enrolled", "first", "start"}
# These dates do not say when a unit arrived. An arm can move most of them, and rounds that were
# cut by such a date would compare unlike units.
_OTHER_DATES = {"last", "latest", "end", "ended", "updated", "modified", "closed", "completed"}
_OTHER_DATES |= {"converted", "conversion", "purchase", "purchased", "order", "ordered", "paid"}
_OTHER_DATES |= {"churn", "churned", "cancelled", "canceled", "expires", "expiry", "birth", "dob"}
_OTHER_DATES |= {"birthday", "birthdate", "born", "version", "build"}


def with_period(header: Header, layout: Layout) -> Header:
    """The header with its column of days, if the file has one."""
    named = layout.period_column
    if named == "none" or (named is None and header.counted is not None):
        return header
    positions = _likeliest_first(header) if named is None else Names(header.names).find(named)
    if named is not None and len(positions) != 1:
        raise Question(
            f"{'several columns are' if positions else 'no column is'} named {quoted(named)}.",
            "Pass period_column with the column of dates, or period_column=none.",
            ("period_column",),
            header.line or 1,
            headers=header.names,
        )
    with closing(header.body()) as body:
        filled = (cells for _, cells in body if any(cells))
        rows = list(islice(filled, _ROWS_SAMPLED if positions else 0))
    for position in positions:
        cells = [row[position] for row in rows if position < len(row)]
        for read in _readers(words_of(header.names[position]), is_named=named is not None):
            if 2 * sum(read(cell) is not None for cell in cells) > len(cells):
                is_date = read in (day_first, month_first)
                chosen = _order_of_dates(header, position) if is_date else read
                return replace(header, period=position, read_day=chosen)
    return header if named is None else replace(header, period=positions[0])


def _likeliest_first(header: Header) -> list[int]:
    read = {header.arm, *header.number_positions, *header.id_positions}
    words = {at: words_of(name) for at, name in enumerate(header.names) if at not in read}
    possible = (at for at in words if not words[at] & _OTHER_DATES)
    return sorted(possible, key=lambda at: (not words[at] & _ARRIVALS, not words[at] & _TIMES))


def _readers(words: set[str], *, is_named: bool) -> list[DayReader]:
    """A number is taken for a day only if the sender or the column's name says so."""
    readers: list[DayReader] = [day_first, month_first]
    if is_named or words & (_TIMES | {"at"}):
        readers.append(stamped)
    if is_named or words & {"date", "datetime", "day", "timestamp"}:
        readers.append(serial)
    if is_named or words <= _NUMBERED:
        readers.append(numbered)
    return readers


def _order_of_dates(header: Header, position: int) -> DayReader:
    """The first date that fits one order alone decides. If none does, the order that puts the
    days closer together is taken. Either way, the same rows share a day."""
    both: set[tuple[int, int]] = set()
    with closing(header.body()) as body:
        for _, cells in body:
            cell = cells[position] if position < len(cells) else ""
            one, other = day_first(cell), month_first(cell)
            if one and other:
                if cell.strip()[:4].isdigit():
                    return day_first  # A year that comes first leaves no doubt.
                both.add((one, other))
            elif one or other:
                return day_first if one else month_first
    spans = [max(days) - min(days) for days in zip(*both, strict=True)]
    return month_first if spans and spans[1] < spans[0] else day_first
