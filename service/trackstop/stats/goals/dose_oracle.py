"""w* and T* for the dose goal, when the alternative's means must increase too.

Moving two neighbouring doses until they sum to twice the target can push a third along, which
makes that alternative dearer than its pair claim says. The pair claims alone would overstate T*,
and so the lower bound. Doses further out move less than the answer's neighbours and get nothing.
"""

import numpy as np

from trackstop.stats.claims.oracle import Optimum
from trackstop.stats.data.totals import Totals
from trackstop.stats.families.base import Family
from trackstop.stats.numerics.arrays import TINY, Array


def increasing_optimum(
    family: Family, target: float, truth: Totals, dose: int, pairs: Optimum
) -> Optimum:
    """Improve on the optimum of the pair claims, for one run of increasing means."""
    # scipy.optimize takes a noticeable time to import, and only this plan needs it.
    from scipy.optimize import minimize

    near = slice(max(dose - 1, 0), dose + 2)
    doses, scale = truth[0, near], float(pairs.characteristic_time[0])
    start = pairs.weights[0, near] + 1e-3

    def costs(logs: Array) -> Array:
        """What each dose bears of each claim's cost. By Danskin's theorem, also the gradient."""
        counts = scale * np.exp(logs)
        lower = range(len(start) - 1)
        return np.array([counts * _divergences(family, target, doses, counts, i) for i in lower])

    found = minimize(
        lambda logs: (np.exp(logs).sum(), np.exp(logs)),
        np.log(start),
        jac=True,
        method="SLSQP",
        bounds=[(-60, 3)] * len(start),
        constraints={
            "type": "ineq",
            "fun": lambda logs: np.log(costs(logs).sum(axis=1) + TINY),
            "jac": lambda logs: (parts := costs(logs)) / (parts.sum(axis=1, keepdims=True) + TINY),
        },
        options={"ftol": 1e-11, "maxiter": 60},
    )
    shares = np.exp(found.x)
    time = scale * shares.sum() / costs(found.x).sum(axis=1).min()
    if not np.isfinite(time):
        return pairs
    weights = np.zeros(pairs.weights.shape)
    weights[0, near] = shares / shares.sum()
    return Optimum(weights, np.array([time]))


def _divergences(family: Family, target: float, doses: Totals, counts: Array, lower: int) -> Array:
    """Each dose's divergence from the cheapest increasing means with a tie after dose `lower`.

    The tied doses lie at target ∓ spread, and the others move only as far as the order demands.
    """
    side = np.where(np.arange(len(counts)) <= lower, -1.0, 1.0)
    distances = side * (doses.means - target)
    tied = np.isin(np.arange(len(counts)), (lower, lower + 1))
    low, high = family.support
    ends = np.clip(np.sort(distances[tied]), 0, min(target - low, high - target))
    for _ in range(6):
        spreads = np.linspace(ends[0], ends[1], 65)
        outward = spreads[:, None] - distances
        steps = side * np.where(tied, outward, np.maximum(outward, 0))
        divergences = family.divergence(doses.means, steps, doses.variances)
        best = int((divergences @ counts).argmin())
        ends = spreads[[max(best - 1, 0), min(best + 1, 64)]]
    return divergences[best]
