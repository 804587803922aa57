"""The sign that an experiment will not end: two arms that are finely measured and tied."""

import numpy as np

from trackstop.design.model import Design
from trackstop.stats.claims.pairs import Claims
from trackstop.stats.data.totals import Totals
from trackstop.stats.numerics.arrays import quiet

# Leaders look tied when their gap is within noise and the noise is this share of their level.
TIED_PRECISION = 0.05
TIED_ERRORS = 1
FEWEST_FOR_TIE = 1000


@quiet
def tied_among(design: Design, estimates: Totals, claims: Claims) -> tuple[int, int] | None:
    """For one run: two arms whose claim is still in the noise, although both are measured
    finely."""
    first, second = claims.sides(estimates)
    variances = [design.reward.variance(side.means, side.variances) for side in (first, second)]
    error = np.sqrt(variances[0] / first.counts + variances[1] / second.counts)
    spread = np.sqrt(np.maximum(*variances))
    # Rates are judged against their level, and everything else against its spread.
    scale = np.minimum(spread, np.abs(first.means)) if design.reward.support[0] == 0 else spread
    plenty = np.minimum(first.counts, second.counts) >= FEWEST_FOR_TIE
    precise = plenty & (error <= TIED_PRECISION * scale)
    close = claims.margins(first.means, second.means) <= TIED_ERRORS * error
    slots = np.flatnonzero(claims.needed & precise & close)
    return (int(claims.first[0, slots[0]]), int(claims.second[0, slots[0]])) if len(slots) else None
