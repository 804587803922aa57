"""The middle of the query: each unit's events become its values, by the service's own rule."""

from collections.abc import Iterator
from enum import IntEnum

from trackstop.experiments.experiment.timeouts import CLOCK_SKEW
from trackstop.experiments.schemas.clock import DAY, SECOND
from trackstop.transfer.warehouse.query.request import Request, Series, as_decimal, bounds_of
from trackstop.transfer.warehouse.query.rows import Step, kept, parts_of, select

# The checks of times need two minimums over a unit's events, each given as a condition and a value.
# `grain` is the finest grain among the events that may have followed the exposure. `nearest` is how
# long before the exposure the last earlier event is dated.
TIMING = {"grain": ("delay + grain >= 0", "grain"), "nearest": ("delay < 0", "-delay")}


class Fate(IntEnum):
    """What becomes of a unit."""

    COUNTED = 0
    OPEN = 1
    """Its window has not closed, as far as the events are loaded."""
    UNUSABLE = 2
    """It stands for all the rows that lack a unit, an arm or a time."""
    TIED = 3
    """Its earliest exposures name two arms at one instant."""
    EARLIER = 4
    LATER = 5


def value_steps(request: Request, attributes: list[str]) -> Iterator[Step]:
    """They end in `trackstop_values`, with a row for each unit. A value that does not count is
    null. `attributes` are the columns that came with the unit's exposure."""
    facts = "arm", "micros", "exposures", "crossed", "unknown_arm"
    own = "unit_id", "tied", *facts, *attributes
    yield from _total_steps(request, own)
    both = "trackstop_totals CROSS JOIN trackstop_clock"
    yield "trackstop_fates", f"SELECT *, {_fate(request, attributes)} AS fate FROM {both}"
    is_counted = f"fate = {Fate.COUNTED}"
    cuts = [f"CASE WHEN micros >= {each} THEN 1 ELSE 0 END" for each in request.cuts]
    place = {
        "period_start": f"micros - micros % {request.days * DAY}",
        "stretch": " + ".join(cuts) or "0",
    } | {name: name for name in attributes if name != "covariate"}
    if "round_number" in attributes:
        # A round that is named says by itself which weights drew the unit.
        place["stretch"] = f"CASE WHEN round_number IS NULL THEN {place['stretch']} ELSE 0 END"
    values = kept("fate", *facts, "repeats", "conflicts", *["respelt"] * request.compares_spellings)
    values |= kept(*(f"{name}_{each.number}" for each in request.series for name in TIMING))
    values |= {name: f"CASE WHEN {is_counted} THEN {sql} END" for name, sql in place.items()}
    for series in request.series:
        values |= _value(series, f"{is_counted} AND {_is_closed(request, series)}")
    if covariate := request.design.covariate:
        source = "COALESCE(history, 0)" if covariate.history_seconds else "covariate"
        if covariate.history_seconds or "covariate" in attributes:
            clamped = _clamped(source, covariate.low, covariate.high)
            values["covariate"] = f"CASE WHEN {is_counted} THEN {clamped} END"
    yield "trackstop_values", select(values, "FROM trackstop_fates")


def _total_steps(request: Request, own: tuple[str, ...]) -> Iterator[Step]:
    """Each unit beside each of its events, and then with what they come to in its windows."""
    covariate, every = request.design.covariate, request.series
    before = round((covariate.history_seconds or 0) * SECOND) if covariate else 0
    delay = "e.micros - u.micros"
    joined = {name: f"u.{name}" for name in own} | {"delay": delay, "grain": "e.grain"}
    totals = kept(*own)
    for series in every:
        joined |= {name: f"e.{name}" for name in parts_of(series)}
        amount, within = f"amount_{series.number}", f"BETWEEN 0 AND {series.seconds}"
        for name in parts_of(series)[1:]:
            totals[name] = f"SUM(CASE WHEN delay {within} THEN {name} END)"
        for name, (when, sql) in TIMING.items():
            each = f"CASE WHEN {when} AND {amount} IS NOT NULL THEN {sql} END"
            totals[f"{name}_{series.number}"] = f"MIN({each})"
        if series.rule == "once":
            when = f"CASE WHEN {delay} {within} AND e.{amount} IS NOT NULL THEN {delay} END"
            joined[f"soonest_{series.number}"] = f"MIN({when}) OVER (PARTITION BY u.unit_id)"
            within = f"= soonest_{series.number}"
        totals[f"total_{series.number}"] = _combined(series, within)
    if before:
        # The history ends a little early, so that no outcome falls into it by a clock's error.
        totals["history"] = _combined(every[0], f"BETWEEN {-before} AND {-CLOCK_SKEW}")
    for name in ("repeats", "conflicts"):
        # Whatever is done to the history is done to every arm alike, so it raises no question.
        joined[name], totals[name] = f"e.{name}", f"SUM(CASE WHEN delay >= 0 THEN {name} END)"
    if request.compares_spellings:
        differs = f"u.respelt = 1 OR (e.spelling <> u.spelling AND {delay} >= 0)"
        joined["respelt"], totals["respelt"] = f"CASE WHEN {differs} THEN 1 END", "MAX(respelt)"
    reach = f"{delay} BETWEEN {-max(before, DAY)} AND {max(each.seconds for each in every)}"
    tables = "trackstop_units AS u LEFT JOIN trackstop_events AS e"
    yield "trackstop_joined", select(joined, f"FROM {tables} ON e.unit_id = u.unit_id AND {reach}")
    yield "trackstop_totals", select(totals, f"FROM trackstop_joined GROUP BY {', '.join(own)}")


def _combined(series: Series, delays: str) -> str:
    function = "SUM" if series.adds_up else "MAX"
    return f"{function}(CASE WHEN delay {delays} THEN amount_{series.number} END)"


def _fate(request: Request, attributes: list[str]) -> str:
    cases = {"unit_id IS NULL": Fate.UNUSABLE}
    if request.since is not None:
        cases[f"micros < {request.since}"] = Fate.EARLIER
        if "round_number" in attributes:
            cases[f"round_number < {request.first_round}"] = Fate.EARLIER
    if request.until is not None:
        cases[f"micros > {request.until}"] = Fate.LATER
    cases |= {"tied = 1": Fate.TIED, _is_closed(request, request.series[0]): Fate.COUNTED}
    whens = " ".join(f"WHEN {condition} THEN {fate}" for condition, fate in cases.items())
    return f"CASE {whens} ELSE {Fate.OPEN} END"


def _is_closed(request: Request, series: Series) -> str:
    """A table is only known to be loaded as far as its latest event, so that is the time by which
    a window closes. By the wall clock, events that are still to be loaded would count as none."""
    clock = f"last_event_{series.number}" if request.as_of is None else request.as_of
    return f"micros + {series.lifetime} <= {clock}"


def _value(series: Series, counts: str) -> dict[str, str]:
    number, (low, high) = series.number, series.family.support
    total = f"total_{number}"
    value = _clamped(total, low, high)
    if series.default is not None:
        value = f"COALESCE({value}, {as_decimal(series.default):f})"
    parts = {
        "value": value,
        "default": f"CASE WHEN {total} IS NULL THEN 1 END",
        "clipped": f"CASE WHEN {total} > {bounds_of(low, high)[1]:f} THEN 1 END",
        "closed": "1",
    } | {name: f"{name}_{number}" for name in series.flags}
    wanted = "value", "closed", *series.remarks, *series.flags
    if series.doubts_signs:
        parts["unsigned"] = f"CASE WHEN {total} < 0 THEN {_clamped(f'ABS({total})', low, high)} END"
        wanted = *wanted, "unsigned"
    return {f"{name}_{number}": f"CASE WHEN {counts} THEN {parts[name]} END" for name in wanted}


def _clamped(sql: str, low: float, high: float) -> str:
    """Null stays null. LEAST and GREATEST treat it differently from engine to engine."""
    least, most = bounds_of(low, high)
    cases = f"WHEN {sql} < {least:f} THEN {least:f} WHEN {sql} > {most:f} THEN {most:f}"
    return f"CASE {cases} ELSE {sql} END"
