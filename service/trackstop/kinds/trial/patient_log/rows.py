"""A trial's file as patients, with the further columns that a patient log may have."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from trackstop.kinds.trial.dosing.base import MOST_PATIENTS
from trackstop.transfer.files import FileError, Header, folded
from trackstop.transfer.files.cells.numerals import BOOLEANS, MISSING
from trackstop.transfer.files.errors import quoted

LONGEST_UNIT = 256
# As many as a trial can record, so that its export always fits.
MOST_PATIENT_ROWS = 2 * MOST_PATIENTS
_FLAGS = {"0": 0, "1": 1} | {word: int(value) for word, value in BOOLEANS.items()}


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
    """These two are read only for a design that uses them."""

    def responded(self) -> int | None:
        return _flag(self.response, self.line, "response")

    def started(self) -> datetime | None:
        """A time with no zone is in UTC."""
        if self.started_at is None:
            return None
        try:
            start = datetime.fromisoformat(self.started_at)
        except ValueError:
            start = datetime.min
        if not 1970 < start.year < 9999:
            cause = (
                f"{quoted(self.started_at)} is not a date of the form YYYY-MM-DD. Write the year "
                "first, then the month and the day, so that they cannot be confused."
            )
            raise FileError(cause, self.line, "started_at")
        return start if start.tzinfo else start.replace(tzinfo=UTC)


def too_many_rows(line: int) -> FileError:
    return FileError(f"a trial records at most {MOST_PATIENT_ROWS:,} patients.", line)


def fact_columns(header: Header) -> dict[int, str]:
    """The position of each further column that a log may have, for the import's answer."""
    cohort = "cohort" if header.counted is None else "round"
    facts = (cohort, "backfill", "response", "started_at")
    return {at: folded(name) for at, name in enumerate(header.names) if folded(name) in facts}


def with_columns(
    rows: Sequence[PatientRow], header: Header, cells: Mapping[int, list[str]], *, has_ids: bool
) -> list[PatientRow]:
    """A column whose values repeat, such as "mg", does not name patients."""
    positions = {folded(name): position for position, name in enumerate(header.names)}
    is_export = header.counted is not None

    def cell(row: PatientRow, position: int | None) -> str | None:
        found = cells[row.line]
        text = "" if position is None or position >= len(found) else found[position].strip()
        text = header.unescaped(text)
        return None if not text or text.lower() in MISSING else text

    units = [cell(row, header.unit) for row in rows]
    named = [unit for unit in units if unit]
    if not has_ids or len(set(named)) < len(named):
        units = [None] * len(rows)
    for row, unit in zip(rows, units, strict=True):
        if unit and (len(unit) > LONGEST_UNIT or not unit.isprintable()):
            raise FileError(f"a unit has at most {LONGEST_UNIT} printable characters.", row.line)
    return [
        row._replace(
            unit=unit,
            cohort=cell(row, positions.get("round" if is_export else "cohort")),
            backfill=bool(_flag(cell(row, positions.get("backfill")), row.line, "backfill")),
            response=cell(row, positions.get("response")),
            started_at=cell(row, positions.get(folded("started_at"))),
        )
        for row, unit in zip(rows, units, strict=True)
        if unit or row.reward is not None
    ]


def _flag(text: str | None, line: int, column: str) -> int | None:
    if text is not None and text.lower() not in _FLAGS:
        raise FileError("write 1 or 0 here, or leave it empty.", line, column)
    return None if text is None else _FLAGS[text.lower()]
