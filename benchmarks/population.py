"""Simulated arms whose rewards are drawn from lists of values."""

import numpy as np

from trackstop.stats.data.totals import Totals
from trackstop.stats.numerics.arrays import Array


class Population:
    """Arms whose rewards are drawn from lists of values, such as past outcomes."""

    def __init__(self, values: Array, frequencies: Array) -> None:
        """`values` is shaped (outcomes,) and `frequencies` (arms, outcomes)."""
        self.values = values
        self.chances = frequencies / frequencies.sum(axis=1, keepdims=True)
        means = self.chances @ values
        variances = (self.chances * (values - means[:, None]) ** 2).sum(axis=1)
        self.truth = Totals(np.ones((1, len(means))), means[None], variances[None])

    def draw(
        self, random: np.random.Generator, arms: Array, counts: Array, shift: float
    ) -> tuple[Array, Array]:
        times = random.multinomial(counts, self.chances[arms])
        sums = times @ self.values
        deviations = (times * (self.values - (sums / counts)[:, None]) ** 2).sum(axis=1)
        return sums + shift * counts, deviations
