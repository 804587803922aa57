"""The periods that a warehouse has counted.

Each sync counts everything afresh, so late rows change old periods all the time. A period is
therefore replaced where it stands, and the nth period in time always has the nth of their places in
the table. That keeps the table small and in order, which the checks on its rounds need.
"""

from pydantic_core import to_json

from trackstop.experiments.ledger.cells import Cell
from trackstop.experiments.ledger.ledger import Ledger
from trackstop.experiments.records.moments import Moments
from trackstop.experiments.records.series import REWARD
from trackstop.experiments.records.summaries import Put
from trackstop.stats.data.table import Source
from trackstop.storage.rows import PeriodRow


def replace_period(ledger: Ledger, start: int, before: Put, after: Put) -> None:
    """`start` is the number of the first record that was made for this place."""
    cells, split = ledger.cells, after.detail.split and to_json(after.detail.split).decode()
    cells.describe(
        PeriodRow(ledger.key, start, Source.TOTALS, 0, after.round, after.key, True, split or None)
    )
    changes, described = after.beyond(before), cells_of(after)
    for arm in before.arms | after.arms:
        moments, own = changes.get(arm, Moments()), described.get(arm, Cell())
        cell = cells.add((start, arm), moments)
        cell.times, cell.ends = own.times, own.ends
        ledger.observations += moments.count(f"{REWARD}.count")
    for (arm, segment), moments in after.segments_beyond(before).items():
        cells.add_to_segment((start, arm, segment), moments)
    if ledger.progress.pilot is not None:
        ledger.progress.pilot.interrupt()


def cells_of(period: Put) -> dict[int, Cell]:
    """By arm."""
    found, synced = {}, period.detail.synced
    for arm, moments in period.moments().items() if synced else ():
        assert synced is not None
        found[arm] = cell = Cell(moments, synced.times[arm])
        for series, extremes in synced.extremes.get(arm, {}).items():
            for value in extremes:
                cell.had(series, value, 1)
    return found
