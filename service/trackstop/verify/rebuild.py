"""Building the table of totals afresh from the records, as the last step of a migration.

A migration that changes how totals are kept does not convert them. It marks each experiment as
unbuilt, and this release's own code fills the table within the same transaction.

No record says how the units were divided into periods, nor what was fixed for each period as they
came. So a table that has periods keeps them, and only its sums are counted again. An archived
experiment has no records, and keeps its whole table.
"""

from functools import partial

from pydantic_core import from_json, to_json

from trackstop.design.model import Design
from trackstop.experiments.experiment.experiment import Experiment
from trackstop.experiments.ledger.cells import PILOT, Cells
from trackstop.experiments.ledger.effect import Effect
from trackstop.experiments.ledger.progress import PROGRESS, Progress
from trackstop.experiments.records.designs import answered, with_points
from trackstop.experiments.records.moments import Moments
from trackstop.experiments.records.series import REWARD
from trackstop.experiments.records.store import Store
from trackstop.stats.data.table import Source, round_size
from trackstop.storage.rows import AssignmentRow, CellRow, MemoryRow, PeriodRow, StateRow
from trackstop.storage.transaction import Transaction
from trackstop.verify.audit import Inherit
from trackstop.verify.recount import BY_ARRIVAL, Origin, Recount

CREDIT = "credit"
"""A migration leaves here, by arm, how many pending assignments outcomes by arm had answered."""


def rebuild(transaction: Transaction) -> None:
    for key in transaction.unbuilt():
        _rebuild(transaction, key)
        transaction.flush()


class _Periods:
    """Lays out the periods of subjects that come in order, as the ledger would have."""

    def __init__(self, key: int, design: Design, drawn_from: set[int]) -> None:
        """`drawn_from` holds the rounds whose arms are known to have followed their weights."""
        self._key, self._design, self._drawn_from = key, design, drawn_from
        self.rows: list[PeriodRow] = []
        self._open: dict[Source, tuple[PeriodRow, int | None, float]] = {}
        self._counts = dict.fromkeys(Source, 0)

    def of(self, first: Origin) -> int:
        design, drawn = self._design, isinstance(first, AssignmentRow)
        source = Source.DRAWN if drawn else Source.BY_ARM
        before, number = self._counts[source], first.round if drawn else None
        row, its_round, end = self._open.get(source, (None, None, 0))
        if row is None or before >= end or (number != its_round and not design.sampling.escalates):
            # Only under betting did every release draw its arms from the recorded weights.
            was_drawn = design.stopping.needs_random_arms or number in self._drawn_from
            recorded = number if was_drawn else None
            self.rows.append(row := PeriodRow(self._key, first.sequence, source, before, recorded))
            self._open[source] = row, number, before + round_size(len(design.arms), before)
        self._counts[source] += 1
        return row.start


def _rebuild(transaction: Transaction, key: int) -> None:
    (state,), row = transaction.rows(StateRow, key), transaction.experiment(key)
    progress = PROGRESS.validate_json(state.progress)
    if progress.archived:
        transaction.add(state._replace(saved_at=progress.archived.at))
        return
    design = with_points(transaction, key, answered(row.design, progress.answers))
    stored, cells = Cells(key), Cells(key)
    stored.read(transaction, -1)
    if stored.periods:
        period_of = partial(stored.period_holding, by_round=design.is_fed)
        recount, rows = Recount(transaction, key, design, progress, period_of), stored.periods
    else:
        recount, rows = _with_new_periods(transaction, key, design, progress)
    for start in sorted(rows):
        cells.describe(rows[start])
    for place, cell in recount.cells.items():
        built = cells.add(place, cell.moments)
        built.times, built.ends = cell.times, cell.ends
    for part, moments in recount.segments.items():
        cells.add_to_segment(part, moments)
    for place, cell in stored.cells.items():
        kept = Moments({name: cell.moments.count(name) for name in BY_ARRIVAL})
        cells.add(place, kept).centre = cell.centre
    if not (design.window or stored.periods):
        credit = transaction.rows(MemoryRow, key, name=CREDIT)
        _take_as_answers(cells, from_json(credit[0].value) if credit else {})
    for kind in (PeriodRow, CellRow):
        transaction.remove(kind, key)
    transaction.remove(MemoryRow, key, name=CREDIT)
    cells.save(transaction, progress.saves)
    # The decision is worded again as of the last record, and what it says is no news.
    experiment = Experiment.load(Store(transaction, recount.last_time), key)
    experiment.progress.announced = None
    if recount.next_due is not None:
        # A jump of the clock could leave an earlier release waiting for the wrong assignment.
        due = recount.next_due
        experiment.progress.due_at = min(progress.due_at or due, due)
    if not stored.periods:
        experiment.kind.handle(Inherit())
    experiment.save(Effect.STATE)


def _with_new_periods(
    transaction: Transaction, key: int, design: Design, progress: Progress
) -> tuple[Recount, dict[int, PeriodRow]]:
    """For the records of a release that kept no periods."""
    drawn_from = {each.number for each in transaction.rounds_after(key, 0) if each.detail}
    periods = _Periods(key, design, drawn_from)
    recount = Recount(transaction, key, design, progress, periods.of)
    rows = periods.rows + [PeriodRow(key, PILOT, Source.PILOT, 0)] * (progress.pilot is not None)
    for start, put in recount.reports.items():
        split = to_json(put.detail.split).decode() if put.detail.split else None
        rows.append(
            PeriodRow(key, start, Source.TOTALS, 0, put.round, put.key, put.detail.final, split)
        )
    return recount, {row.start: row for row in rows}


def _take_as_answers(cells: Cells, credit: dict[str, int]) -> None:
    """Outcomes that named no assignment answer those that lack one, unless they came first."""
    unanswered = {
        arm: each.count("units") - each.count(f"{REWARD}.count")
        for arm, each in cells.by_arm.items()
    }
    drawn = [start for start, period in cells.periods.items() if period.source == Source.DRAWN]
    for (start, arm), cell in sorted(cells.cells.items(), reverse=True):
        outcomes = cell.moments.count(f"{REWARD}.count") * (start > min(drawn, default=start))
        if cells.periods[start].source >= Source.BY_ARM:
            answers, owed = min(outcomes, unanswered[arm]), credit.pop(str(arm), 0)
            cells.add((start, arm), Moments(answers=answers, credit=owed))
            unanswered[arm] -= answers
