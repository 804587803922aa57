"""Whether the data still support a confident stop.

Claims are certified one by one, and an early certificate stands although its evidence drifts
afterwards. So a stop is not asked to pass again all at once. It is withdrawn when corrections have
weakened a claim that does not pass now, or when later outcomes have left a claim no evidence.
"""

from dataclasses import dataclass

import numpy as np

from trackstop.core.numerics.arrays import Array

# In nats. The first allows for the tolerance of the search for an infimum.
WEAKENED = 0.02
COLLAPSED = 1.0
LARGEST = 1e6


@dataclass(frozen=True)
class Support:
    """Each claim's log evidence."""

    at_stop: Array
    latest: Array
    corrected_by: Array
    """The sum of the changes that corrections have made."""

    @classmethod
    def at(cls, evidence: Array) -> "Support":
        evidence = np.clip(evidence, -LARGEST, LARGEST)
        return cls(evidence, evidence, np.zeros(evidence.shape))

    def after(self, evidence: Array, *, corrected: bool) -> "Support":
        latest = np.clip(evidence, -LARGEST, LARGEST)
        return Support(self.at_stop, latest, self.corrected_by + corrected * (latest - self.latest))

    def is_lost(self, level: float) -> bool:
        weakened = (self.latest < level) & (self.corrected_by < -WEAKENED)
        collapsed = (self.latest <= 0) & (self.latest < self.at_stop - COLLAPSED)
        return bool((weakened | collapsed).any())
