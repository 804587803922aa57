"""What a look reads of a stored experiment: the reward's data, and each metric's."""

from dataclasses import replace

import numpy as np

from trackstop.experiments.ledger.books.blocks import BlockBook
from trackstop.experiments.ledger.books.shapes import ShapeBook
from trackstop.experiments.ledger.ledger import Ledger
from trackstop.experiments.records.series import REWARD, families_of
from trackstop.kinds.comparison import sending
from trackstop.stats.covariates.fit import adjustment
from trackstop.stats.data.dataset import Dataset, Rounds
from trackstop.stats.data.doubts import Doubt
from trackstop.stats.numerics.arrays import Array


class Datasets:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._blocks = ledger, BlockBook(ledger)
        self._shapes = {
            series: ShapeBook(ledger, self._blocks, series)
            for series, family in families_of(ledger.design).items()
            if series >= REWARD and family.watches_shape
        }
        ledger.accumulators += [self._blocks, *self._shapes.values()]

    def of_reward(self, accepted: Doubt, disabled: Array, rounds: Rounds | None) -> Dataset:
        """With the guardrails' data, and without the disabled arms'."""
        design = self._ledger.design
        data = replace(self._ledger.data(), rounds=rounds)
        data = self._completed(data, REWARD, accepted).without(disabled)
        if design.covariate is not None:
            blocks, pairs = data.blocks(np.zeros(1, dtype=int)), self._blocks.pairs()
            data = replace(data, adjustment=adjustment(blocks.totals, pairs.without(disabled)))
        if design.guardrails:
            guarded = (n for n, each in enumerate(design.metrics, 1) if each.margin is not None)
            guards = tuple(self.of_metric(n, accepted).without(disabled) for n in guarded)
            data = replace(data, guards=guards)
        return data

    def of_metric(self, series: int, accepted: Doubt) -> Dataset:
        return self._completed(Dataset(self._blocks.metric(series)), series, accepted)

    def _completed(self, data: Dataset, series: int, accepted: Doubt) -> Dataset:
        return replace(
            data,
            shapes=self._shapes[series].view() if series in self._shapes else None,
            remarks=sending.remarks(self._ledger, accepted, series, data.totals),
            fetch_blocks=lambda runs: self._blocks.view(series),
        )
