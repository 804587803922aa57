"""Putting a log's rows in the order in which the patients were treated, or asking for it."""

import re
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from itertools import pairwise
from typing import Any

from trackstop.experiments.schemas.errors import InvalidError
from trackstop.kinds.trial.patient_log.rows import PatientRow, time_in
from trackstop.kinds.trial.running.roster import Roster
from trackstop.stats.wording import quoted
from trackstop.transfer.files import Layout


def in_order(rows: Sequence[PatientRow], layout: Layout, roster: Roster) -> list[PatientRow]:
    """Start dates decide, or else numbered cohorts. With neither, the file's own order stands if
    `order` confirms it or nothing speaks against it."""
    if rows[0].is_exported:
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
    columns: defaultdict[str, list[datetime]] = defaultdict(list)
    for row in rows:
        for name, text in (("started_at", row.started_at), *row.other_times):
            if time := time_in(text):
                columns[name].append(time)
    for name, times in columns.items():
        if times != sorted(times):
            return f"the dates under “{name}” do not rise"
    ids = [_number(row.unit) or 0 for row in rows]
    if len(ids) > 2 and all(earlier > later for earlier, later in pairwise(ids)):
        return "the patients' numbers fall"
    if levels[0] > levels[-1] == roster.protocol.start and not roster.subjects:
        return "they begin above the starting dose and end at it"
    return None


def _number(label: str | None) -> int | None:
    """The one number in a label such as P07."""
    found = re.findall(r"[0-9]{1,15}", label or "")
    return int(found[0]) if len(found) == 1 else None
