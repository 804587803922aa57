"""Compares every stored total with the records that it stands for."""

import math
from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import NamedTuple, TypeAlias

from pydantic_core import from_json

from trackstop.design.model import Design
from trackstop.experiments.archive import seal
from trackstop.experiments.experiment.decision import state_of
from trackstop.experiments.experiment.experiment import Experiment
from trackstop.experiments.ledger.cells import Cell, Cells
from trackstop.experiments.ledger.extremes import End
from trackstop.experiments.ledger.progress import Progress
from trackstop.experiments.records.moments import Moments
from trackstop.experiments.records.series import REWARD
from trackstop.experiments.records.store import Store
from trackstop.experiments.schemas.replies import Decision
from trackstop.stats.data.totals import EXACT
from trackstop.storage.database import Database
from trackstop.storage.queries import Queries
from trackstop.storage.rows import (
    AssignmentRow,
    ExperimentRow,
    PointRow,
    StateRow,
)
from trackstop.storage.scan import scan_experiments
from trackstop.storage.schema import require_current
from trackstop.verify.audit import Audit
from trackstop.verify.phases import phase_differences
from trackstop.verify.recount import BY_ARRIVAL, Origin, Recount

# Sums keep 200 digits. Only a variance's quotient or a reward below 1e-60 needs more, and then
# the order of addition can change the last few.
ROUNDING = Decimal("1e-130")

Comparison: TypeAlias = tuple[str, object, object]
"""What is compared, its stored value, and the value that the records give."""


class Verified(NamedTuple):
    experiment_id: str
    records: int
    differences: list[str]


def verify(database: Database) -> Iterator[Verified]:
    """Check each experiment, all in one snapshot, so that it can run beside a live server."""
    require_current(database)
    with database.snapshot() as queries:
        for experiment in scan_experiments(queries):
            try:
                verified = _verify(queries, experiment)
            except (ValueError, ArithmeticError, LookupError, TypeError) as error:
                cause = str(error).partition("\n")[0]
                verified = Verified(experiment.id, 0, [f"a stored value cannot be read: {cause}"])
            yield verified


def _verify(queries: Queries, row: ExperimentRow) -> Verified:
    state = next(iter(queries.rows(StateRow, row.key)), None)
    if state is None:
        return Verified(row.id, 0, ["its state is missing"])
    experiment = Experiment.load(Store(queries, state.saved_at or 0), row.key)
    if archived := experiment.progress.archived:
        kept, found = seal.differences(experiment, archived)
        found += phase_differences(experiment)
        return Verified(row.id, kept, found or experiment.kind.handle(Audit(state)))
    design, progress, cells = experiment.design, experiment.progress, experiment.ledger.cells
    drawn_in: set[tuple[int, int]] = set()

    def period_of(first: Origin) -> int:
        start = cells.period_holding(first, by_round=design.is_fed)
        if isinstance(first, AssignmentRow):
            drawn_in.add((start, first.round))
        return start

    recount = Recount(queries, row.key, design, progress, period_of)
    comparisons = (
        _cells(design, cells, recount),
        _segments(design, cells, recount),
        _periods(cells, recount),
        _rounds(cells, drawn_in if design.goal.compares_arms and not design.space else ()),
        _points(design, queries.rows(PointRow, row.key), recount),
        _counters(progress, recount),
        _schedule(state, progress, recount),
        _decision(state, progress, cells, recount),
    )
    differences = [
        f"{what} is stored as {stored}, but the records give {recounted}"
        for group in comparisons
        for what, stored, recounted in group
        if not _agree(stored, recounted)
    ]
    differences += phase_differences(experiment)
    if recount.orphans:
        differences.append(f"the first record of {abs(recount.orphans):,} subjects is missing")
    return Verified(row.id, recount.records, differences or experiment.kind.handle(Audit(state)))


def _cells(design: Design, cells: Cells, recount: Recount) -> Iterator[Comparison]:
    for place in sorted({*cells.cells, *recount.cells}):
        stored, counted = cells.cells.get(place, Cell()), recount.cells.get(place, Cell())
        where = f"{_name(design, place[1])} in the period from record {place[0]}"
        for name in sorted({*stored.moments, *counted.moments} - BY_ARRIVAL):
            yield (
                f"{where}: {_sum_name(design, name)}",
                stored.moments.get(name, 0),
                counted.moments.get(name, 0),
            )
        # Times and extremes may also reach to units that have since been corrected.
        if counted.times:
            first, last = stored.times or (math.inf, -math.inf)
            yield (
                f"{where}: times",
                stored.times,
                (min(first, counted.times[0]), max(last, counted.times[1])),
            )
        for series, ends in counted.ends.items():
            for kept, seen in zip(stored.ends.get(series, (End(), End())), ends, strict=True):
                yield f"{where}: an extreme", kept.furthest, max(seen.furthest, kept.furthest)
    for arm, moments in cells.by_arm.items():
        credit, waiting = moments.count("credit"), moments.count("waiting")
        yield f"{_name(design, arm)}: credit", credit, min(max(credit, 0), waiting)


def _segments(design: Design, cells: Cells, recount: Recount) -> Iterator[Comparison]:
    for place in sorted({*cells.segments, *recount.segments}):
        stored, counted = (
            each.get(place, Moments()) for each in (cells.segments, recount.segments)
        )
        start, arm, segment = place
        where = f"{_name(design, arm)}, segment {segment!r}, in the period from record {start}"
        for name in sorted({*stored, *counted}):
            yield f"{where}: {_sum_name(design, name)}", stored.get(name, 0), counted.get(name, 0)


def _periods(cells: Cells, recount: Recount) -> Iterator[Comparison]:
    for start, put in recount.reports.items():
        period = cells.periods.get(start)
        stored = period and (
            period.key,
            period.round,
            period.final,
            period.split and from_json(period.split),
        )
        yield f"the key of the period from record {start}", stored, (put.key, *put.description)


def _rounds(cells: Cells, drawn_in: Iterable[tuple[int, int]]) -> Iterator[Comparison]:
    """A period that names a round is weighed with that round's weights, so all of its assignments
    must have been drawn from them."""
    for start, number in sorted(drawn_in):
        if (named := cells.periods[start].round) is not None:
            yield f"the round of the period from record {start}", named, number


def _points(design: Design, rows: list[PointRow], recount: Recount) -> Iterator[Comparison]:
    if space := design.space:
        used = max([len(rows), *(arm for _, arm in recount.cells), *(row.arm for row in rows)])
        yield "the number of points", len(design.positions), used + 1
        for row in rows:
            yield f"the name of point {row.arm}", row.name, space.name(space.values(row.name))


def _counters(progress: Progress, recount: Recount) -> Iterator[Comparison]:
    # Records are numbered without gaps, so these two notice any that is lost.
    yield "the number of records", progress.sequence, recount.records
    yield "the last record", progress.sequence, recount.last_sequence
    yield "the number of assignments", progress.assignments, recount.assignments
    yield "the number of corrections", progress.corrections, recount.corrections
    yield "the number of events", progress.events, recount.events


def _schedule(state: StateRow, progress: Progress, recount: Recount) -> Iterator[Comparison]:
    yield "the timekeeper's due time", state.due_at, progress.wake_at
    yield "whether a look is owed", bool(state.stale), progress.looks.stale
    # An early wake-up is harmless. A late one, or none, leaves windows open.
    if recount.next_due is not None and (progress.due_at or math.inf) > recount.next_due:
        yield "the next due time", progress.due_at, recount.next_due


def _decision(
    state: StateRow, progress: Progress, cells: Cells, recount: Recount
) -> Iterator[Comparison]:
    decision = Decision.model_validate_json(state.decision)
    yield "the state", state.state, state_of(progress)
    yield "the decision's state", decision.state, state_of(progress)
    # A final decision keeps the counts that it was made on.
    if progress.stop is None:
        counted = [cell.moments for cell in recount.cells.values()]
        credit = sum(moments.count("credit") for moments in cells.by_arm.values())
        observations = sum(moments.count(f"{REWARD}.count") for moments in counted)
        yield "the decision's observations", decision.observations, observations
        yield (
            "the decision's pending",
            decision.pending,
            sum(m.count("waiting") for m in counted) - credit,
        )


def _agree(stored: object, recounted: object) -> bool:
    if isinstance(stored, int | Decimal) and isinstance(recounted, int | Decimal):
        return abs(EXACT.subtract(stored, recounted)) <= ROUNDING
    return stored == recounted


def _name(design: Design, arm: int) -> str:
    return f"arm {design.names[arm]!r}" if 0 <= arm < len(design.names) else f"unknown arm {arm}"


def _sum_name(design: Design, name: str) -> str:
    """A stored sum's name, with its series in words."""
    series, _, part = name.partition(".")
    labels = {"0": "reward"} | {
        str(n): f"metric {m.name!r}" for n, m in enumerate(design.metrics, 1)
    }
    return f"{labels.get(series, series)} {part}".strip()
