"""The first steps of the query: from the caller's rows to units, and to events that count once."""

from collections.abc import Iterator
from typing import TypeAlias

from trackstop.experiments.experiment.serving import PLACEHOLDERS
from trackstop.experiments.schemas.clock import DAY, SECOND
from trackstop.stats.values import LARGEST_REWARD
from trackstop.transfer.warehouse.errors import SyncError
from trackstop.transfer.warehouse.query.columns import NUMBERS, Column, Columns, Kind, literal
from trackstop.transfer.warehouse.query.conditions import as_sql
from trackstop.transfer.warehouse.query.request import DECIMALS, Request, Series

Step: TypeAlias = tuple[str, str]
"""The name of a part of the query, and its SQL."""

# A time before 2001 stands in for a missing one, as 1970-01-01 and 0001-01-01 do.
EARLIEST = 978_307_200_000_000
# Ids and names of events that differ only in these, or in case, may be one that is misspelt.
_SEPARATORS = " -_\t\r\n\xa0"
_MINUTE, _HOUR = 60 * SECOND, 3600 * SECOND
_IDS = Kind.TEXT, Kind.WHOLE
_TIMES = Kind.INSTANT, Kind.LOCAL_TIME


def select(columns: dict[str, str], rest: str) -> str:
    listed = (name if sql == name else f"{sql} AS {name}" for name, sql in columns.items())
    return f"SELECT {', '.join(listed)} {rest}"


def kept(*names: str) -> dict[str, str]:
    return {name: name for name in names}


def exposure_steps(request: Request, attributes: dict[str, str]) -> Iterator[Step]:
    """They end in `trackstop_units`, with each unit as it was at its earliest exposure.

    `attributes` are further columns to take from that row. All the rows that lack a unit, an arm
    or a time make one more unit, whose `unit_id` is null.
    """
    columns = request.exposures
    arm, names = columns.required("arm", *_IDS, Kind.BOOLEAN).as_text, request.design.names
    positions = " ".join(f"WHEN {literal(name)} THEN {n}" for n, name in enumerate(names))
    given = _unit(request, columns) | {
        "micros": _microseconds(request, columns),
        "arm": f"CASE {arm} {positions} END",
        "unknown_arm": f"CASE WHEN {arm} NOT IN ({', '.join(map(literal, names))}) THEN {arm} END",
    }
    rows = "FROM trackstop_given_exposures"
    if sticky := columns.optional("sticky", Kind.BOOLEAN):
        # Such a row repeats an earlier draw.
        rows += f" WHERE NOT COALESCE({sticky.sql}, FALSE)"
    yield "trackstop_exposure_rows", select(given | attributes, rows)

    usable = f"CASE WHEN micros >= {EARLIEST} AND arm IS NOT NULL THEN unit_id END"
    drawn = f"WHERE micros IS NULL OR micros >= {request.drawn_since}" * bool(request.drawn_since)
    rest = kept(*given, *attributes)
    exposures = rest | {"unit_id": usable}
    if request.until is not None:
        # A later phase may have added arms.
        exposures["unknown_arm"] = f"CASE WHEN micros <= {request.until} THEN unknown_arm END"
    yield "trackstop_exposures", select(exposures, f"FROM trackstop_exposure_rows {drawn}")
    earliest = {"earliest": "MIN(micros) OVER (PARTITION BY unit_id)"}
    yield "trackstop_timed", select(rest | earliest, "FROM trackstop_exposures")

    def at_first(function: str, name: str) -> str:
        return f"{function}(CASE WHEN micros = earliest THEN {name} END)"

    # Once the experiment has stopped, everyone may be shown the winner.
    shown = "arm" if request.until is None else f"CASE WHEN micros <= {request.until} THEN arm END"
    units = {
        "unit_id": "unit_id",
        "micros": "MIN(micros)",
        "exposures": "COUNT(*)",
        "arm": at_first("MIN", "arm"),
        "tied": f"CASE WHEN {at_first('MIN', 'arm')} < {at_first('MAX', 'arm')} THEN 1 ELSE 0 END",
        "crossed": f"CASE WHEN MIN({shown}) < MAX({shown}) THEN 1 ELSE 0 END",
        "unknown_arm": "MIN(unknown_arm)",
    } | {name: at_first("MIN", name) for name in attributes}
    if request.compares_spellings:
        units["spelling"] = "MIN(spelling)"
        units["respelt"] = "CASE WHEN MIN(spelling) <> MAX(spelling) THEN 1 END"
    yield "trackstop_units", select(units, "FROM trackstop_timed GROUP BY unit_id")


def event_steps(request: Request) -> Iterator[Step]:
    """They end in `trackstop_events`, with what each event adds to each series, and in
    `trackstop_clock`, whose one row says how far each series' events are loaded."""
    columns, every = request.events, request.series
    name = columns.required("name", Kind.TEXT).as_text
    names = [*dict.fromkeys(literal(each.family.event or "") for each in every)]
    positions = " ".join(f"WHEN {each} THEN {n}" for n, each in enumerate(names))
    given = _unit(request, columns) | {
        "micros": _microseconds(request, columns),
        "grain": _grain(request, columns),
        "event_name": f"CASE {name} {positions} END",
        "misspelt_name": f"CASE WHEN {name} NOT IN ({', '.join(names)}) THEN {name} END",
    }
    if any(each.adds_up for each in every) and (identifier := columns.optional("event_id", *_IDS)):
        given["event_id"] = f"NULLIF({identifier.as_text}, '')"
    for series in every:
        given |= _amount(series, name, columns)
    wanted = f"WHERE {_folded(name)} IN ({', '.join(map(_folded, names))})"
    yield "trackstop_event_rows", select(given, f"FROM trackstop_given_events {wanted}")

    is_usable = f"unit_id IS NOT NULL AND micros >= {EARLIEST}"
    clock = {
        "unusable_events": f"SUM(CASE WHEN {is_usable} THEN 0 ELSE 1 END)",
        "misspelt_name": "MIN(misspelt_name)",
    }
    for series in every:
        own = f"event_name = {names.index(literal(series.family.event or ''))}"
        time = f"CASE WHEN {own} AND micros BETWEEN {EARLIEST} AND {request.now} THEN micros END"
        clock[f"first_event_{series.number}"] = f"MIN({time})"
        clock[f"last_event_{series.number}"] = f"MAX({time})"
    yield "trackstop_clock", select(clock, "FROM trackstop_event_rows")
    rows = f"FROM trackstop_event_rows WHERE {is_usable}"
    yield "trackstop_events", _once(request, rows, has_ids="event_id" in given)


def finite(column: Column) -> str:
    """The column as a decimal, or null for NaN and for numbers beyond any reward."""
    is_number = f"ABS(CAST({column.sql} AS DOUBLE)) <= {LARGEST_REWARD:.0f}"
    return f"CASE WHEN {is_number} THEN CAST({column.sql} AS DECIMAL(28, {DECIMALS})) END"


def _amount(series: Series, name: str, columns: Columns) -> dict[str, str]:
    """What a row adds to the series, or null; and its `flags`, which are 1 or null."""
    family, number = series.family, series.number
    counts = f"{name} = {literal(family.event or '')}"
    if family.where is not None:
        counts += f" AND {as_sql(family.where.root, columns)}"
    if family.value is None:
        return {f"amount_{number}": f"CASE WHEN {counts} THEN 1 END"}
    column = columns.property(family.value, *NUMBERS)
    amount, given = finite(column), f"CAST({column.sql} AS DOUBLE)"
    if family.has_whole_sums:
        amount = f"CASE WHEN {given} = FLOOR({given}) THEN {amount} END"
    is_rounded = f"ABS(CAST({amount} AS DOUBLE) - {given}) > 1e-12 * ABS({given})"
    return {
        f"amount_{number}": f"CASE WHEN {counts} THEN {amount} END",
        f"rounded_{number}": f"CASE WHEN {counts} AND {is_rounded} THEN 1 END",
        f"unreadable_{number}": f"CASE WHEN {counts} AND {amount} IS NULL THEN 1 END",
    }


def parts_of(series: Series) -> list[str]:
    """Its columns in `trackstop_events`."""
    return [f"{name}_{series.number}" for name in ("amount", *series.flags)]


def _once(request: Request, rows: str, *, has_ids: bool) -> str:
    """Rows with one `event_id` are one event. Rows that have none, and are alike in all that
    counts, are `repeats`: a join may have multiplied them, or they may be separate events."""
    every, unit = request.series, ["unit_id", *["spelling"] * request.compares_spellings]
    added = [f"amount_{each.number}" for each in every if each.adds_up]
    if not added or (request.repeats == "separate" and not has_ids):
        parts = kept(*unit, "micros", "grain", *(name for each in every for name in parts_of(each)))
        return select(parts | {"repeats": "0", "conflicts": "0"}, rows)

    def without_id(sql: str) -> str:
        return f"CASE WHEN event_id IS NULL THEN {sql} END" if has_ids else sql

    amounts = [f"amount_{each.number}" for each in every]
    is_repeat = " OR ".join(f"MAX({without_id(each)}) IS NOT NULL" for each in added)
    differ = " OR ".join(f"MIN({each}) < MAX({each})" for each in amounts)
    events = kept(*unit) | {
        "micros": "MIN(micros)",
        "grain": "MIN(grain)",
        "repeats": f"CASE WHEN {is_repeat} THEN COUNT(*) - 1 END",
        "conflicts": f"CASE WHEN {differ} THEN 1 END",
    }
    for series in every:
        for name in parts_of(series):
            events[name] = f"MAX({name})"
            if series.adds_up and request.repeats == "separate":
                events[name] = f"COALESCE(SUM({without_id(name)}), MAX({name}))"
    alike = [*unit, "event_name", *["event_id"] * has_ids]
    alike += map(without_id, ["micros", *amounts])
    return select(events, f"{rows} GROUP BY {', '.join(alike)}")


def _unit(request: Request, columns: Columns) -> dict[str, str]:
    """The columns that identify a row's unit. A float has lost digits, and is written differently
    by each engine, so it is refused. Text such as "undefined" is no id."""
    column = columns.required("unit", *_IDS)
    if request.has_numbered_units:
        return {"unit_id": column.sql}
    text, blanks = column.as_text, ", ".join(map(literal, sorted({"", *PLACEHOLDERS})))
    key = text if request.spelling == "exact" else _folded(text)
    found = {"unit_id": f"CASE WHEN LOWER(TRIM({text})) NOT IN ({blanks}) THEN {key} END"}
    return found | {"spelling": text} if request.compares_spellings else found


def _folded(text: str) -> str:
    """The text in lower case and without separators. In DuckDB, REPLACE does this three times as
    fast as TRANSLATE."""
    for separator in _SEPARATORS:
        text = f"REPLACE({text}, {literal(separator)}, '')"
    return f"LOWER({text})"


def check_zone(request: Request) -> None:
    """A table whose times are taken in the wrong zone has its events in the wrong windows."""
    tables = request.exposures, request.events
    local = [each.option for each in tables if each.required("at", *_TIMES).kind is Kind.LOCAL_TIME]
    if local and request.zone is None:
        advice = ". If they are in two different zones, convert one in its query" * (len(local) > 1)
        raise SyncError(
            f"the column 'at' has no time zone in {' and in '.join(local)}. Say which one is "
            f"meant, as with --timezone UTC or --timezone Europe/Berlin{advice}"
        )
    if not local and request.zone not in (None, "UTC"):
        raise SyncError(
            "--timezone would change nothing, because the source takes both columns 'at' to have "
            "a zone. If local times were loaded as UTC, convert them in your query"
        )


def _grain(request: Request, columns: Columns) -> str:
    """The day, hour or minute that a row's time may have been cut to, in microseconds, or 0."""
    column, micros = columns.required("at", *_TIMES), _microseconds(request, columns)
    is_midnight = f"{micros} % {DAY} = 0"
    if column.kind is Kind.LOCAL_TIME:
        is_midnight = f"{column.sql} = CAST({column.sql} AS DATE)"
    cases = f"WHEN {micros} % {_MINUTE} <> 0 THEN 0 WHEN {is_midnight} THEN {DAY}"
    return f"CASE {cases} WHEN {micros} % {_HOUR} <> 0 THEN {_MINUTE} ELSE {_HOUR} END"


def _microseconds(request: Request, columns: Columns) -> str:
    """A row's time in microseconds. `build` puts the dialect's own SQL in place of the two
    functions that are named here."""
    column = columns.required("at", *_TIMES)
    if column.kind is Kind.INSTANT:
        return f"TRACKSTOP_MICROSECONDS({column.sql})"
    assert request.zone is not None, "check_zone has passed"
    return f"TRACKSTOP_MICROSECONDS(TRACKSTOP_INSTANT({column.sql}, {literal(request.zone)}))"
