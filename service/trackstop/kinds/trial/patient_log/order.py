"""Putting a log's rows in the order in which the patients were treated, or asking for it."""

import re
from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import pairwise
from typing import Any

from trackstop.experiments.schemas.errors import InvalidError
from trackstop.kinds.trial.patient_log.rows import PatientRow, time_in
from trackstop.kinds.trial.running.roster import Roster
from trackstop.stats.wording import quoted
from trackstop.transfer.files import Layout

# Dates in these forms never give a start, but they can show that the rows are out of order.
_DATE_FORMS = (
    "%Y %m %d",
    *(f"{day} {year}" for day in ("%d %m", "%m %d", "%d %b", "%d %B") for year in ("%Y", "%y")),
)


def in_order(rows: Sequence[PatientRow], layout: Layout, roster: Roster) -> list[PatientRow]:
    """Start dates decide, or else numbered cohorts. With neither, the file's own order stands if
    `order` confirms it or nothing speaks against it."""
    if not rows or rows[0].is_exported:
        return list(rows)
    _check_start_is_named(rows, layout, roster)
    starts, cohorts = (
        [time_in(row.started_at) for row in rows],
        [_number(row.cohort) for row in rows],
    )
    keys: list[Any] = starts if all(starts) else cohorts
    if None in keys or len(set(keys)) == 1:
        if layout.order is None and (sign := _sign_of_disorder(rows, roster)):
            raise InvalidError(
                "invalid_file",
                f"The rows may not be in the order of treatment: {sign}. Pass order=oldest_first "
                "or order=newest_first, or give every row a start and name it with start_column.",
            )
        return list(reversed(rows) if layout.order == "newest_first" else rows)
    keyed = list(zip(keys, rows, strict=True))
    # Rows that tie keep the direction of the file.
    if layout.order == "newest_first" or (layout.order is None and keys[0] > keys[-1]):
        keyed.reverse()
    keyed.sort(key=lambda pair: pair[0])
    # A cohort stays together although a backfill began in the middle of it.
    began: dict[object, int] = {}
    places = [began.setdefault(row.cohort or n, n) for n, (_, row) in enumerate(keyed)]
    return [
        row for _, (_, row) in sorted(zip(places, keyed, strict=True), key=lambda each: each[0])
    ]


def _check_start_is_named(rows: Sequence[PatientRow], layout: Layout, roster: Roster) -> None:
    uses_starts = roster.protocol.window or roster.protocol.sentinel
    if not uses_starts or layout.start_column or any(row.started_at for row in rows):
        return
    if columns := list(dict.fromkeys(name for row in rows for name, _ in row.other_times)):
        raise InvalidError(
            "invalid_file",
            f"Follow-up runs from each patient's start, which {quoted(columns)} could hold. Pass "
            "start_column with that column's name, or start_column=none.",
        )


def _sign_of_disorder(rows: Sequence[PatientRow], roster: Roster) -> str | None:
    levels = [roster.doses.levels[row.arm] for row in rows]
    if len(set(levels)) == 1 and len(rows) <= roster.protocol.cohort_size:
        return None
    columns: defaultdict[str, list[str]] = defaultdict(list)
    for row in rows:
        for name, text in (("started_at", row.started_at), *row.other_times):
            if text:
                columns[name].append(text)
    for name, texts in columns.items():
        if (readings := _readings(texts)) and not any(each == sorted(each) for each in readings):
            return f"the dates under “{name}” do not rise"
    ids = _serial_numbers(rows)
    if len(ids) > 2 and all(earlier > later for earlier, later in pairwise(ids)):
        return "the patients' numbers fall"
    by_id = [level for _, level in sorted(zip(ids, levels, strict=False))]
    if ids and levels == sorted(levels) != by_id:
        return "they seem to be sorted by dose, since the patients' numbers give another order"
    if levels[0] > levels[-1] == roster.protocol.start and not roster.subjects:
        return "they begin above the starting dose and end at it"
    return None


def _readings(texts: Sequence[str]) -> list[list[datetime]]:
    """A column's dates under each form that fits the most cells, as 03/04/2026 fits two."""
    found = [[time for text in texts if (time := time_in(text))]]
    if len(found[0]) < len(texts):
        days = [" ".join(re.findall(r"\d+|[^\W\d_]+", text)[:3]) for text in texts]
        found += [[time for day in days if (time := _parsed(day, form))] for form in _DATE_FORMS]
    most = max(map(len, found))
    return [each for each in found if len(each) == most > 0]


def _parsed(day: str, form: str) -> datetime | None:
    try:
        return datetime.strptime(day, form).replace(tzinfo=UTC)
    except ValueError:
        return None


def _serial_numbers(rows: Sequence[PatientRow]) -> list[int]:
    """The patients' numbers, if just one number in their ids varies, as in 101-007."""
    numbers = [list(map(int, re.findall(r"[0-9]{1,15}", row.unit or ""))) for row in rows]
    if len(set(map(len, numbers))) > 1:
        return []
    varying = [each for each in zip(*numbers, strict=True) if len(set(each)) > 1]
    is_serial = len(varying) == 1 and len(set(varying[0])) == len(rows)
    return list(varying[0]) if is_serial else []


def _number(label: str | None) -> int | None:
    """The one number in a label such as P07."""
    found = re.findall(r"[0-9]{1,15}", label or "")
    return int(found[0]) if len(found) == 1 else None
