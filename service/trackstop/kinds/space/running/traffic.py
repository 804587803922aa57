"""The ledger's cells, as the table that a fit is given."""

import numpy as np

from trackstop.experiments.ledger.cells import Cell, Place
from trackstop.experiments.ledger.ledger import Ledger
from trackstop.experiments.records.series import REWARD
from trackstop.experiments.schemas.clock import SECOND
from trackstop.kinds.space.surrogate.fit import Evidence, Gate
from trackstop.kinds.space.surrogate.table import Periods, Table
from trackstop.stats.data.shape import Shape
from trackstop.stats.data.table import Source
from trackstop.stats.data.totals import Tally, Totals
from trackstop.stats.numerics.arrays import Array

# The numbers that `_as_floats` gives for a cell.
COLUMNS = 18


class Traffic:
    """Keeps the cells as floats, so that only those that have changed are converted again."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._floats: dict[Place, Array] = {}
        ledger.cells.unviewed.update(ledger.cells.cells)

    def __len__(self) -> int:
        return len(self._floats)

    def evidence(self, answer: str | None) -> Evidence:
        ledger, design, stop = self._ledger, self._ledger.design, self._ledger.progress.stop
        totals = ledger.totals()[0]
        table, answered = self._table(totals.counts)
        lost = [(each.count("failed"), each.count("voided")) for each in ledger.moments()]
        failed, voided = np.array(lost).T
        return Evidence(
            names=design.names,
            points=[design.point(name) for name in design.names],
            totals=totals,
            pending=ledger.pending_by_arm()[0],
            assignments=ledger.progress.assignments,
            gate=Gate(design.min_observations, design.min_seconds),
            accepted=tuple(design.accept),
            answer=answer,
            answered=answered,
            shapes=self._shapes(),
            table=table,
            skips_missing=design.missing is not None,
            has_window=design.window is not None,
            separate=design.totals is not None,
            weighs_readings=stop is None or stop.reason == "budget",
            failed=failed,
            voided=voided,
        )

    def _shapes(self) -> list[Shape]:
        ledger = self._ledger
        found = (each.shape(REWARD) for each in ledger.moments()) if ledger.design.model else ()
        return [shape for shape in found if shape.tally.size]

    def _table(self, outcomes: Array) -> tuple[Table, Array]:
        """The table, and for each point the assignments that have an outcome."""
        ledger, cells, progress = self._ledger, self._ledger.cells, self._ledger.progress
        while cells.unviewed:
            place = cells.unviewed.pop()
            self._floats[place] = _as_floats(cells.cells[place])
        places = sorted(self._floats)
        columns = np.array([self._floats[place] for place in places]).reshape(-1, COLUMNS).T
        units, answers, defaults, clipped, first, last, least, most, waiting = columns[9:]
        starts, point = np.array(places, dtype=int).reshape(-1, 2).T
        period = np.searchsorted([*cells.periods], starts)
        sources = np.array([each.source for each in cells.periods.values()], dtype=int)
        times = np.full((len(sources), 2), np.nan)
        np.fmin.at(times[:, 0], period, first)
        np.fmax.at(times[:, 1], period, last)
        # A period none of whose units is still pending has had its time.
        settled = (sources == Source.DRAWN) & (np.bincount(period, waiting, len(sources)) == 0)
        settled |= ledger.pending == 0
        if ledger.design.window and not progress.window_since:
            # A window that closed under a clock that had jumped ahead may have opened again.
            drawn = sources == Source.DRAWN
            times[drawn] = np.minimum(times[drawn], progress.closed[0] / SECOND)
        counted, size = Totals(*columns[:3]), len(outcomes)
        table = Table(
            periods=Periods(
                sources, times, settled, np.bincount(period, answers, len(sources)) > 0
            ),
            points=size,
            period=period,
            point=point,
            cells=counted,
            missing=_missing(point, np.maximum(units - counted.counts, 0), answers),
            switched=Totals(*columns[3:6]),
            as_posted=Totals(*columns[6:9]),
            ends=(np.fmin.reduce(least, initial=np.nan), np.fmax.reduce(most, initial=np.nan)),
            defaults=int(defaults.sum()),
            clipped=int(clipped.sum()),
        )
        answered = np.where(sources[period] == Source.DRAWN, counted.counts, answers)
        return table, np.minimum(table.by_point(answered), outcomes)


def _missing(point: Array, unanswered: Array, answers: Array) -> Array:
    """Nobody knows which assignments the outcomes by point have answered. So where a point has
    such outcomes, what it still lacks is spread over the periods in which they came."""
    given = np.bincount(point, answers)[point]
    owed = np.maximum(np.bincount(point, unanswered)[point] - given, 0)
    return np.where(given > 0, owed * answers / np.maximum(given, 1), unanswered)


def _as_floats(cell: Cell) -> Array:
    moments, rewards = cell.moments, cell.moments.tally(REWARD)
    switched, refused = (moments.tally(f"{REWARD}.{name}") for name in ("switched", "refused"))
    counted = _summed_up(rewards)
    ends = cell.ends.get(REWARD)
    return np.array(
        [
            *counted,
            *_summed_up(switched),
            *(_summed_up(rewards.plus(refused)) if any(refused) else counted),
            *map(moments.count, ("units", "answers", f"{REWARD}.defaults", f"{REWARD}.clipped")),
            *(np.array(cell.times or (np.nan, np.nan)) / SECOND),
            *((-ends[0].furthest, ends[1].furthest) if ends else (np.nan, np.nan)),
            moments.count("waiting"),
        ]
    )


def _summed_up(tally: Tally) -> tuple[float, float, float]:
    return tally.size, tally.mean, abs(tally.variance)
