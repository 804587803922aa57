"""Compares every stored total with the records that it stands for."""

from collections import Counter
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple, TypeAlias

from trackstop.design.model import Design
from trackstop.experiments.experiment.decision import state_of
from trackstop.experiments.experiment.experiment import Experiment
from trackstop.experiments.experiment.timeouts import lifetime
from trackstop.experiments.kind import kind_for
from trackstop.experiments.ledger.books.shapes import shape_of
from trackstop.experiments.ledger.progress import PROGRESS, Progress
from trackstop.experiments.records.designs import with_points
from trackstop.experiments.records.series import REWARD
from trackstop.experiments.records.store import Store
from trackstop.experiments.records.tallies import from_columns
from trackstop.experiments.schemas.replies import Decision
from trackstop.stats.data.shape import Shape
from trackstop.stats.data.totals import EXACT, Tally
from trackstop.storage.database import Database
from trackstop.storage.queries import Queries
from trackstop.storage.rows import (
    ArmRow,
    BlockRow,
    ExperimentRow,
    PointRow,
    RoundTotalRow,
    ShapeRow,
    StateRow,
)
from trackstop.storage.scan import scan, scan_experiments
from trackstop.storage.schema import require_current
from trackstop.verify.audit import Audit
from trackstop.verify.recount import Recount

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
            except (ValueError, ArithmeticError, TypeError) as error:
                cause = str(error).partition("\n")[0]
                verified = Verified(experiment.id, 0, [f"a stored value cannot be read: {cause}"])
            yield verified


def _verify(queries: Queries, experiment: ExperimentRow) -> Verified:
    key, design = experiment.key, with_points(queries, experiment.key, experiment.design)
    state = next(iter(queries.rows(StateRow, key)), None)
    if state is None:
        return Verified(experiment.id, 0, ["its state is missing"])
    progress, arms = PROGRESS.validate_json(state.progress), queries.rows(ArmRow, key)
    blocks = list(scan(queries, BlockRow, key))
    starts = {
        kind: sorted({row.start for row in blocks if (row.assigned is not None) == kind})
        for kind in (True, False)
    }
    recount = Recount(queries, key, design, progress, starts)
    rounds = {
        (row.round, row.arm, row.series): _tally(row) for row in scan(queries, RoundTotalRow, key)
    }
    comparisons = (
        _arms(design, arms, recount),
        _points(design, queries.rows(PointRow, key), recount),
        _rounds(design, rounds, recount),
        _blocks(design, blocks, recount),
        _shapes(design, queries.rows(ShapeRow, key), recount),
        _counters(design, progress, recount),
        _schedule(design, state, progress, recount),
        _decision(state, progress, arms, recount),
    )
    differences = [
        f"{what} is stored as {stored}, but the records give {recounted}"
        for group in comparisons
        for what, stored, recounted in group
        if not _agree(stored, recounted)
    ]
    if recount.orphans:
        differences.append(f"the first record of {abs(recount.orphans):,} subjects is missing")
    if not differences:
        differences = Experiment.load(Store(queries, 0), key).kind.handle(Audit(state))
    return Verified(experiment.id, recount.records, differences)


def _arms(design: Design, rows: list[ArmRow], recount: Recount) -> Iterator[Comparison]:
    stored = {row.arm: row for row in rows}
    for arm in sorted({*stored, *recount.arms, *recount.waiting}):
        row, name = stored.get(arm, ArmRow(0, arm, 0, "0", "0", 0, 0)), _name(design, arm)
        yield from _sums(name, _tally(row), recount.arms[arm])
        yield f"{name}: waiting", row.waiting, recount.waiting[arm]
        # Credit depends on when assignments expired, which no record says, but it has bounds.
        yield f"{name}: credit", row.credit, min(max(row.credit, 0), recount.waiting[arm])


def _points(design: Design, rows: list[PointRow], recount: Recount) -> Iterator[Comparison]:
    if space := design.space:
        used = max([len(rows), *recount.arms, *recount.waiting, *(row.arm for row in rows)])
        yield "the number of points", len(design.positions), used + 1
        for row in rows:
            yield f"the name of point {row.arm}", row.name, space.name(space.values(row.name))


def _rounds(
    design: Design, stored: dict[tuple[int, int, int], Tally], recount: Recount
) -> Iterator[Comparison]:
    for cell in sorted({*stored, *recount.rounds}):
        name = f"round {cell[0]}, {_name(design, *cell[1:])}"
        yield from _sums(name, stored.get(cell, Tally()), recount.rounds[cell])


def _blocks(design: Design, rows: list[BlockRow], recount: Recount) -> Iterator[Comparison]:
    stored = {(row.start, row.arm, row.series): row for row in rows}
    assigned = Counter({(*cell, REWARD): count for cell, count in recount.assigned.items()})
    for cell in sorted({*stored, *recount.blocks, *assigned}):
        row = stored.get(cell, BlockRow(0, *cell[:2], None, 0, "0", "0"))
        name = f"the block from record {cell[0]}, {_name(design, *cell[1:])}"
        yield from _sums(name, _tally(row), recount.blocks[cell])
        yield f"{name}: assigned", row.assigned or 0, assigned[cell]


def _shapes(design: Design, rows: list[ShapeRow], recount: Recount) -> Iterator[Comparison]:
    stored = {(row.arm, row.series): shape_of(row) for row in rows}
    for cell in sorted({*stored, *recount.shapes}):
        shape, recounted = stored.get(cell, Shape()), recount.shapes[cell]
        name = f"the single rewards of {_name(design, *cell)}"
        yield from _sums(name, shape.tally, recounted.tally)
        yield f"{name}: sum of cubes", shape.cubes, recounted.cubes
        yield f"{name}: zeros", shape.zeros, recounted.zeros


def _counters(design: Design, progress: Progress, recount: Recount) -> Iterator[Comparison]:
    # Records are numbered without gaps, so these two notice any that is lost.
    yield "the number of records", progress.sequence, recount.records
    yield "the last record", progress.sequence, recount.last_sequence
    yield "the number of assignments", progress.assignments, recount.assignments
    yield "the number of corrections", progress.corrections, recount.corrections
    yield "the number of events", progress.events, recount.events
    if kind_for(design).counts_by_round and not design.window:
        yield "the end of the complete prefix", progress.closed, recount.complete
        yield "the awaited assignment", progress.awaited, recount.awaited


def _schedule(
    design: Design, state: StateRow, progress: Progress, recount: Recount
) -> Iterator[Comparison]:
    yield "the timekeeper's due time", state.due_at, progress.wake_at
    for name, cursor in (("closed", progress.closed), ("expired", progress.expired)):
        yield f"the last {name} assignment", cursor, min(cursor, recount.last_sequence)
    span, oldest = lifetime(design), recount.next_to_time_out
    if span is not None and oldest is not None:
        # An early wake-up is harmless. A late one, or none, leaves windows open.
        due = oldest.at + span
        if progress.due_at is None or progress.due_at > due:
            yield "the next due time", progress.due_at, due


def _decision(
    state: StateRow, progress: Progress, arms: list[ArmRow], recount: Recount
) -> Iterator[Comparison]:
    decision = Decision.model_validate_json(state.decision)
    yield "the state", state.state, state_of(progress)
    yield "the decision's state", decision.state, state_of(progress)
    # A final decision keeps the counts that it was made on.
    if progress.stop is None:
        observations = sum(tally.size for tally in recount.arms.values())
        pending = recount.waiting.total() - sum(row.credit for row in arms)
        yield "the decision's observations", decision.observations, observations
        yield "the decision's pending", decision.pending, pending


def _sums(name: str, stored: Tally, recounted: Tally) -> Iterator[Comparison]:
    yield f"{name}: count", stored.size, recounted.size
    yield f"{name}: sum", stored.total, recounted.total
    yield f"{name}: sum of squares", stored.squares, recounted.squares


def _agree(stored: object, recounted: object) -> bool:
    if isinstance(stored, Decimal) and isinstance(recounted, Decimal):
        return abs(EXACT.subtract(stored, recounted)) <= ROUNDING
    return stored == recounted


def _tally(row: ArmRow | RoundTotalRow | BlockRow) -> Tally:
    return from_columns(row.observations, row.total, row.squares)


def _name(design: Design, arm: int, series: int = REWARD) -> str:
    name = f"arm {design.names[arm]!r}" if 0 <= arm < len(design.names) else f"unknown arm {arm}"
    if series == REWARD:
        return name
    metrics = dict(enumerate(design.metrics, 1))
    return f"{name}, " + (
        f"metric {metrics[series].name!r}" if series in metrics else f"series {series}"
    )
