"""A trial's file as patients, with the further columns that a patient log may have."""

import re
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from trackstop.kinds.trial.dosing.base import MOST_PATIENTS
from trackstop.transfer.files import FileError, Header, Layout, folded
from trackstop.transfer.files.cells.numerals import BOOLEANS, MISSING
from trackstop.transfer.files.errors import quoted

LONGEST_UNIT = 256
# As many as a trial can record, so that its export always fits.
MOST_PATIENT_ROWS = 2 * MOST_PATIENTS
_DATE = re.compile(r"\d{1,4}([-/. ])\w{1,9}\1\d{1,4}\b|\d\d[a-z]{3}\d{4}", re.IGNORECASE)
_FLAGS = (
    {"y": 1, "n": 0, "yes": 1, "no": 0}
    | {"0": 0, "1": 1}
    | {word: int(value) for word, value in BOOLEANS.items()}
)
# For each flag: the headers that may hold it, those that plainly do, and what a 1 says.
_FLAG_HEADERS = {
    "evaluable": (
        r"evaluab|assessab|(?<![a-z])(in|un|non|not)?eval\W*$",
        r"((is|dlt)[ _-]?)?evaluable\??",
        "count",
    ),
    "backfill": (r"back[ _-]?fill", r"(is[ _-]?)?back[ _-]?fill(ed)?\??", "are backfill"),
}


class PatientRow(NamedTuple):
    line: int
    arm: int
    reward: float | None
    """None for a patient in follow-up."""
    unit: str | None = None
    cohort: str | None = None
    """The file's own label."""
    backfill: bool = False
    response: str | None = None
    started_at: str | None = None
    """These two are checked only for a design that uses them."""
    evaluable: bool | None = None
    stratum: str | None = None
    other_times: tuple[tuple[str, str], ...] = ()
    """Each further cell that could be the start, with the name of its column."""
    is_exported: bool = False

    def responded(self) -> int | None:
        return flag_in(self.response, self.line, "response")

    def started(self) -> datetime | None:
        """A time with no zone is in UTC."""
        if self.started_at is None:
            return None
        if (start := time_in(self.started_at)) is None:
            cause = (
                f"{quoted(self.started_at)} is not a date of the form YYYY-MM-DD. Write the year "
                "first, then the month and the day, so that they cannot be confused."
            )
            raise FileError(cause, self.line, "started_at")
        return start


def time_in(text: str | None) -> datetime | None:
    try:
        time = datetime.fromisoformat(text or "")
    except ValueError:
        return None
    if not 1970 < time.year < 9999:
        return None
    return time if time.tzinfo else time.replace(tzinfo=UTC)


def too_many_rows(line: int) -> FileError:
    return FileError(f"a trial records at most {MOST_PATIENT_ROWS:,} patients.", line)


def fact_columns(header: Header, layout: Layout) -> dict[int, str]:
    """The position of each further column that a log may have, for the import's answer."""
    cohort = "cohort" if header.counted is None else "round"
    positions = {folded(name): position for position, name in enumerate(header.names)}
    found = {name: positions.get(name) for name in (cohort, "response", "stratum")}
    found |= {
        "started_at": _start_column(positions, layout),
        "evaluable": _flag_column(header, "evaluable"),
        "backfill": _flag_column(header, "backfill"),
    }
    return {position: name for name, position in found.items() if position is not None}


def with_columns(
    rows: Sequence[PatientRow], header: Header, cells: Mapping[int, list[str]], layout: Layout
) -> list[PatientRow]:
    """The rows with their further columns. A unit column whose values repeat, such as "mg", is
    not taken to name patients."""
    positions = {folded(name): position for position, name in enumerate(header.names)}
    is_export = header.counted is not None
    start = _start_column(positions, layout)
    evaluable, backfill = _flag_column(header, "evaluable"), _flag_column(header, "backfill")
    used = {header.arm, header.reward, header.unit, start}

    def cell(row: PatientRow, position: int | None) -> str | None:
        found = cells[row.line]
        text = "" if position is None or position >= len(found) else found[position].strip()
        text = header.unescaped(text)
        return None if not text or text.lower() in MISSING else text

    # The service has already merged an export's rows, so its header marks no column as the unit.
    units = [cell(row, positions.get("unit") if is_export else header.unit) for row in rows]
    named = [unit for unit in units if unit]
    if len(set(named)) < len(named):
        units = [None] * len(rows)
    for row, unit in zip(rows, units, strict=True):
        if unit and not _is_unit(unit, is_export=is_export):
            raise FileError(f"a unit has at most {LONGEST_UNIT} printable characters.", row.line)
        if unit is None and row.reward is None and not is_export:
            raise FileError(
                "this patient has no outcome, and no unit by which a later log could give it. Give "
                "each patient a unit of their own, in a column named unit or in the one that "
                "unit_column names. If the row is no patient, pass empty=skip.",
                row.line,
            )
    flags = [flag_in(cell(row, evaluable), row.line, "evaluable") for row in rows]
    return [
        row._replace(
            unit=unit,
            cohort=cell(row, positions.get("round" if is_export else "cohort")),
            backfill=bool(flag_in(cell(row, backfill), row.line, "backfill")),
            response=cell(row, positions.get("response")),
            started_at=cell(row, start),
            evaluable=None if flag is None else bool(flag),
            stratum=cell(row, positions.get("stratum")),
            other_times=tuple(
                (name, text)
                for position, name in enumerate(header.names)
                if position not in used
                and (text := cell(row, position))
                and (_DATE.match(text) or "start" in folded(name))
            ),
            is_exported=is_export,
        )
        for row, unit, flag in zip(rows, units, flags, strict=True)
    ]


def _is_unit(text: str, *, is_export: bool) -> bool:
    """An export may hold any id that the API took. In a typed log, a hidden sign is a mistake."""
    return len(text) <= LONGEST_UNIT and (text.isprintable() or (is_export and "\0" not in text))


def _start_column(positions: Mapping[str, int], layout: Layout) -> int | None:
    name = layout.start_column
    if name not in (None, "none") and folded(name or "") not in positions:
        raise FileError(f"No column is named {name!r}, as start_column says.")
    return None if name == "none" else positions.get(folded(name or "started_at"))


def _flag_column(header: Header, flag: str) -> int | None:
    """A header such as not_evaluable may mean the opposite, so only the plain ones are read."""
    resembles, is_plain, meaning = _FLAG_HEADERS[flag]
    names = enumerate(map(folded, header.names))
    found = {n: name for n, name in names if re.search(resembles, name)}
    plain = [n for n, name in found.items() if re.fullmatch(is_plain, name)]
    if found and len(plain) != 1:
        raise FileError(
            f"this column may say which patients {meaning}. Name one column {flag}, with 1 for "
            f"those who {meaning} and 0 for the others, or remove it.",
            header.line or 1,
            header.names[min(found)],
        )
    return plain[0] if plain else None


def flag_in(text: str | None, line: int, column: str) -> int | None:
    if text is not None and text.lower() not in _FLAGS:
        raise FileError("write 1 or 0 here, or leave it empty.", line, column)
    return None if text is None else _FLAGS[text.lower()]
