"""Do the events cover the units' windows? A unit whose events were out of reach looks like one
that had none, so what leaves that in doubt is refused."""

from collections import Counter
from collections.abc import Iterable
from itertools import groupby, product
from math import log
from typing import NamedTuple

from trackstop.experiments.schemas.clock import DAY, SECOND
from trackstop.stats.wording import counted
from trackstop.transfer.warehouse.cells import Json
from trackstop.transfer.warehouse.errors import SyncError
from trackstop.transfer.warehouse.query.request import Request, Series

# A gap is asked about if events at a steady rate would leave it with less than this chance.
UNLIKELY = 1e-9
_GRAINS = {DAY: "day", 3600 * SECOND: "hour", 60 * SECOND: "minute"}


def check_grain(request: Request, cells: list[Json]) -> None:
    """An event whose time was cut to the day, the hour or the minute can seem to precede the
    exposure that led to it, so the arm that converts sooner would lose more of its events."""
    for series, row in product(request.series, cells):
        grain, nearest = row[f"grain_{series.number}"], row[f"nearest_{series.number}"]
        if nearest is not None and nearest < grain:
            unit = _GRAINS[grain]
            raise SyncError(
                f"every {series.family.event!r} of --events is at the start of its {unit}, so "
                f"those in the {unit} of an exposure would be taken to come before it. Select the "
                f"full time, or cut the exposures' times to the {unit} too"
            )


class _Period(NamedTuple):
    """The counts are by arm."""

    name: str
    units: Counter[str]
    with_event: Counter[str]


def check_gaps(request: Request, periods: list[Json]) -> None:
    """Periods whose events were never loaded make the arms look alike, and a guardrail safe."""
    for series in (each for each in request.series if each.default is not None):
        every = [_period(request, series, each) for each in periods]
        units = _added(each.units for each in every)
        with_event = _added(each.with_event for each in every)
        closed = (each for each in every if each.units.total())
        for is_gap, run in groupby(closed, lambda each: not each.with_event.total()):
            gap = [*run]
            inside = _added(each.units for each in gap)
            if is_gap and _log_chance(units, with_event, inside) < log(UNLIKELY):
                span = " to ".join(dict.fromkeys([gap[0].name, gap[-1].name]))
                raise SyncError(
                    f"none of the {counted(inside.total(), 'unit')} of {span} has a "
                    f"{series.family.event!r} that counts, though {with_event.total():,} of the "
                    f"other {units.total() - inside.total():,} have. Load the missing events, or "
                    "leave out the units that were first exposed then. If there truly were none, "
                    "pass --allow-gaps"
                )


def _log_chance(units: Counter[str], with_event: Counter[str], inside: Counter[str]) -> float:
    """A bound on the chance that in every arm the units with an event all lie outside the gap."""
    return sum(count * log(1 - inside[arm] / units[arm]) for arm, count in with_event.items())


def _period(request: Request, series: Series, period: Json) -> _Period:
    found = _Period(period["name"], Counter(), Counter())
    for arm in period["arms"]:
        tally, remarks = arm, arm["remarks"]
        if series.number:
            name = request.design.metrics[series.number - 1].name
            tally, remarks = arm["metrics"].get(name, {"count": 0}), arm["metric_remarks"][name]
        found.units[arm["arm"]] = tally["count"]
        found.with_event[arm["arm"]] = tally["count"] - remarks.get("defaults", 0)
    return found


def _added(counts: Iterable[Counter[str]]) -> Counter[str]:
    """Arms with a count of 0 are dropped."""
    return sum(counts, Counter())
