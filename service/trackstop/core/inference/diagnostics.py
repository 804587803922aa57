"""Signs that an experiment's assumptions fail, or that it will not end."""

import numpy as np
from scipy.special import betainc

from trackstop.core.data.totals import Totals
from trackstop.core.design.model import Design
from trackstop.core.inference.look import Memory, open_claims
from trackstop.core.numerics.arrays import TINY, Array, quiet

# Leaders look tied when their gap is within noise and the noise is this share of their level.
TIED_PRECISION = 0.05
TIED_ERRORS = 1
FEWEST_FOR_TIE = 1000
# Checked about a hundred times in a long experiment, so both alarms are set far out.
DRIFT_ERRORS = 4.5
MISMATCH_CHANCE = 1e-4
FEWEST_FOR_SHAPE = 30


@quiet
def tied_pair(design: Design, estimates: Totals, memory: Memory) -> tuple[int, int] | None:
    """Two arms whose open claim is still in the noise, although both are measured finely."""
    if (estimates.counts >= FEWEST_FOR_TIE).sum() < 2:
        return None
    claims, _ = open_claims(design, memory)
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


@quiet
def baseline_moved(design: Design, counts: Array, means: Array, now: Totals) -> bool:
    """Whether the rewards since the arms had these counts and means have all moved one way."""
    if counts.sum() < FEWEST_FOR_SHAPE:
        return False
    family, now = design.reward, design.reward.estimates(now)
    shares = counts * (now.counts - counts) / (now.counts + TINY)
    shift = (counts * (now.means - means)).sum()
    noise = (shares * family.variance(now.means, now.variances)).sum()
    # Rare events need more observations before their sum is near normal.
    enough = max(FEWEST_FOR_SHAPE, 10 * np.max(family.pseudo_count(now.pooled().means)))
    return bool(shares.sum() >= enough and shift**2 > DRIFT_ERRORS**2 * noise > 0)


def misfit_arm(counts: Array, weights: Array) -> int | None:
    """The arm whose count fits its published weight worst, if chance cannot explain it."""
    total, chance = counts.sum(), np.clip(weights, 0, 1)
    rest = total - counts
    at_most = np.where(rest > 0, betainc(np.maximum(rest, 1), counts + 1, 1 - chance), 1)
    at_least = np.where(counts > 0, betainc(np.maximum(counts, 1), rest + 1, chance), 1)
    tails = np.minimum(at_most, at_least)
    worst = int(tails.argmin())
    return worst if 2 * len(counts) * tails[worst] < MISMATCH_CHANCE else None


def looks_skewed(rewards: int, zeros: int, squares: float, cubes: float) -> bool:
    """Whether rewards are mostly zero or lopsided, from powers of their distances to the mean."""
    if rewards < FEWEST_FOR_SHAPE or squares <= 0:
        return False
    skewness = abs(cubes) / rewards / (squares / rewards) ** 1.5
    return bool(2 * zeros > rewards or skewness > max(1, 5 * np.sqrt(6 / rewards)))
