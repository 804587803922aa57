"""What simulated runs know of their open windows, where some rewards arrive at once."""

from dataclasses import replace

import numpy as np

from trackstop.design.window import Window
from trackstop.kinds.comparison.allocation.open_windows import OpenWindows
from trackstop.kinds.comparison.simulation.sums import Batch
from trackstop.stats.data.totals import Totals
from trackstop.stats.numerics.arrays import TINY, Array


class EarlyRewards:
    """A `prompt` batch shows its rewards from the start. Any other shows only the default until
    its windows close. Sums are of each reward's distance from that default."""

    def __init__(self, window: Window, runs: int, arms: int) -> None:
        self._default = window.default_reward
        self._open = np.zeros((3, runs, 1, arms))
        """The count, the sum and the sum of squares of the open units, by round."""
        self._closed = np.zeros((2, 3, runs, arms))
        """The same of the closed units: the late ones, and the prompt ones."""

    def open(self, batch: Batch, *, prompt: bool) -> None:
        if (more := batch.round.max(initial=0) + 1 - self._open.shape[2]) > 0:
            self._open = np.pad(self._open, ((0, 0), (0, 0), (0, more), (0, 0)))
        self._open[:, batch.run, batch.round, batch.arm] += self._shown(batch, prompt=prompt)

    def close(self, batch: Batch, *, prompt: bool) -> None:
        self._open[:, batch.run, batch.round, batch.arm] -= self._shown(batch, prompt=prompt)
        self._closed[int(prompt)][:, batch.run, batch.arm] += self._shown(batch, prompt=True)

    def windows(self, rows: Array) -> OpenWindows:
        counts, sums, squares = self._open[:, rows]
        gains, squares = np.divide([sums, squares], np.maximum(counts, 1))
        early = Totals(counts, self._default + gains, np.maximum(squares - gains**2, 0))
        _, sums, squares = self._closed[:, :, rows].swapaxes(0, 1)
        # The number of rewards other than the default if they are all equal, as conversions are.
        # Otherwise it is less, as befits a speed that is learnt from uneven amounts.
        late, prompt = sums**2 / (squares + TINY)
        speeds = prompt / (late + prompt + TINY)
        return OpenWindows(early, Totals(late + prompt, speeds, speeds * (1 - speeds)))

    def _shown(self, batch: Batch, *, prompt: bool) -> Array:
        sums = batch.sums - self._default * batch.counts
        squares = batch.deviations + sums**2 / batch.counts
        return np.array([batch.counts, prompt * sums, prompt * squares])


def by_promptness(
    batch: Batch, shares: Array, random: np.random.Generator
) -> list[tuple[Batch, bool]]:
    """The units of a batch that has no outcomes yet, split by whether theirs will be prompt."""
    prompt = random.binomial(batch.counts, shares[batch.arm])
    parts = (prompt, True), (batch.counts - prompt, False)
    return [(replace(batch, counts=n)[n > 0], is_prompt) for n, is_prompt in parts if n.any()]
