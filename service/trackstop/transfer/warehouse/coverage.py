"""Refusing a count in which an event is missing for whole periods. A unit whose events were never
loaded looks just like one that had none."""

from collections import Counter
from collections.abc import Iterable
from itertools import groupby
from math import log
from typing import NamedTuple

from trackstop.stats.wording import counted
from trackstop.transfer.warehouse.cells import Json
from trackstop.transfer.warehouse.errors import SyncError
from trackstop.transfer.warehouse.query.request import Request, Series

# A gap is asked about if events at a steady rate would leave it with less than this chance.
UNLIKELY = 1e-9


class _Period(NamedTuple):
    """The counts are by arm."""

    name: str
    units: Counter[str]
    with_event: Counter[str]

    def of(self, arm: str) -> "_Period":
        units, with_event = (Counter({arm: each[arm]}) for each in (self.units, self.with_event))
        return _Period(self.name, units, with_event)


def check_gaps(request: Request, periods: list[Json]) -> None:
    """Periods whose events were never loaded make the arms look alike, and a guardrail safe. If
    only one arm's are missing, that arm looks worse, or safer."""
    for series in (each for each in request.series if each.default is not None):
        every = [_period(request, series, each) for each in periods]
        _check_gaps(series, every, "")
        for arm in _added(each.with_event for each in every):
            _check_gaps(series, [each.of(arm) for each in every], f" in the arm {arm!r}")


def _check_gaps(series: Series, every: list[_Period], where: str) -> None:
    closed = [each for each in every if each.units.total()]
    units = _added(each.units for each in closed)
    with_event = _added(each.with_event for each in closed)
    for is_gap, run in groupby(closed, lambda each: not each.with_event.total()):
        gap = [*run]
        inside = _added(each.units for each in gap)
        if is_gap and _log_chance(units, with_event, inside) < log(UNLIKELY):
            span = " to ".join(dict.fromkeys([gap[0].name, gap[-1].name]))
            raise SyncError(
                f"none of the {counted(inside.total(), 'unit')} of {span}{where} has any "
                f"{series.family.event!r} that counts, though {with_event.total():,} of the "
                f"other {units.total() - inside.total():,} have. Load the missing events, or "
                "leave out the units of every arm that were first exposed then. If there truly "
                "were none, pass --allow-gaps"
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
