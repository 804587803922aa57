"""How much of each arm's reward its open windows show, as learnt from its closed ones."""

import numpy as np

from trackstop.stats.data.totals import Totals
from trackstop.stats.numerics.arrays import Array

# Most arms are as quick as the others, to within the first of these shares. The odd one, such as a
# free trial beside a discount, differs by about the second.
SPREADS = np.array([0.03, 0.4])[:, None, None]
CHANCES = np.array([0.95, 0.05])[:, None, None]
# The arms' open units differ in age, so no speed is ever known better than to this share.
LEAST_DOUBT = 0.02


def speeds(promptness: Totals) -> tuple[Array, Array]:
    """Each arm's speed, and the variance of its logarithm. Both are shaped (runs, arms).

    Open units are of all ages. So they show the same share of their rewards as the share of a
    window for which a reward is known, which is the mean `promptness`. An arm starts at the speed
    of all the arms together, and earns its own as its windows close.
    """
    pooled, counts = promptness.pooled(), promptness.counts
    # One imagined reward that came at once makes open windows count at face value to begin with.
    common = (pooled.counts * pooled.means + 1) / (pooled.counts + 1)
    noise = (pooled.counts * pooled.variances + 1 / 4) / (pooled.counts + 1)
    gaps, priors = promptness.means - common, (SPREADS * common) ** 2
    # Under each spread, this share of an arm's gap is real and the rest is noise.
    real = counts * priors / (counts * priors + noise)
    fits = (
        np.log(CHANCES) + (real * counts * gaps**2 / noise - np.log1p(counts * priors / noise)) / 2
    )
    chances = np.exp(fits - np.logaddexp.reduce(fits))
    shifts = (chances * real * gaps).sum(axis=0)
    variances = (chances * (priors * (1 - real) + (real * gaps - shifts) ** 2)).sum(axis=0)
    return common + shifts, variances / (common + shifts) ** 2 + LEAST_DOUBT**2
