"""The stored cells as the table of floats that a look reads. Only changed cells are converted."""

from collections.abc import Collection
from copy import deepcopy
from dataclasses import fields, replace

import numpy as np
from pydantic_core import from_json

from trackstop.design.model import Design
from trackstop.experiments.ledger.cells import Cell, Cells
from trackstop.experiments.ledger.ratios import set_pairs, with_unpaired
from trackstop.experiments.ledger.rounds import Round
from trackstop.experiments.records.moments import Moments
from trackstop.experiments.records.series import families_of
from trackstop.experiments.schemas.clock import SECOND
from trackstop.stats.covariates.pairs import Pairs
from trackstop.stats.data.table import Measure, Origins, RatioParts, Report, Shapes, Source, Table
from trackstop.stats.data.totals import Totals
from trackstop.stats.numerics.arrays import Array

OTHER_CELLS = {"as_posted": "refused", "unlinked": "unlinked", "with_excluded": "excluded"}
"""The other readings of a measure's cells, each with the moments that it adds to them."""
OTHER_PAIRS = {"pairs_as_posted": "pair.refused", "pairs_unlinked": "pair.unlinked"}
"""Likewise for the reward beside its covariate."""


class TableView:
    """Its table has one measure for each series, and is changed in place by the next refresh."""

    def __init__(self, design: Design, cells: Cells) -> None:
        self._cells, self._families, self._arms = cells, families_of(design), len(design.arms)
        self._design, self._names, self.defaults = design, design.names, design.defaults
        table = Table.empty(1, 1, self._arms, len(self._families), paired=bool(design.covariate))
        rounds = replace(table.rounds, times=np.full((1, 1, 2), np.nan))
        self._table = replace(
            table,
            rounds=rounds,
            measures=tuple(map(self._furnished, table.measures, self._families)),
        )
        self._positions: dict[int, int] = {}
        self._reports: dict[int, Report] = {}
        self._answers, self._voided = np.zeros((2, self._arms))
        self._ends = np.full((len(self._families), self._arms, 2), np.nan)
        cells.unviewed.update(cells.cells)
        cells.redescribed.update(cells.periods)

    def refreshed(self, rounds: list[Round], synced: Collection[int]) -> Table:
        """`synced` has the starts of the periods that a warehouse counts."""
        cells = self._cells
        self._describe_periods(rounds, synced)
        for start, arm in cells.unviewed:
            self._set_cell((0, self._positions[start], arm), cells.cells[start, arm])
        for arm in {arm for _, arm in cells.unviewed}:
            self._set_arm(arm, cells.by_arm[arm])
        cells.unviewed.clear()
        for measure, ends in zip(self._table.measures, self._ends, strict=True):
            measure.extremes[0] = np.fmin.reduce(ends[:, 0]), np.fmax.reduce(ends[:, 1])
        published = np.array([each.weights for each in rounds])
        reports, is_fed = [*self._reports.values()], self._design.is_fed
        origins = Origins(reports, published, self._answers, self._voided, is_fed)
        return replace(self._table, origins=origins)

    def _furnished(self, measure: Measure, series: int) -> Measure:
        if series in self._design.ratios:
            parts = RatioParts(*(Pairs.empty(1, 1, self._arms) for _ in fields(RatioParts)))
            measure = replace(measure, parts=parts)
        counts, zeros, skews, summed, defaults, rounding, clipped = np.zeros((7, 1, self._arms))
        shapes = (
            Shapes(counts, zeros, skews, summed) if self._families[series].watches_shape else None
        )
        measure = replace(measure, default=self.defaults[series])
        return replace(
            measure, shapes=shapes, defaults=defaults, rounding=rounding, clipped=clipped
        )

    def _describe_periods(self, rounds: list[Round], synced: Collection[int]) -> None:
        periods = self._cells.periods
        if (more := len(periods) - self._table.rounds.source.shape[1]) > 0:
            self._table = self._table.lengthened(more)
        for start in sorted(self._cells.redescribed):
            period, position = (
                periods[start],
                self._positions.setdefault(start, len(self._positions)),
            )
            published = None if period.round is None else rounds[period.round - rounds[0].number]
            weights, line = (
                (published.weights, published.line) if published else (0, (np.nan, 0, 0))
            )
            self._table.describe_round((0, position), Source(period.source), weights, line)
            if period.key is not None:
                shares = period.split and from_json(period.split)
                split = (
                    np.array([shares.get(name, 0.0) for name in self._names]) if shares else None
                )
                is_synced = start in synced
                self._reports[start] = Report(position, period.key, period.final, split, is_synced)
                if is_synced and self._table.rounds.times is not None:
                    # All of its cells have been replaced, and bring their times again.
                    self._table.rounds.times[0, position] = np.nan
        self._cells.redescribed.clear()

    def _set_cell(self, index: tuple[int, int, int], cell: Cell) -> None:
        rounds, moments = self._table.rounds, cell.moments
        rounds.units[index] = moments.count("units")
        if cell.centre is not None:
            rounds.lines[*index[:2], 0] = cell.centre
        if cell.times is not None and rounds.times is not None:
            known = rounds.times[index[:2]]
            known[:] = (
                np.fmin(known[0], cell.times[0] / SECOND),
                np.fmax(known[1], cell.times[1] / SECOND),
            )
        if self._design.ratios and rounds.source[index[:2]] == Source.TOTALS:
            moments = with_unpaired(self._design, moments)
        kept = {name.rpartition(".")[0] for name in moments}
        for series, measure in enumerate(self._table.measures):
            if (unclosed := moments.count(f"{series}.open")) and measure.unclosed is None:
                measure = self._change(series, unclosed=np.zeros(rounds.units.shape))
            if measure.unclosed is not None:
                measure.unclosed[index] = unclosed
            if measure.parts is not None:
                self._set_parts(series, measure.parts, index, moments)
                continue
            tally, switched = moments.tally(series), moments.tally(f"{series}.switched")
            if (defaults := moments.count(f"{series}.defaults")) and measure.sent is None:
                measure = self._change(series, sent=measure.cells.counts.copy())
            if measure.sent is not None:
                measure.sent[index] = tally.size - defaults
            measure.cells.set(index, tally)
            for name, moment in OTHER_CELLS.items():
                more = moments.tally(f"{series}.{moment}") if f"{series}.{moment}" in kept else None
                if more and getattr(measure, name) is None:
                    measure = self._change(series, **{name: measure.cells.mapped(np.copy)})
                if (other := getattr(measure, name)) is not None:
                    other.set(index, tally.plus(more) if more else tally)
            if switched.size and measure.switched is None:
                measure = self._change(series, switched=Totals.empty(*rounds.units.shape))
            if measure.switched is not None:
                measure.switched.set(index, switched)
        if self._table.measures[0].pairs:
            self._set_covariate(index, moments)

    def _set_covariate(self, index: tuple[int, int, int], moments: Moments) -> None:
        reward, counted = self._table.measures[0], moments.joint()
        kept = {".".join(name.split(".")[:2]) for name in moments}
        for field, name in {"pairs": None, **OTHER_PAIRS}.items():
            if name in kept and getattr(reward, field) is None:
                reward = self._change(0, **{field: deepcopy(reward.pairs)})
            if (pairs := getattr(reward, field)) is not None:
                joint = counted.plus(moments.joint(name)) if name and name in kept else counted
                pairs.covariates.set(index, joint.covariate)
                pairs.rewards.set(index, joint.reward)
                pairs.covariances[index] = joint.covariance

    def _set_parts(
        self, series: int, parts: RatioParts, index: tuple[int, int, int], moments: Moments
    ) -> None:
        design, own = self._design, str(series)
        set_pairs(design, series, parts.counted, index, moments, own)
        set_pairs(design, series, parts.switched, index, moments, f"{own}.switched")
        for name, moment in OTHER_CELLS.items():
            set_pairs(design, series, getattr(parts, name), index, moments, own, f"{own}.{moment}")

    def _set_arm(self, arm: int, moments: Moments) -> None:
        self._answers[arm], self._voided[arm] = moments.count("answers"), moments.count("voided")
        for series, measure in enumerate(self._table.measures):
            measure.totals.set((0, arm), tally := moments.tally(series))
            for name in ("defaults", "rounding", "clipped"):
                getattr(measure, name)[0, arm] = max(moments.get(f"{series}.{name}", 0), 0)
            if shapes := measure.shapes:
                shape = moments.shape(series)
                shapes.counts[0, arm], shapes.zeros[0, arm] = shape.tally.size, shape.zeros
                shapes.skews[0, arm] = shape.skewness
                shapes.summed[0, arm] = tally.size - shape.tally.size
            if not np.isfinite(self._families[series].support).all():
                self._ends[series, arm] = self._ends_of(series, arm)

    def _ends_of(self, series: int, arm: int) -> Array:
        cells = (self._cells.cells.get((start, arm)) for start in self._positions)
        ends = [cell.ends[series] for cell in cells if cell and series in cell.ends]
        furthest = [(lows.furthest, highs.furthest) for lows, highs in ends]
        return np.fmax.reduce([(np.nan, np.nan), *furthest]) * [-1, 1]

    def _change(self, series: int, **changes: Totals | Pairs | Array) -> Measure:
        measures = list(self._table.measures)
        measures[series] = replace(measures[series], **changes)  # type: ignore[arg-type]
        self._table = replace(self._table, measures=tuple(measures))
        return measures[series]
