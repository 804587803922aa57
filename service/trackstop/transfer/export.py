"""Writes the audit trail as CSV or JSON Lines, a piece at a time."""

import csv
import io
from collections.abc import Callable, Generator
from contextlib import closing
from decimal import Decimal
from functools import lru_cache
from typing import Any, Literal

from pydantic import Field
from pydantic_core import to_json

from trackstop.experiments.experiment.experiment import Experiment
from trackstop.experiments.queries.experiments import load
from trackstop.experiments.records.store import Store
from trackstop.experiments.schemas.clock import as_datetime
from trackstop.stats.part import Part
from trackstop.transfer.archived_trail import ArchivedTrail
from trackstop.transfer.files import spreadsheet_text
from trackstop.transfer.trail import ReadTrail, Trail
from trackstop.transfer.trail_record import Record

# Every line of JSON has the main columns. It has the others only where they apply.
MAIN_COLUMNS = (
    *("record", "sequence", "at", "id", "unit", "round"),
    *("arm", "reward", "count", "sum_squares", "counted"),
)
COLUMNS = (
    *MAIN_COLUMNS,
    *("assignment_id", "subject", "occurred_at", "weight"),
    *("author", "reason", "void", "previous_arm", "previous_reward"),
    *("event", "recommendation", "next_dose", "summary", "detail"),
    *("metrics", "covariate"),
    *("response", "started_at", "backfill", "evaluable", "stratum"),
    *("segments", "phase"),
)
PIECE_SIZE = 64 * 2**10

_BLANK = dict.fromkeys(MAIN_COLUMNS) | {"counted": False}
_POSITIONS = {name: position for position, name in enumerate(COLUMNS)}


class ExportOptions(Part):
    format: Literal["csv", "jsonl"] = Field("csv", description="CSV or JSON Lines.")


def exported(
    store: Store, experiment_id: str, options: ExportOptions
) -> Generator[bytes, None, None]:
    experiment, text = load(store, experiment_id), io.StringIO()
    write = _csv_writer(text) if options.format == "csv" else _json_writer(text)
    with closing(_with_earlier_phases(experiment)) as records:
        for record in records:
            write(_with_times(record))
            if text.tell() >= PIECE_SIZE:
                yield _emptied(text)
    yield _emptied(text)


def _with_earlier_phases(experiment: Experiment) -> Generator[Record, None, None]:
    """Nothing of an earlier phase is `counted`, so the counted rows still add up to the totals."""
    phase = experiment.progress.phase
    for number, key in enumerate(phase.earlier, 1):
        trail = _trail_of(Experiment.load(experiment.store, key))
        with closing(trail.records()) as records:
            for record in records:
                kind = "phase_end" if record["record"] == "end" else record["record"]
                yield record | {"record": kind, "counted": False, "phase": number}
    with closing(_trail_of(experiment).records()) as records:
        yield from records if phase.is_only else (r | {"phase": phase.number} for r in records)


def _trail_of(experiment: Experiment) -> Trail:
    trail = experiment.kind.handle(ReadTrail())
    is_archived = experiment.progress.archived is not None
    return ArchivedTrail(experiment, has_rounds=trail.has_rounds) if is_archived else trail


def _emptied(text: io.StringIO) -> bytes:
    piece = text.getvalue().encode()
    text.seek(0)
    text.truncate()
    return piece


def _with_times(record: Record) -> Record:
    for name in ("at", "occurred_at", "started_at"):
        if record.get(name) is not None:
            record[name] = _timestamp(record[name])
    return record


@lru_cache(maxsize=64)
def _timestamp(moment: int) -> str:
    return as_datetime(moment).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def _csv_writer(text: io.StringIO) -> Callable[[Record], object]:
    writer = csv.writer(text)
    writer.writerow(COLUMNS)

    def write(record: Record) -> None:
        cells = [""] * len(COLUMNS)
        cells[_POSITIONS["counted"]] = "false"
        for name, value in record.items():
            if isinstance(value, str):
                cells[_POSITIONS[name]] = spreadsheet_text(value)
            elif value is not None:
                # A spreadsheet may start a cell after a semicolon, which JSON can spell otherwise.
                cells[_POSITIONS[name]] = _json(value).replace(";", r"\u003b")
        writer.writerow(cells)

    return write


def _json_writer(text: io.StringIO) -> Callable[[Record], object]:
    def write(record: Record) -> None:
        given = _BLANK | {name: value for name, value in record.items() if value is not None}
        members = ",".join([f'"{name}":{_json(value)}' for name, value in given.items()])
        text.write(f"{{{members}}}\n")

    return write


def _json(value: Any) -> str:
    """Sums keep every digit, which a float would not, and whole rewards have no `.0`."""
    if type(value) is int:
        return str(value)
    if isinstance(value, Decimal):
        return f"{value:f}"
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return to_json(value).decode()
