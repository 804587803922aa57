"""One sync: read the plan, run the query, and send everything in one request."""

import argparse
import json
import sys
from contextlib import closing
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import TypeAdapter, ValidationError

from trackstop.cli.sync.report import report
from trackstop.cli.sync.sources import MissingDriverError, Source
from trackstop.cli.terminal import CommandError, printable, progress_bar
from trackstop.client import ApiError, Client, ClientError, Experiment
from trackstop.experiments.schemas.clock import Moment, as_moment
from trackstop.experiments.schemas.errors import InvalidError
from trackstop.transfer.split import read_split
from trackstop.transfer.warehouse import results
from trackstop.transfer.warehouse.errors import SyncError
from trackstop.transfer.warehouse.query.build import build, unterminated
from trackstop.transfer.warehouse.query.columns import AssumedColumns, Columns
from trackstop.transfer.warehouse.query.request import Request
from trackstop.transfer.warehouse.totals import WarehousePlan

LONGEST_PERIOD = 366


def run(options: argparse.Namespace) -> None:
    try:
        with closing(Source(options.source)) as source, Client(options.url, retries=3) as client:
            _sync(options, source, client.experiment(options.experiment))
    except ApiError as error:
        hint = " Set TRACKSTOP_API_KEY." if error.status == 401 else ""
        raise CommandError(error.detail + hint) from None
    except (ClientError, SyncError) as error:
        raise CommandError(str(error)) from None


def _sync(options: argparse.Namespace, source: Source, experiment: Experiment) -> None:
    given = {"--exposures": options.exposures, "--events": options.events}
    queries = {name: unterminated(_sql(each), source.dialect) for name, each in given.items()}
    plan = WarehousePlan.model_validate(experiment.warehouse_plan())
    splits = {_time("--split", at): _split(plan, shares) for at, shares in options.split}
    request = _request(options, plan, source, queries, [*splits])
    query = build(request, *queries.values())
    if options.print_sql:
        lines = query.sql.split("\n")
        print(*(map(printable, lines) if sys.stdout.isatty() else lines), sep="\n")
        return
    with progress_bar() as bar:
        bar.add_task("Counting in the source", total=None)
        count = results.read(request, query, source.rows(query.sql), splits)
    totals: dict[str, Any] = count.body() | {"basis": plan.basis, "new_start": options.new_start}
    answer = None if options.dry_run else experiment.put_warehouse_totals(totals)
    if options.json:
        print(json.dumps({"totals": totals, "answer": answer}, indent=2))
    else:
        print(*map(printable, report(request, count, answer)), sep="\n")


def _request(
    options: argparse.Namespace,
    plan: WarehousePlan,
    source: Source,
    queries: dict[str, str],
    cuts: list[int],
) -> Request:
    if not 1 <= options.days <= LONGEST_PERIOD:
        raise SyncError(f"--days must be from 1 to {LONGEST_PERIOD}")
    now, zone = as_moment(plan.now), _zone(options.timezone)
    as_of = None
    if options.as_of is not None:
        as_of = now if options.as_of == "now" else _time("--as-of", options.as_of)
    if (as_of or 0) > now:
        raise SyncError("--as-of is later than the server's time")
    exposures, events = _columns(options, source, queries)
    if cuts and exposures.optional("round") is not None:
        raise SyncError("give --split or a column 'round', whose weights are the split; not both")
    cuts = cuts + [as_moment(each) for each in plan.rounds_opened_at]
    return Request(
        plan.design,
        source.dialect,
        exposures,
        events,
        now,
        as_of,
        drawn_since=as_moment(plan.drawn_since) if plan.drawn_since else None,
        since=as_moment(plan.since) if plan.since else None,
        first_round=plan.first_round,
        until=as_moment(plan.until) if plan.until else None,
        counted_until=as_moment(plan.counted_until) if plan.counted_until else None,
        cuts=tuple(sorted({*cuts})),
        days=options.days,
        zone=zone,
        repeats=options.repeats,
        spelling=options.spelling,
        allows_gaps=options.allow_gaps,
        trusts_times=options.trust_times,
    )


def _columns(options: argparse.Namespace, source: Source, queries: dict[str, str]) -> list[Columns]:
    try:
        return [Columns(n, source.types(n, sql), source.dialect) for n, sql in queries.items()]
    except MissingDriverError as error:
        if not options.print_sql:
            raise
        note = f"{error}. Without it, this query assumes the usual types and no optional column."
        print(f"trackstop: {printable(note)}", file=sys.stderr)
        return [AssumedColumns(name, has_local_times=bool(options.timezone)) for name in queries]


def _sql(given: str) -> str:
    try:
        return Path(given[1:]).read_text("utf-8-sig") if given.startswith("@") else given
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or "it is not UTF-8"
        raise SyncError(f"cannot read {given[1:]}: {cause}") from None


def _time(option: str, text: str) -> int:
    try:
        return as_moment(TypeAdapter(Moment).validate_python(text))
    except ValidationError:
        raise SyncError(f"{option} needs a time with its zone, as 2026-03-02T09:30Z") from None


def _split(plan: WarehousePlan, text: str) -> dict[str, float]:
    try:
        return read_split(plan.design, text) or {}
    except InvalidError as error:
        raise SyncError(f"--split: {error.detail}") from None


def _zone(name: str | None) -> str | None:
    """Engines disagree on abbreviations such as CET, and on the sign of an offset."""
    if name in (None, "UTC"):
        return name
    try:
        if name and "/" in name:
            return ZoneInfo(name).key
    except (ZoneInfoNotFoundError, ValueError, OSError):
        pass
    raise SyncError("--timezone must be UTC, or a name such as Europe/Berlin")
