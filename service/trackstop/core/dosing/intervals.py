"""Intervals for the toxicity rates of a trial."""

import numpy as np
from scipy.special import betaincinv

from trackstop.core.numerics.arrays import Array


def exact_interval(patients: Array, toxicities: Array, delta: float) -> tuple[Array, Array]:
    """Each dose's Clopper–Pearson interval. It ignores that the doses were chosen adaptively."""
    spared = patients - toxicities
    low = np.where(toxicities > 0, betaincinv(np.maximum(toxicities, 1), spared + 1, delta / 2), 0)
    high = np.where(spared > 0, betaincinv(toxicities + 1, np.maximum(spared, 1), 1 - delta / 2), 1)
    return np.where(patients > 0, low, np.nan), np.where(patients > 0, high, np.nan)
