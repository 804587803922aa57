"""The query's rows as the totals that the server takes. What leaves them in doubt is refused."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from trackstop.experiments.schemas.clock import as_datetime
from trackstop.stats.wording import counted
from trackstop.transfer.warehouse.cells import Json, arm_of, group_of
from trackstop.transfer.warehouse.coverage import check_gaps
from trackstop.transfer.warehouse.errors import SyncError
from trackstop.transfer.warehouse.query.build import MOST_ROWS, Query
from trackstop.transfer.warehouse.query.request import Request
from trackstop.transfer.warehouse.query.values import Fate
from trackstop.transfer.warehouse.timing import check_times
from trackstop.transfer.warehouse.totals import MOST_CELLS, MOST_PERIODS, UnitsLeftOut


@dataclass(frozen=True)
class Count:
    periods: list[Json]
    in_two_arms: int
    left_out: UnitsLeftOut
    first_events: dict[str, datetime]
    last_events: dict[str, datetime | None]
    """The time of each event's latest row, by its name, or None if it has no row."""

    def body(self) -> Json:
        """The body of `PUT warehouse`, without `basis` and `new_start`."""
        return {
            "periods": self.periods,
            "first_events": {name: at.isoformat() for name, at in self.first_events.items()},
            "in_two_arms": self.in_two_arms,
            "left_out": self.left_out.model_dump(),
        }


def read(
    request: Request,
    query: Query,
    result: Sequence[Sequence[Any]],
    splits: Mapping[int, dict[str, float]],
) -> Count:
    """`splits` has each intended split under the time from which it held."""
    rows = [dict(zip(query.columns, each, strict=True)) for each in result]
    if not rows:
        raise SyncError("--exposures gave no rows, so nothing was changed")
    whole = [row for row in rows if not row.get("attribute")]

    def total(name: str, fate: Fate) -> int:
        return sum(int(row[name] or 0) for row in whole if row["fate"] == fate)

    cells = [row for row in rows if row["fate"] == Fate.COUNTED]
    _check_size(len(rows) > MOST_ROWS or len(cells) > MOST_CELLS)
    _check_arms(request, whole)
    _check_spellings(whole)
    _check_repeats(request, total("repeats", Fate.COUNTED), total("conflicts", Fate.COUNTED))
    events = {each.family.event or "": each.number for each in request.series}
    first, last = (
        {name: rows[0][f"{end}_event_{number}"] for name, number in events.items()}
        for end in ("first", "last")
    )
    if last[name := request.series[0].family.event or ""] is None and request.as_of is None:
        raise SyncError(
            f"--events has no row whose name is {name!r}, so nothing shows how far it is loaded. "
            "Check the name, or give --as-of"
        )
    if not request.trusts_times:
        check_times(request, [row for row in whole if row["fate"] == Fate.COUNTED])
    periods = _periods(request, cells, splits)
    if not request.allows_gaps:
        check_gaps(request, periods)
    return Count(
        periods,
        total("crossed", Fate.COUNTED),
        UnitsLeftOut(
            open_windows=total("units", Fate.OPEN),
            tied=total("units", Fate.TIED),
            earlier_phases=total("units", Fate.EARLIER),
            after_the_stop=total("units", Fate.LATER),
            unusable_exposures=total("exposures", Fate.UNUSABLE),
            unusable_events=int(rows[0]["unusable_events"] or 0),
        ),
        {name: as_datetime(int(at)) for name, at in first.items() if at},
        {name: as_datetime(int(at)) if at else None for name, at in last.items()},
    )


def _check_size(is_too_large: bool) -> None:
    if is_too_large:
        raise SyncError(
            f"a sync takes at most {MOST_PERIODS:,} periods, and {MOST_CELLS:,} periods × arms × "
            "segments. Make the periods longer, as with --days 7"
        )


def _check_arms(request: Request, rows: list[Json]) -> None:
    """An arm under another name would lose its units, perhaps only for a time."""
    for row in rows:
        if row["unknown_arm"] is not None:
            arms = ", ".join(map(repr, request.design.names[:20]))
            raise SyncError(
                f"--exposures has the arm {row['unknown_arm'][:100]!r}, and the experiment's are "
                f"{arms}. Rename it in your query, or leave its rows out there"
            )


def _check_spellings(rows: list[Json]) -> None:
    """Events under another spelling would be lost, perhaps in one arm only."""
    if (name := rows[0]["misspelt_name"]) is not None:
        raise SyncError(
            f"--events has the name {name[:100]!r}, which differs from the design's only in case, "
            "spacing, - or _. Rename it in your query, or leave its rows out there"
        )
    real = (row for row in rows if row["fate"] not in (Fate.UNUSABLE, Fate.LATER))
    if units := sum(int(row.get("respelt") or 0) for row in real):
        raise SyncError(
            f"for {counted(units, 'unit')}, some rows have an id that differs only in case, "
            "spacing, - or _. If such ids are one unit, as UUIDs and email addresses are, pass "
            "--spelling ignore. If they are different units, as aB and Ab or 1-23 and 12-3 can "
            "be, pass --spelling exact"
        )


def _check_repeats(request: Request, repeats: int, conflicts: int) -> None:
    if conflicts:
        raise SyncError(
            f"for {counted(conflicts, 'event')}, rows with one event_id have different values. "
            "Give each event one value, or an event_id of its own"
        )
    if repeats and request.repeats is None:
        raise SyncError(
            f"--events has {counted(repeats, 'row')} with the same unit, name, time and value as "
            "another. If a join or a retry has multiplied them, pass --repeats once. If they are "
            "separate events, such as the lines of one order, pass --repeats separate. Or give "
            "each event an event_id"
        )


def _periods(
    request: Request, cells: list[Json], splits: Mapping[int, dict[str, float]]
) -> list[Json]:
    by_period: defaultdict[tuple[int, int | None], dict[int, Json]] = defaultdict(dict)
    for row in sorted(cells, key=lambda row: row.get("attribute", 0)):
        start = max([int(row["period_start"]), *request.cuts[: row["stretch"]]])
        arms = by_period[start, row.get("round_number")]
        if attribute := row.get("attribute"):
            segments = arms[row["arm"]].setdefault("segments", {})
            name = request.design.segments[attribute - 1]
            segments.setdefault(name, {})[row["segment"]] = group_of(request, row)
        else:
            arms[row["arm"]] = arm_of(request, row)
    _check_size(len(by_period) > MOST_PERIODS)
    periods = []
    for start, number in sorted(by_period, key=lambda place: (place[0], place[1] or 0)):
        name = as_datetime(start).isoformat(" ").removesuffix("+00:00").removesuffix(" 00:00:00")
        begun = [since for since in splits if since <= start]
        periods.append(
            {
                "name": name if number is None else f"{name}, round {number}",
                "round": number,
                "split": splits[max(begun)] if begun else None,
                "arms": [arm for _, arm in sorted(by_period[start, number].items())],
            }
        )
    return periods
