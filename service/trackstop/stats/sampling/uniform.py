"""The equal split."""

from typing import ClassVar, Literal

import numpy as np

from trackstop.stats.numerics.arrays import Array, fill
from trackstop.stats.sampling.base import SamplingRule, Situation


class InTurn(SamplingRule):
    even: ClassVar[bool] = True

    def allocate(self, situation: Situation, count: Array) -> Array:
        return fill(np.where(situation.active, -situation.totals.counts, -np.inf), count)


class Uniform(InTurn):
    """Sample every arm in turn, to the end."""

    rule: Literal["uniform"] = "uniform"

    eliminates: ClassVar[bool] = False
