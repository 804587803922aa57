"""Refusing a count whose events seem to be dated too early.

An event that is dated before its unit's exposure does not count. So when the events' times are cut
short or shifted, the arm that converts sooner loses more of its events, and looks worse.
"""

from collections import Counter, defaultdict
from math import log

from trackstop.experiments.schemas.clock import DAY, SECOND
from trackstop.transfer.warehouse.cells import Json
from trackstop.transfer.warehouse.errors import SyncError
from trackstop.transfer.warehouse.query.request import Request, Series

# With right times, at most this share of counts is refused for its events before the exposures. A
# much lower one would let through shifts that are large enough to make a false winner.
FALSE_ALARMS = 1e-3
_GRAINS = {DAY: "day", 3600 * SECOND: "hour", 60 * SECOND: "minute"}
_UNLESS = "If the times are right as they stand, pass --trust-times"


def check_times(request: Request, cells: list[Json]) -> None:
    """`cells` are the query's rows for the counted units of each period and arm."""
    for series in request.series:
        _check_grain(request, series, cells)
        _check_balance(request, series, cells)


def _check_grain(request: Request, series: Series, cells: list[Json]) -> None:
    """Refuse an arm whose events all fall on whole days, hours or minutes, if one of them is dated
    before its exposure by less than that."""
    grains, leads = (
        _least_by_arm(cells, f"{name}_{series.number}") for name in ("grain", "nearest")
    )
    for arm, grain in grains.items():
        if leads.get(arm, grain) < grain:
            unit = _GRAINS[grain]
            raise SyncError(
                f"in the arm {request.design.names[arm]!r}, every {series.family.event!r} of "
                f"--events is at the start of its {unit}, so those in the {unit} of an exposure "
                "would be taken to come before it. Select the full time, or cut the times of both "
                f"tables to the {unit}. {_UNLESS}"
            )


def _least_by_arm(cells: list[Json], column: str) -> dict[int, int]:
    least: dict[int, int] = {}
    for row in cells:
        if (value := row[column]) is not None:
            least[row["arm"]] = min(int(value), least.get(row["arm"], int(value)))
    return least


def _check_balance(request: Request, series: Series, cells: list[Json]) -> None:
    """No arm can cause what came before its exposure. So within each period, the units with an
    event in the day before theirs must fall on the arms as all units do."""
    periods = defaultdict(list)
    for row in cells:
        periods[row["period_start"], row["stretch"], row.get("round_number")].append(row)
    seen, expected, variance = (
        Counter[int](),
        defaultdict[int, float](float),
        defaultdict[int, float](float),
    )
    for rows in periods.values():
        early = [int(row[f"early_{series.number}"] or 0) for row in rows]
        units, total = sum(int(row["units"]) for row in rows), sum(early)
        for row, own in zip(rows, early, strict=True):
            arm, share = row["arm"], int(row["units"]) / units
            seen[arm] += own
            expected[arm] += total * share
            variance[arm] += total * share * (1 - share) * (units - total) / max(units - 1, 1)
    level = log(max(len(seen), 1) * len(request.series) / FALSE_ALARMS)
    for arm, count in seen.items():
        # Bernstein's bound, which holds for these sums of hypergeometric counts.
        excess = count - expected[arm]
        if excess > 0 and excess**2 > 2 * level * (variance[arm] + excess / 3):
            raise SyncError(
                f"in the arm {request.design.names[arm]!r}, {count:,} units have a "
                f"{series.family.event!r} in the day before their first exposure, where about "
                f"{expected[arm]:,.0f} would by chance. Those events would not count. Check that "
                "both tables' times are whole and in the right zone, and that each arm logs its "
                f"exposure before the unit can act. {_UNLESS}"
            )
