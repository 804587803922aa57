"""A quick upper bound on the mixture's evidence, which spares the claims that cannot pass.

Tilting a Bernoulli or Poisson law by η leaves at least e^−η of its variance v. Integrating twice,
B(y, η) ≤ N·sign·(m − y)·η − N·v(y)·(e^−η + η − 1). So one matrix product bounds every term of F,
and F at any one point bounds the infimum.
"""

import numpy as np

from trackstop.stats.bets.boundary import Boundary
from trackstop.stats.bets.prior import Bets
from trackstop.stats.families.base import Family
from trackstop.stats.families.bernoulli import Bernoulli
from trackstop.stats.families.poisson import Poisson
from trackstop.stats.numerics.arrays import Array
from trackstop.stats.numerics.logsums import chunks

# The bound is worked out in single precision, and this covers its rounding.
ROUNDING = 0.01
# exp is many times slower where it underflows.
NEGLIGIBLE = -60


def has_bound(family: Family) -> bool:
    return isinstance(family, Bernoulli | Poisson)


def most_evidence(family: Family, boundary: Boundary, bets: Bets) -> Array:
    """For each claim, no less than the infimum of log F. It may be infinite."""
    sides = zip(
        (boundary.first, boundary.second),
        boundary.means(boundary.start),
        (boundary.first_sign, boundary.second_sign),
        strict=True,
    )
    (slopes, bends), rival = (
        (side.counts * sign * (side.means - null), side.counts * family.variance(null, 0.0))
        for side, null, sign in sides
    )
    table = np.array(
        [row for tilts in bets[:2] for row in (tilts, -np.expm1(-tilts) - tilts)], dtype=np.float32
    )
    factors = np.concatenate(np.broadcast_arrays(slopes, bends, *rival), axis=2, dtype=np.float32)
    flat, shares = factors.reshape(-1, len(table)), np.exp(bets.log_weights, dtype=np.float32)
    sums = []
    for rows in chunks(len(flat), len(shares) // 2):
        terms = flat[rows] @ table
        sums.append(np.exp(np.maximum(terms, NEGLIGIBLE, out=terms), out=terms) @ shares)
    return np.log(np.concatenate(sums).reshape(len(factors), -1).sum(axis=1)) + ROUNDING
