"""The centre of the bets in a round that opened before any window had closed.

Such a round has recorded no level of the rewards, and hedging over the possible ones is dear. A bet
need only be fixed before its own unit counts, so the centre is taken when the period's first window
closes, from the earlier periods. docs/proofs/statistics.md has the argument.
"""

import math
from collections.abc import Iterable, Sequence

from trackstop.experiments.ledger.cells import Cells, Place
from trackstop.experiments.ledger.rounds import Round
from trackstop.experiments.records.series import REWARD
from trackstop.stats.data.table import Source
from trackstop.stats.data.totals import Tally


def fix_centres(cells: Cells, rounds: Sequence[Round], closing: Iterable[Place], arms: int) -> None:
    """Units have just been added to the `closing` cells, whose times do not show them yet."""
    for start, arm in dict(sorted(closing)).items():
        period = cells.periods[start]
        if period.source != Source.DRAWN or period.round is None:
            continue
        is_blind = math.isnan(rounds[period.round - rounds[0].number].line[0])
        own = (cells.cells.get((start, each)) for each in range(arms))
        if is_blind and not any(cell and cell.times for cell in own):
            cells.cells[start, arm].centre = _level_before(cells, start)


def _level_before(cells: Cells, start: int) -> float | None:
    earlier = Tally()
    for (period, _), cell in cells.cells.items():
        if period < start and cells.periods[period].source == Source.DRAWN:
            earlier = earlier.plus(cell.moments.tally(REWARD))
    return earlier.mean if earlier.size else None
