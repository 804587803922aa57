"""Writes the audit trail as CSV or JSON Lines, a piece at a time as the reader takes it."""

import asyncio
import csv
import io
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from decimal import Decimal
from functools import lru_cache
from typing import Any, Literal

from pydantic import Field
from pydantic_core import to_json

from trackstop.experiments.queries.experiments import load
from trackstop.experiments.records.store import Store
from trackstop.experiments.runtime.service import Service
from trackstop.experiments.schemas.clock import as_datetime
from trackstop.experiments.schemas.errors import BusyError
from trackstop.stats.part import Part
from trackstop.storage.database import reconnecting
from trackstop.transfer.files import spreadsheet_text
from trackstop.transfer.trail import ReadTrail, Record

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
)
# Each holds a database connection for as long as its reader takes.
MOST_EXPORTS = 4
PIECE_SIZE = 64 * 2**10
RECORDS_BETWEEN_PAUSES = 16

_BLANK = dict.fromkeys(MAIN_COLUMNS) | {"counted": False}
_POSITIONS = {name: position for position, name in enumerate(COLUMNS)}


class ExportOptions(Part):
    format: Literal["csv", "jsonl"] = Field("csv", description="CSV or JSON Lines.")


class Export:
    """One export, in a thread of its own so that it takes no reader from other requests."""

    def __init__(self, pieces: Callable[[], Generator[bytes, None, None]]) -> None:
        self._make, self._pieces = pieces, pieces()
        self._thread = ThreadPoolExecutor(1, "export")
        self._first: bytes | None = None

    async def start(self) -> None:
        """Read the first piece, while a failure can still be answered as one."""

        def first() -> bytes:
            self._pieces = self._make()
            return next(self._pieces)

        self._first = await asyncio.wrap_future(self._thread.submit(reconnecting, first))

    def __aiter__(self) -> "Export":
        return self

    async def __anext__(self) -> bytes:
        piece, self._first = self._first, None
        piece = piece or await asyncio.wrap_future(
            self._thread.submit(lambda: next(self._pieces, None))
        )
        if piece is None:
            raise StopAsyncIteration
        return piece

    def close(self, then: Callable[[], None]) -> None:
        """Let go of the snapshot. It does not wait, so a cancelled task can call it."""
        self._thread.submit(lambda: self._pieces.close()).add_done_callback(lambda _: then())
        self._thread.shutdown(wait=False)


class Exports:
    def __init__(self, service: Service) -> None:
        self._service = service
        self.running: set[Export] = set()

    async def open(self, experiment_id: str, options: ExportOptions) -> Export:
        """An export that has begun, and that the caller must pass to `close`."""
        if len(self.running) >= MOST_EXPORTS:
            raise BusyError("exporter_busy", f"{MOST_EXPORTS} exports are running. Retry shortly.")
        export = Export(lambda: self._pieces(experiment_id, options))
        self.running.add(export)
        try:
            await export.start()
        except BaseException:
            self.close(export)
            raise
        return export

    def close(self, export: Export) -> None:
        export.close(then=lambda: self.running.discard(export))

    def _pieces(self, experiment_id: str, options: ExportOptions) -> Generator[bytes, None, None]:
        service, text = self._service, io.StringIO()
        with service.database.snapshot() as queries:
            experiment = load(Store(queries, service.clock()), experiment_id)
            write = _csv_writer(text) if options.format == "csv" else _json_writer(text)
            with closing(experiment.kind.handle(ReadTrail()).records()) as records:
                for record in _sharing_the_interpreter(records):
                    write(_with_times(record))
                    if text.tell() >= PIECE_SIZE:
                        yield _emptied(text)
        yield _emptied(text)


def _sharing_the_interpreter(records: Iterable[Record]) -> Iterator[Record]:
    """Offer the interpreter's lock often. Otherwise the writer waits 5 ms for it at each query."""
    for number, record in enumerate(records):
        if not number % RECORDS_BETWEEN_PAUSES:
            time.sleep(0)
        yield record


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
